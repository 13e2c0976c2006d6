package sharestate

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A world is a shard and its log, in which an offset numbers a batch.
type world struct {
	rapid.TB
	shard         *shard
	agenda        *coordinator.Agenda
	now           time.Time
	log           []batch.Batch
	start         protocol.Offset
	tasks         []coordinator.Task
	deleted       map[protocol.UUID]bool
	maxBatchBytes int
}

func newWorld(t rapid.TB) *world {
	w := &world{TB: t, now: time.UnixMilli(1000), deleted: map[protocol.UUID]bool{}, maxBatchBytes: 1000}
	w.failOver()
	return w
}

func (w *world) replay() *shard {
	s := newShard(surroundings{
		snapshotUpdates: 3,
		exists:          func(key Key) bool { return !w.deleted[key.TopicID] },
		deleted:         func(id protocol.UUID) bool { return w.deleted[id] },
		logEnd:          func() protocol.Offset { return protocol.Offset(len(w.log)) },
		deleteBefore:    func(_ context.Context, offset protocol.Offset) { w.start = max(w.start, offset) },
	})
	var codecs batch.Codecs
	for _, b := range w.log[w.start:] {
		if err := codecs.Walk(b, func(record batch.Record) error { return s.Replay(b, record) }); err != nil {
			w.Fatal(err)
		}
	}
	return s
}

func (w *world) failOver() {
	w.shard, w.agenda, w.tasks = w.replay(), &coordinator.Agenda{}, nil
	w.step(w.shard.Loaded)
}

func (w *world) step(op func(*coordinator.Step)) {
	step := coordinator.NewStep(w.now, w.agenda, w.maxBatchBytes)
	op(step)
	for _, b := range step.Finish() {
		if len(b) > w.maxBatchBytes {
			w.Fatalf("the log would refuse a batch of %d bytes", len(b))
		}
		w.log = append(w.log, b)
	}
	w.tasks = append(w.tasks, step.Tasks()...)
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.step(func(*coordinator.Step) {})
}

func (w *world) commit() {
	for _, task := range w.tasks {
		w.step(task(context.Background()))
	}
	w.tasks = nil
}

func (w *world) serve(api kmsg.Key, key Key, update Update) (result Result) {
	w.step(func(step *coordinator.Step) {
		result = w.shard.serve(step, api, &Request{key, update})
		w.shard.flush(step)
	})
	return result
}

func (w *world) expect(api kmsg.Key, update Update, want error) Result {
	w.Helper()
	result := w.serve(api, Key{Group: "g"}, update)
	if !errors.Is(result.Err, want) {
		w.Fatalf("%s of %+v: got %v, want %v", api.Name(), update, result.Err, want)
	}
	return result
}

const (
	initialize = kmsg.InitializeShareGroupState
	read       = kmsg.ReadShareGroupState
	write      = kmsg.WriteShareGroupState
)

func TestReplayGivesTheLiveState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		request := func(api kmsg.Key) func(*rapid.T) {
			return func(t *rapid.T) {
				key := Key{"g", protocol.UUID{}, rapid.Int32Range(0, 1).Draw(t, "partition")}
				var now entry
				if e := w.shard.entries[key]; e != nil {
					now = *e
				}
				near := rapid.SampledFrom([]int32{0, 0, 1, -1})
				logged := len(w.log)
				result := w.serve(api, key, Update{
					now.stateEpoch + near.Draw(t, "state epoch"), now.fence + protocol.LeaderEpoch(near.Draw(t, "leader epoch")),
					protocol.Offset(rapid.IntRange(Unset, 10).Draw(t, "start")), rapid.Int32Range(Unset, 5).Draw(t, "complete"),
					someBatches().Draw(t, "batches"),
				})
				if result.Err != nil && len(w.log) > logged && len(w.tasks) == 0 {
					t.Fatalf("%v came with a record", result.Err)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"initialize": request(initialize), "delete": request(kmsg.DeleteShareGroupState),
			"read": request(read), "read again": request(read),
			"write": request(write), "write again": request(write), "write more": request(write), "write still more": request(write),
			"wait":      func(*rapid.T) { w.wait(pruneInterval) },
			"commit":    func(*rapid.T) { w.commit() },
			"fail over": func(*rapid.T) { w.failOver() },
			"": func(t *rapid.T) {
				if diff := cmp.Diff(w.shard.entries, w.replay().entries, cmp.AllowUnexported(entry{})); diff != "" {
					t.Fatal(diff)
				}
			},
		})
	})
}

