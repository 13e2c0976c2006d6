package broker_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

func numbered(from, to int) (records []*kgo.Record) {
	for i := from; i < to; i++ {
		records = append(records, kgo.KeyStringRecord(fmt.Sprint(i), strings.Repeat(fmt.Sprint(i), 20)))
	}
	return records
}

func TestRecordsComeBackInEveryCodecAfterARestart(t *testing.T) {
	ctx, cluster := patient(t), startDurable(t, 1)
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	const each = 2000
	for i, codec := range codecs {
		producer := newClient(t, cluster.Addr(), kgo.ProducerBatchCompression(codec))
		must(0, producer.ProduceSync(ctx, numbered(i*each, (i+1)*each)...).FirstErr())
	}
	cluster.Restart()
	consumer, want := newClient(t, cluster.Addr(), kgo.ConsumeTopics("t")), numbered(0, each*len(codecs))
	for next := 0; next < len(want); {
		fetches := consumer.PollFetches(ctx)
		must(0, fetches.Err())
		for r := range fetches.RecordsAll() {
			codec := batch.Codec(r.Attrs.CompressionType())
			if r.Offset != int64(next) || string(r.Value) != string(want[next].Value) || next%each == each/2 && int(codec) != next/each {
				t.Fatalf("record %d came back at %d as %q in %s", next, r.Offset, r.Value, codec)
			}
			next++
		}
	}
}

func TestGroupGetsEveryRecordOnceWhileAMemberLeaves(t *testing.T) {
	for _, balancer := range []kgo.GroupBalancer{kgo.RangeBalancer(), kgo.CooperativeStickyBalancer()} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			ctx, cluster := patient(t), startDurable(t, 6)
			const total = 3000
			seen := make(chan string, 2*total)
			var members sync.WaitGroup
			var leave [3]context.CancelFunc
			for i := range leave {
				var stay context.Context
				stay, leave[i] = context.WithCancel(ctx)
				member := newClient(t, cluster.Addr(), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.Balancers(balancer),
					kgo.BlockRebalanceOnPoll(), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(20*time.Millisecond))
				members.Go(func() {
					defer member.CloseAllowingRebalance()
					for stay.Err() == nil {
						records := member.PollRecords(stay, 50).Records()
						if err := member.CommitRecords(ctx, records...); err != nil {
							t.Error(err)
						}
						for _, r := range records {
							seen <- string(r.Key)
						}
						member.AllowRebalance()
					}
				})
			}
			producer, keys := newClient(t, cluster.Addr()), map[string]bool{}
			for stable := false; !stable; {
				g := must(kadm.NewClient(producer).DescribeGroups(ctx, "g"))["g"]
				stable = g.State == "Stable" && len(g.Members) == len(leave)
			}
			for half := range 2 {
				must(0, producer.ProduceSync(ctx, numbered(half*total/2, (half+1)*total/2)...).FirstErr())
				for len(keys) < (half+1)*total/2-(1-half)*500 && ctx.Err() == nil {
					select {
					case key := <-seen:
						if keys[key] {
							t.Errorf("record %s came twice", key)
						}
						keys[key] = true
					case <-ctx.Done():
					}
				}
				leave[half]()
			}
			leave[2]()
			if members.Wait(); len(keys) != total || len(seen) > 0 {
				t.Errorf("%d records came, and %d more", len(keys), len(seen))
			}
		})
	}
}

func TestMembersCarryOnAcrossARestart(t *testing.T) {
	ctx, cluster := patient(t), startDurable(t, 1)
	var assignments atomic.Int32
	client := newClient(t, cluster.Addr(), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assignments.Add(1) }))
	for i := range 2 {
		must(0, client.ProduceSync(ctx, numbered(i, i+1)...).FirstErr())
		records := client.PollFetches(ctx).Records()
		if len(records) != 1 || records[0].Offset != int64(i) {
			t.Fatalf("polled %v", records)
		}
		must(0, client.CommitRecords(ctx, records...))
		cluster.Restart()
	}
	committed, _ := must(kadm.NewClient(client).FetchOffsets(ctx, "g")).Lookup("t", 0)
	if committed.At != 2 || assignments.Load() != 1 {
		t.Errorf("offset %d is committed, after %d assignments", committed.At, assignments.Load())
	}
}

