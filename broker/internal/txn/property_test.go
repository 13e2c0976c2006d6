package txn

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// A trial has producers old and new send anything, between failovers and timeouts.
type trial struct {
	*world
	producers []Producer // all that were given out
	// open are the partitions that were added since the last marker, and want is
	// the outcome that a client was promised for them.
	open []Partition
	want State
}

func (r *trial) request(t *rapid.T, op func(*coordinator.Step, Producer) (Producer, error)) {
	p := r.producers[max(0, len(r.producers)-1-rapid.IntRange(0, 3).Draw(t, "age"))]
	r.ask(func(step *coordinator.Step) (Producer, error) {
		before := r.String()
		next, err := op(step, p)
		if err == nil && !slices.Contains(r.producers, next) {
			r.producers = append(r.producers, next)
		}
		if e := r.shard.entries[id]; err != nil && before != r.String() && e.State != prepareAbort {
			t.Fatalf("%v changed %s into %s", err, before, r)
		}
		return next, err
	})
}

func (r *trial) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"start": func(t *rapid.T) {
			r.request(t, func(step *coordinator.Step, _ Producer) (Producer, error) {
				next, err := r.shard.initProducer(step, nobody, 60_000)
				if err == nil && slices.Contains(r.producers, next) {
					t.Fatalf("%v is given out twice", next)
				}
				return next, err
			})
		},
		"resume": func(t *rapid.T) {
			r.request(t, func(step *coordinator.Step, p Producer) (Producer, error) {
				return r.shard.initProducer(step, p, 60_000)
			})
		},
		"add": func(t *rapid.T) {
			partition := rapid.SampledFrom([]Partition{a0, b0, {"a", 1}}).Draw(t, "partition")
			r.request(t, func(step *coordinator.Step, p Producer) (Producer, error) {
				err := r.shard.add(step, p, r.version, []Partition{partition})
				if err == nil {
					r.open = Distinct(append(r.open, partition))
				}
				return p, err
			})
		},
		"end": func(t *rapid.T) {
			commit := rapid.Bool().Draw(t, "commit")
			r.request(t, func(step *coordinator.Step, p Producer) (Producer, error) {
				next, err := r.shard.end(step, p, r.version, commit)
				if err == nil && commit && len(r.open) > 0 {
					r.want = prepareCommit
				}
				return next, err
			})
		},
		"task": func(*rapid.T) {
			if len(r.tasks) > 0 {
				r.runTask()
			}
		},
		"fail over": func(*rapid.T) {
			r.log = r.log[len(r.log)-1:] // as compaction leaves it
			r.failOver()
		},
		"wait": func(t *rapid.T) {
			r.pass(rapid.SampledFrom([]time.Duration{time.Second, 2 * time.Minute, 2 * time.Hour}).Draw(t, "time"))
		},
	}
}

func (r *trial) check(t *rapid.T) {
	stored := func(s *shard) (all []Transaction) {
		for _, e := range s.entries {
			all = append(all, e.Transaction)
		}
		return all
	}
	if diff := cmp.Diff(stored(r.shard), stored(r.replay()), cmp.AllowUnexported(Transaction{})); diff != "" {
		t.Fatalf("the log differs from the state:\n%s", diff)
	}
}

func TestEveryAddedPartitionGetsThePromisedOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := &trial{world: newWorld(), want: prepareAbort}
		r.version = rapid.SampledFrom([]Version{Classic, EpochBump}).Draw(t, "version")
		r.producers = []Producer{r.begin(rapid.SampledFrom([]int16{0, lastEpoch - 1}).Draw(t, "epoch"))}
		r.onMark = func(marked Transaction) {
			if marked.State != r.want || !slices.Equal(marked.Partitions, r.open) {
				t.Fatalf("marked %v as %v, want %v as %v", marked.Partitions, marked.State, r.open, r.want)
			}
			r.open, r.want = nil, prepareAbort
		}
		actions := r.actions()
		actions[""] = r.check
		t.Repeat(actions)
		for range 2 { // a request that was waiting may open another transaction
			r.pass(2 * time.Minute)
			r.settle()
		}
		if len(r.open) > 0 {
			t.Fatalf("%v hang", r.open)
		}
	})
}
