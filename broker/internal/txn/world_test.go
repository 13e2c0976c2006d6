package txn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol/batch"
)

const id = "x"

var (
	nobody = Producer{id, noProducerID, noEpoch}
	a0, b0 = Partition{"a", 0}, Partition{"b", 0}
)

// A world runs one shard by hand: its tasks wait until they are told to run.
type world struct {
	config  Config
	version Version
	now     time.Time
	shard   *shard
	agenda  *coordinator.Agenda
	log     []batch.Batch
	tasks   []coordinator.Task
	marked  []Transaction
	onMark  func(Transaction)
	nextID  int64
	idsErr  error
}

const maxBatchBytes = 1000

func newWorld() *world {
	w := &world{version: EpochBump, now: time.UnixMilli(1_000_000), nextID: 100}
	w.onMark = func(t Transaction) { w.marked = append(w.marked, t) }
	w.config = Config{
		TimeoutCheckInterval: time.Second, IDExpiration: time.Hour, ExpirationCheckInterval: time.Minute,
		Version: func() Version { return w.version },
	}
	w.failOver()
	return w
}

func (w *world) replay() *shard {
	s := newShard(&w.config, effects{
		mark: func(_ context.Context, t Transaction) { w.onMark(t) },
		nextProducerID: func(context.Context) (int64, error) {
			w.nextID++
			return w.nextID, w.idsErr
		},
	})
	for _, b := range w.log {
		if err := new(batch.Codecs).Walk(b, func(r batch.Record) error { return s.Replay(b, r) }); err != nil {
			panic(err)
		}
	}
	return s
}

func (w *world) failOver() {
	w.shard, w.agenda, w.tasks = w.replay(), new(coordinator.Agenda), nil
	w.step(w.shard.Loaded)
}

func (w *world) step(op func(*coordinator.Step)) {
	step := coordinator.NewStep(w.now, w.agenda, maxBatchBytes)
	op(step)
	w.log = append(w.log, step.Finish()...)
	w.tasks = append(w.tasks, step.Tasks()...)
}

func (w *world) runTask() {
	task := w.tasks[0]
	w.tasks = w.tasks[1:]
	w.step(task(context.Background()))
}

func (w *world) settle() {
	for len(w.tasks) > 0 {
		w.runTask()
	}
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.step(func(*coordinator.Step) {})
}

// An answer is filled in when the shard replies.
type answer struct {
	given    bool
	producer Producer
	err      error
}

func (a *answer) String() string {
	coded, _ := errors.AsType[*kerr.Error](a.err)
	switch {
	case !a.given:
		return "waits"
	case a.err != nil:
		return coded.Message
	default:
		return fmt.Sprintf("%d/%d", a.producer.ID, a.producer.Epoch)
	}
}

func (w *world) ask(op func(*coordinator.Step) (Producer, error)) *answer {
	a := new(answer)
	w.step(func(step *coordinator.Step) {
		w.shard.serve(step, request{
			transactionalID: id,
			run: func(step *coordinator.Step) (err error) {
				a.producer, err = op(step)
				return err
			},
			reply: func(_ *coordinator.Step, err error) {
				if a.given {
					panic("a second reply")
				}
				a.given, a.err = true, err
			},
		})
	})
	return a
}

func (w *world) init(p Producer) *answer {
	return w.ask(func(step *coordinator.Step) (Producer, error) { return w.shard.initProducer(step, p, 60_000) })
}

func (w *world) add(p Producer, partitions ...Partition) *answer {
	return w.ask(func(step *coordinator.Step) (Producer, error) { return p, w.shard.add(step, p, w.version, partitions) })
}

func (w *world) end(p Producer, commit bool) *answer {
	return w.ask(func(step *coordinator.Step) (Producer, error) { return w.shard.end(step, p, w.version, commit) })
}

// begin returns producer 101 in that epoch, with no transaction.
func (w *world) begin(epoch int16) Producer {
	w.init(nobody)
	w.settle()
	next := w.shard.entries[id].Transaction
	next.Epoch = epoch
	w.step(func(step *coordinator.Step) { w.shard.store(step, next) })
	return next.Producer
}

func (w *world) String() string {
	e := w.shard.entries[id]
	if e == nil {
		return "unknown"
	}
	return fmt.Sprintf("%v %d/%d %v", e.State, e.ID, e.Epoch, e.Partitions)
}