func TestARecreatedTopicInheritsNothing(t *testing.T) {
	ctx, cluster := patient(t), startDurable(t, 1)
	admin := kadm.NewClient(newClient(t, cluster.Addr()))
	produce(t, dial(t, cluster.Addr()), "t", 0, batchOf("old"))
	var offsets kadm.Offsets
	offsets.AddOffset("t", 0, 1, -1)
	must(0, admin.CommitAllOffsets(ctx, "g", offsets))
	must(admin.DeleteTopic(ctx, "t"))
	must(admin.CreateTopic(ctx, 1, 1, nil, "t"))
	cluster.Restart()
	if values, offsets := readAll(t, dial(t, cluster.Addr())), must(admin.FetchOffsets(ctx, "g")); len(values)+len(offsets) > 0 {
		t.Errorf("the new topic has the records %q and the offsets %v", values, offsets)
	}
}

func TestRetentionSparesCompactedTopics(t *testing.T) {
	ctx := patient(t)
	cluster := startDurable(t, 1, kafkatest.Setting("log.retention.ms", "1"), kafkatest.Setting("log.retention.check.interval.ms", "5"))
	conn := dial(t, cluster.Addr())
	policy := map[string]*string{"cleanup.policy": new("compact"), "retention.bytes": new("1")}
	must(kadm.NewClient(newClient(t, cluster.Addr())).CreateTopic(ctx, 1, 1, policy, "kept"))
	produce(t, conn, "kept", 0, batchOf("kept"))
	fetch := func(topic string, offset int64) kmsg.FetchResponseTopicPartition {
		return must(wire.Fetch(topic, 0, offset, 1000).RequestWith(ctx, conn)).Topics[0].Partitions[0]
	}
	// The third expiry proves that a whole pass has seen both topics.
	for offset := range int64(3) {
		produce(t, conn, "t", 0, batchOf("expired"))
		for fetch("t", offset+1).LogStartOffset <= offset {
			must(0, ctx.Err())
		}
	}
	if got := valuesOf(fetch("kept", 0).RecordBatches); len(got) != 1 {
		t.Errorf("the compacted topic holds %q", got)
	}
}

func TestEachListenerAnswersWithItsOwnAddress(t *testing.T) {
	b := must(newNode(
		"listeners=INSIDE://127.0.0.1:0,OUTSIDE://localhost:0", "advertised.listeners=INSIDE://kafka:1,OUTSIDE://example.test:2",
		"listener.security.protocol.map=INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT", "inter.broker.listener.name=INSIDE",
		"log.dirs="+t.TempDir(),
	).start(t, nil))
	for i, want := range []string{"kafka:1", "example.test:2"} {
		conn := dial(t, fmt.Sprint("127.0.0.1:", b.Addresses()[i].Port))
		listed := must(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), conn)).Brokers[0]
		described := must(kmsg.NewPtrDescribeClusterRequest().RequestWith(t.Context(), conn)).Brokers[0]
		found := must(kmsg.NewPtrFindCoordinatorRequest().RequestWith(t.Context(), conn))
		got := fmt.Sprintf("%s:%d %s:%d %s:%d", listed.Host, listed.Port, described.Host, described.Port, found.Host, found.Port)
		if got != want+" "+want+" "+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAppendTimeDeletionAndEpochsAcrossARestart(t *testing.T) {
	ctx, cluster := patient(t), startDurable(t, 1, kafkatest.Setting("log.message.timestamp.type", "LogAppendTime"))
	for range 3 {
		if got := produce(t, dial(t, cluster.Addr()), "t", 0, batch.Build(batch.Record{Timestamp: 5})); got.LogAppendTime <= 5 {
			t.Errorf("got %+v", got)
		}
	}
	var before kadm.Offsets
	before.AddOffset("t", 0, 2, -1)
	must(0, must(kadm.NewClient(newClient(t, cluster.Addr())).DeleteRecords(ctx, before)).Error())
	cluster.Restart()
	produce(t, dial(t, cluster.Addr()), "t", 0, batchOf("in epoch 1"))
	admin := kadm.NewClient(newClient(t, cluster.Addr()))
	start, _ := must(admin.ListStartOffsets(ctx, "t")).Lookup("t", 0)
	end := must(admin.OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{"t": {0: 0}}))["t"][0]
	if start.Offset != 2 || end.EndOffset != 3 || end.LeaderEpoch != 0 {
		t.Errorf("the log starts at %d, and epoch 0 ends as %+v", start.Offset, end)
	}
}
