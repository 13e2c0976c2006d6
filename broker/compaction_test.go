package broker_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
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

func TestEachCleaningIsLoggedAndFollowsAChangeOfSettings(t *testing.T) {
	ctx, n, logged := patient(t), newNode(), lines(make(chan string, 100))
	options := n.options(faultfs.New().Mount())
	options.Logger = slog.New(slog.NewTextHandler(logged, nil))
	b := must(broker.Start(ctx, must(config.Load([]config.Setting{
		{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}, {Key: "log.cleaner.backoff.ms", Value: "3600000"}, {Key: "log.roll.ms", Value: "1"},
	})), options))
	t.Cleanup(func() { _ = b.Close() })
	conn, admin := dial(t, addressOf(b)), kadm.NewClient(newClient(t, addressOf(b)))
	for i := range int64(3) {
		produce(t, conn, "t", 0, batch.Build(batch.Record{Timestamp: 10 * i, Key: []byte("k"), Value: fmt.Append(nil, i)}))
	}
	must(admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, "t"))
	must(admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "log.cleaner.backoff.ms", Value: new("1")}}))
	for line := ""; !strings.Contains(line, "topic=t partition=0 bytes_before=140 bytes_after=70 duration="); {
		select {
		case line = <-logged:
		case <-ctx.Done():
			t.Fatal("no cleaning was logged")
		}
	}
	if got := stored(t, conn, "t"); !slices.Equal(got, []string{"k=1", "k=2"}) {
		t.Errorf("got %q", got)
	}
}

func TestACleaningUnderWayFollowsAChangeOfSettings(t *testing.T) {
	const rate = "log.cleaner.io.max.bytes.per.second"
	for _, c := range []struct {
		rate    string
		changed resource
		change  string
		want    int
	}{
		{"1", brokerResource(""), rate + "=1e9", 2},
		{"10000", topicResource("t"), "cleanup.policy=delete", 3},
		{"10000", topicResource("t"), "min.compaction.lag.ms=3600000", 3},
		{"10000", topicResource("t"), "flush.ms=1", 2},
	} {
		t.Run(c.change, func(t *testing.T) {
			simulate(t, []config.Setting{
				{Key: rate, Value: c.rate}, {Key: "log.cleaner.backoff.ms", Value: "1000"},
				{Key: "log.cleanup.policy", Value: "compact"}, {Key: "log.roll.ms", Value: "1"},
			}, func(s *simulated) {
				conn := wire.Over(must(s.at(1).host.Dial(s.Context(), simulatedAddress(1))), "test")
				defer func() { _ = conn.Close() }()
				replicas, topic, req := kmsg.NewCreateTopicsRequestTopicReplicaAssignment(), kmsg.NewCreateTopicsRequestTopic(), kmsg.NewPtrCreateTopicsRequest()
				replicas.Replicas = []int32{1}
				topic.Topic, topic.NumPartitions, topic.ReplicationFactor, topic.ReplicaAssignment = "t", -1, -1, append(topic.ReplicaAssignment, replicas)
				req.Topics = append(req.Topics, topic)
				must(req.RequestWith(s.Context(), conn))
				must(0, topicResource("t").set(s.T, conn, "cleanup.policy=delete"))
				for i := range int64(3) {
					produce(s.T, conn, "t", 0, batch.Build(batch.Record{Timestamp: time.Now().UnixMilli() + 10*i, Key: []byte("k"), Value: make([]byte, 50_000)}))
				}
				must(0, topicResource("t").set(s.T, conn, "cleanup.policy"))
				time.Sleep(3 * time.Second) // of the 18 that the faster cleaning takes
				must(0, c.changed.set(s.T, conn, c.change))
				time.Sleep(25 * time.Second)
				if got := len(stored(s.T, conn, "t")); got != c.want {
					s.Errorf("%d records are left, want %d", got, c.want)
				}
			})
		})
	}
}

func TestInternalTopicsMayHaveSegmentsBelowTheMinimumOfOthers(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Setting("offsets.topic.segment.bytes", "1000"), kafkatest.Setting("transaction.state.log.segment.bytes", "1000"))
	conn := dial(t, cluster.Addr())
	for kind, topic := range []string{"__consumer_offsets", "__transaction_state"} {
		req := kmsg.NewPtrFindCoordinatorRequest()
		req.Version, req.CoordinatorKey, req.CoordinatorType = 3, "x", int8(kind)
		if code := must(req.RequestWith(t.Context(), conn)).ErrorCode; code != 0 {
			t.Fatalf("%s has no coordinator: error %d", topic, code)
		}
		if got := topicResource(topic).get(t, conn, "internal.segment.bytes"); got != "1000" {
			t.Errorf("%s has segments of %s bytes", topic, got)
		}
	}
}

// lines passes on what a logger writes.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestTransactionsAreLoadedFromCompactedLogs(t *testing.T) {
	ctx, cluster := patient(t), startDurable(t, 1, eagerCleaner(
		kafkatest.Setting("offsets.topic.num.partitions", "1"), kafkatest.Setting("transaction.state.log.num.partitions", "1"))...)
	conn := dial(t, cluster.Addr())
	session := must(kgo.NewGroupTransactSession(kgo.SeedBrokers(cluster.Addr()), kgo.TransactionalID("x"), kgo.DefaultProduceTopic("t"),
		kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.MetadataMinAge(10*time.Millisecond)))
	var rounds int
	for ; rounds < 10 || len(stored(t, conn, "__transaction_state")) > rounds || len(stored(t, conn, "__consumer_offsets")) > rounds; rounds++ {
		produce(t, conn, "t", 0, batch.Build(batch.Record{Timestamp: 1, Key: []byte("k")}))
		must(0, session.PollFetches(ctx).Err())
		must(0, session.Begin())
		if !must(session.End(ctx, kgo.TryCommit)) {
			t.Fatal("the transaction was aborted")
		}
	}
	id, _, err := session.Client().ProducerID(ctx)
	must(0, err)
	session.Close()
	cluster.Restart()
	admin := kadm.NewClient(newClient(t, cluster.Addr()))
	if got := must(admin.DescribeTransactions(ctx, "x"))["x"]; got.ProducerID != id || !strings.HasSuffix(got.State, "Commit") {
		t.Errorf("got %+v, want producer %d", got, id)
	}
	if got, _ := must(admin.FetchOffsets(kadm.RequireStable(ctx), "g")).Lookup("t", 0); got.At != int64(rounds) {
		t.Errorf("got %+v, want offset %d", got, rounds)
	}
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
