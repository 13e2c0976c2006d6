package coordinator

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A load that fails is tried again after a pause that doubles between these.
const (
	minLoadBackoff = 100 * time.Millisecond
	maxLoadBackoff = time.Minute
)

// An instance is one shard from its load until it is dropped.
type instance[S Shard] struct {
	runtime    *Runtime[S]
	leadership *leadership[S]
	backoff    time.Duration   // the pause after this load, should it fail
	ctx        context.Context // ends when the shard is dropped
	cancel     context.CancelFunc
	loaded     chan struct{} // closed once the shard takes steps
	alarm      *time.Timer
	committed  atomic.Int64 // the high watermark is at least here

	// turn guards the fields below once the shard is loaded. It is a channel
	// because it is held across Append, which may have to roll a segment.
	turn     chan struct{}
	shard    S
	agenda   Agenda
	written  protocol.Offset // the end of the log
	alarmDue time.Time       // zero while the alarm is stopped
}

func newInstance[S Shard](r *Runtime[S], lead *leadership[S], backoff time.Duration) *instance[S] {
	in := &instance[S]{
		runtime:    r,
		leadership: lead,
		backoff:    backoff,
		loaded:     make(chan struct{}),
		turn:       make(chan struct{}, 1),
		shard:      lead.newShard(),
	}
	in.ctx, in.cancel = context.WithCancel(lead.ctx)
	in.alarm = time.AfterFunc(math.MaxInt64, func() { r.spawn(in.wake) })
	in.alarm.Stop()
	return in
}

func (in *instance[S]) drop() {
	in.cancel()
	in.alarm.Stop()
}

func (in *instance[S]) isLoaded() bool {
	select {
	case <-in.loaded:
		return true
	default:
		return false
	}
}

func (in *instance[S]) load() {
	if err := in.replay(); err != nil {
		in.reload(err)
		return
	}
	in.step(S.Loaded)
	if in.ctx.Err() == nil {
		close(in.loaded)
	}
}

func (in *instance[S]) replay() error {
	var codecs batch.Codecs
	return in.leadership.log.Replay(in.ctx, func(b batch.Batch) error {
		in.written = b.NextOffset()
		return codecs.Walk(b, func(record batch.Record) error { return in.shard.Replay(b, record) })
	})
}

// takeTurn waits for sole use of the shard. It fails once the shard is dropped.
func (in *instance[S]) takeTurn() bool {
	select {
	case in.turn <- struct{}{}:
	case <-in.ctx.Done():
		return false
	}
	if in.ctx.Err() != nil {
		in.endTurn()
		return false
	}
	return true
}

func (in *instance[S]) endTurn() { <-in.turn }

// step runs op, appends what it wrote and releases the replies that it made.
// It does nothing once the shard is dropped. A failed append leaves the shard
// ahead of its log, so it is dropped before anyone else takes a turn.
func (in *instance[S]) step(op func(S, *Step)) {
	if !in.takeTurn() {
		return
	}
	defer in.endTurn()
	step := NewStep(time.Now(), &in.agenda, in.leadership.log.MaxBatchBytes())
	op(in.shard, step)
	err := step.failed
	if err == nil {
		err = in.append(step.Finish())
	}
	for _, t := range step.answered {
		t.release(in.written, err)
	}
	if err != nil {
		in.reload(err)
		return
	}
	in.startTasks(step.tasks, in.written)
	in.setAlarm()
}

func (in *instance[S]) append(batches []batch.Batch) error {
	for _, b := range batches {
		end, err := in.leadership.log.Append(b)
		if err != nil {
			return err
		}
		in.written = end
	}
	return nil
}

// reload drops the shard and loads another. If this one never finished loading,
// the next would probably fail too, so it waits; the dropped instance stays in
// place meanwhile, and requests are refused at once. Once the shard takes steps
// the caller must have the turn, or an append could land behind the new replay.
func (in *instance[S]) reload(cause error) {
	if in.ctx.Err() != nil {
		return
	}
	logger := in.runtime.config.Logger.With("partition", in.leadership.partition, "error", cause)
	if in.isLoaded() {
		logger.Warn("reloading coordinator state after a failed write")
		in.runtime.replace(in, minLoadBackoff)
		return
	}
	logger.Error("cannot load coordinator state", "retry_in", in.backoff)
	in.drop()
	in.runtime.spawn(func() {
		select {
		case <-time.After(in.backoff):
			in.runtime.replace(in, min(2*in.backoff, maxLoadBackoff))
		case <-in.leadership.ctx.Done():
		}
	})
}

// setAlarm makes sure that the shard is woken by its next deadline. Heartbeats
// only push deadlines back, so an alarm that is early is left to ring.
func (in *instance[S]) setAlarm() {
	due, ok := in.agenda.Next()
	switch {
	case !ok:
		in.alarm.Stop()
		in.alarmDue = time.Time{}
	case in.alarmDue.IsZero() || due.Before(in.alarmDue):
		in.alarm.Reset(time.Until(due))
		in.alarmDue = due
		if in.ctx.Err() != nil { // dropped during this step
			in.alarm.Stop()
		}
	}
}

// wake takes a step with no input, in which the due timers fire.
func (in *instance[S]) wake() {
	in.step(func(S, *Step) { in.alarmDue = time.Time{} })
}