func TestFencesOutliveANewBeginningAndPruning(t *testing.T) {
	w := newWorld(t)
	w.expect(initialize, Update{StateEpoch: 1}, nil)
	w.expect(read, Update{LeaderEpoch: 5}, nil)
	w.expect(initialize, Update{StateEpoch: 2}, nil)
	w.wait(pruneInterval)
	w.commit()
	w.failOver()
	w.expect(read, Update{LeaderEpoch: 4}, kerr.FencedLeaderEpoch)
	w.expect(write, Update{StateEpoch: 2, LeaderEpoch: 5}, kerr.FencedStateEpoch)
	w.expect(read, Update{LeaderEpoch: 5}, nil)
	w.expect(write, Update{StateEpoch: 1, LeaderEpoch: 5}, kerr.FencedStateEpoch)
	w.expect(write, Update{StateEpoch: 2, LeaderEpoch: 5}, nil)
}

func TestEveryWriteIsARecordAndARepeatedReadIsNone(t *testing.T) {
	w := newWorld(t)
	for i, api := range []kmsg.Key{initialize, read, write, write} {
		w.expect(api, Update{}, nil)
		if len(w.log) != i+1 {
			t.Fatalf("%d records after %d requests", len(w.log), i+1)
		}
	}
	if w.expect(read, Update{}, nil); len(w.log) != 4 {
		t.Errorf("%d records", len(w.log))
	}
}

func TestABusyLogIsPrunedAndAnIdleOneLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.expect(initialize, Update{}, nil)
	w.expect(read, Update{}, nil)
	for i := range protocol.Offset(pruneRecords + 10) {
		w.serve(write, Key{Group: "g"}, Update{StartOffset: i})
	}
	if w.commit(); len(w.log[w.start:]) > 20 {
		t.Errorf("%d records are kept", len(w.log[w.start:]))
	}
	w.wait(pruneInterval)
	w.commit()
	w.failOver()
	if _, due := w.agenda.Next(); due || len(w.log[w.start:]) != 1 {
		t.Errorf("%d records are kept; a timer is set: %v", len(w.log[w.start:]), due)
	}
}

func TestATopicDeletedBetweenCoordinatorsIsPruned(t *testing.T) {
	w := newWorld(t)
	w.expect(initialize, Update{}, nil)
	w.deleted[protocol.UUID{}] = true
	w.failOver()
	w.wait(pruneInterval)
	if w.commit(); len(w.log[w.start:]) > 0 {
		t.Errorf("%d records are kept", len(w.log[w.start:]))
	}
}

func TestAStateThatNoSnapshotCouldHoldIsRefused(t *testing.T) {
	w := newWorld(t)
	w.expect(initialize, Update{}, nil)
	w.expect(read, Update{}, nil)
	for i := range protocol.Offset(40) {
		w.expect(write, Update{Batches: []Batch{{2 * i, 2 * i, Archived, 1}}}, nil)
	}
	w.expect(write, Update{Batches: []Batch{{100, 100, Archived, 1}}}, kerr.UnknownServerError)
	w.maxBatchBytes = 500
	w.wait(pruneInterval)
	w.commit()
	w.failOver()
	if got := w.expect(read, Update{}, nil).Batches; len(got) != 40 {
		t.Errorf("got %v", got)
	}
}
