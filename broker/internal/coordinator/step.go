package coordinator

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A Shard is the state machine of one partition.
type Shard interface {
	// Replay applies a stored record, which is valid only during the call. The
	// batch tells whether it belongs to a transaction or ends one.
	Replay(in batch.Batch, record batch.Record) error

	// Loaded is the first step, after the last Replay.
	Loaded(step *Step)
}

// A Reply answers one request, in the step that received it or in a later one.
// It must be called at most once.
type Reply[T any] func(step *Step, value T)

// A Step is all that a shard sees of the world while it handles one input: the
// time, its timers, and the end of its log.
type Step struct {
	Now time.Time

	agenda        *Agenda
	maxBatchBytes int
	batches       []batch.Batch
	tasks         []Task
	answered      []*ticket
	failed        error // of a [Try] whose outcome is unknown
}

// NewStep begins a step of the shard whose timers are in agenda.
func NewStep(now time.Time, agenda *Agenda, maxBatchBytes int) *Step {
	return &Step{Now: now, agenda: agenda, maxBatchBytes: maxBatchBytes}
}

// MaxBatchBytes is the most that one Write may come to.
func (s *Step) MaxBatchBytes() int { return s.maxBatchBytes }

// Write stores records as one batch, so that a crash keeps all or none. If they
// are too large for that it stores nothing and returns the client's error; the
// shard must then leave its state as it was. Refusing here, and not in the log,
// keeps one client's oversized request from costing everybody a reload.
func (s *Step) Write(records ...batch.Record) error {
	if len(records) == 0 {
		return nil
	}
	built, err := s.Build(records...)
	if err == nil {
		s.batches = append(s.batches, built)
	}
	return err
}

// Build returns the batch or the error that Write would, and stores nothing.
func (s *Step) Build(records ...batch.Record) (batch.Batch, error) {
	built := s.build(records)
	if len(built) > s.maxBatchBytes {
		return nil, protocol.Errorf(kerr.UnknownServerError, "%d bytes of records exceed the limit of %d", len(built), s.maxBatchBytes)
	}
	return built, nil
}

// WriteEach stores records in as many batches as they need. A crash may keep
// only the first of them.
func (s *Step) WriteEach(records ...batch.Record) {
	if s.Write(records...) == nil {
		return
	}
	if len(records) == 1 {
		s.batches = append(s.batches, s.build(records)) // the log has the last word
		return
	}
	half := len(records) / 2
	s.WriteEach(records[:half]...)
	s.WriteEach(records[half:]...)
}

func (s *Step) build(records []batch.Record) batch.Batch {
	for i := range records {
		records[i].Timestamp = s.Now.UnixMilli()
	}
	return batch.Build(records...)
}

// Schedule makes timer call fire after delay, in place of whatever it was set
// to do. With no delay it fires at the end of this step.
func (s *Step) Schedule(timer *Timer, delay time.Duration, fire func(*Step)) {
	s.agenda.set(timer, s.Now.Add(delay), fire)
}

// Cancel stops timer, if it is set.
func (s *Step) Cancel(timer *Timer) { s.agenda.remove(timer) }

// Finish fires the timers that are due and returns the batches to append.
func (s *Step) Finish() []batch.Batch {
	for fire := s.agenda.popDue(s.Now); fire != nil; fire = s.agenda.popDue(s.Now) {
		fire(s)
	}
	return s.batches
}
