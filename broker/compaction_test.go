package broker_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

// eagerCleaner keeps no tombstone longer than it must.
func eagerCleaner(more ...kafkatest.Option) []kafkatest.Option {
	return append(more,
		kafkatest.Setting("log.cleanup.policy", "compact"), kafkatest.Setting("log.roll.ms", "1"),
		kafkatest.Setting("log.cleaner.backoff.ms", "0"), kafkatest.Setting("log.cleaner.min.cleanable.ratio", "0"),
		kafkatest.Setting("log.cleaner.delete.retention.ms", "0"))
}

// stored returns partition 0 of a topic as one replica has it, as "key=value". It
// is empty if that replica cannot be read yet.
func stored(t *testing.T, conn *wire.Conn, topic string) (pairs []string) {
	for offset := int64(0); ; {
		records := must(wire.Fetch(topic, 0, offset, 1<<20).RequestWith(t.Context(), conn)).Topics[0].Partitions[0].RecordBatches
		if len(records) == 0 {
			return pairs
		}
		for len(records) > 0 {
			b, rest, err := batch.Cut(records)
			must(0, err)
			must(0, new(batch.Codecs).Walk(b, func(r batch.Record) error {
				pairs = append(pairs, fmt.Sprintf("%s=%s", r.Key, r.Value))
				return nil
			}))
			records, offset = rest, int64(b.NextOffset())
		}
	}
}

// A compactor is an operator of a compacted topic, each of whose records starts a segment.
type compactor struct {
	*operator
	written int
}

func compacting(t *testing.T, replicas ...int32) *compactor {
	return &compactor{operator: operateWith(t, eagerCleaner(), replicas...)}
}

func (c *compactor) put(key string, value []byte) {
	c.written++
	record := &kgo.Record{Key: []byte(key), Value: value, Timestamp: time.UnixMilli(int64(10 * c.written))}
	must(0, c.client.ProduceSync(c.ctx, record).FirstErr())
}

// clean returns the records of the key "k" on each replica, after each has cleaned twice more.
func (c *compactor) clean(replicas ...int32) (held []string) {
	for range 2 {
		replaced := fmt.Sprint(c.written)
		for _, value := range []string{replaced, "next", replaced + " is replaced"} {
			c.put("filler", []byte(value))
		}
		held = nil
		for _, id := range replicas {
			conn := dial(c.t, c.Addrs()[id-1])
			c.await(func() bool {
				pairs := stored(c.t, conn, "t")
				return slices.Contains(pairs, "filler="+replaced+" is replaced") && !slices.Contains(pairs, "filler="+replaced)
			})
			held = append(held, slices.DeleteFunc(stored(c.t, conn, "t"), func(pair string) bool { return pair[0] != 'k' })...)
		}
	}
	return held
}

func (c *compactor) wantHeld(got []string, want ...string) {
	if c.t.Helper(); !slices.Equal(got, want) {
		c.t.Fatalf("the replicas hold %q, want %q", got, want)
	}
}

func TestATombstoneWaitsForAReplicaThatIsDown(t *testing.T) {
	c := compacting(t, 1, 2, 4)
	c.put("k", []byte("v"))
	c.StopBroker(4)
	c.put("k", nil)
	c.wantHeld(c.clean(1, 2), "k=", "k=")

	must(0, c.reassign(true, 2, 1, 4)) // a leader that has never heard from it waits too
	c.await(func() bool { return c.partition().Replicas[0] == 2 })
	must(0, c.elect(kadm.ElectPreferredReplica))
	c.wantHeld(c.clean(1, 2), "k=", "k=")

	c.StartBrokers(4)
	c.await(func() bool { return len(c.clean(1, 2, 4)) == 0 })
}

func TestAReplicaThatMissedADeletionIsCopiedAnew(t *testing.T) {
	c := compacting(t, 1, 2, 4)
	c.put("k", []byte("v"))
	c.StopBroker(4)
	c.moveTo(1, 2)
	c.put("k", nil)
	c.await(func() bool { return len(c.clean(1, 2)) == 0 })

	must(0, c.reassign(true, 1, 2, 4)) // it returns to a partition that it never knew it had lost
	c.StartBrokers(4)
	c.wantHeld(c.clean(4))
}

func TestCommittedOffsetsAreLoadedFromACompactedLog(t *testing.T) {
	ctx, cluster := patient(t), startDurable(t, 1, eagerCleaner(kafkatest.Setting("offsets.topic.num.partitions", "1"))...)
	conn := dial(t, cluster.Addr())
	must(kmsg.NewPtrFindCoordinatorRequest().RequestWith(ctx, conn))
	var commits int
	for ; commits < 20 || len(stored(t, conn, "__consumer_offsets")) == commits; commits++ {
		must(0, errors.Join(ctx.Err(), commit(t, conn, commits+1)))
	}
	cluster.Restart()
	if got := committed(t, dial(t, cluster.Addr())); got != commits {
		t.Errorf("got offset %d, want %d", got, commits)
	}
}
