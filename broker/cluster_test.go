package broker_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

func quickClient(t *testing.T, cluster *kafkatest.Cluster, options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(cluster.Addrs()...), kgo.DefaultProduceTopic("t"),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }))...))
	t.Cleanup(client.Close)
	return client
}

func awaitFullISR(ctx context.Context, client *kgo.Client) {
	for lagging := true; lagging; must(0, ctx.Err()) {
		described, err := kadm.NewClient(client).Metadata(ctx)
		lagging = err != nil
		described.Topics.EachPartition(func(p kadm.PartitionDetail) { lagging = lagging || len(p.ISR) < len(p.Replicas) })
	}
}

func TestRecordsAndOffsetsOutliveARollingAndAFullRestart(t *testing.T) {
	for _, fsync := range []string{"true", "false"} {
		t.Run("fsync "+fsync, func(t *testing.T) {
			t.Parallel()
			ctx := patient(t)
			cluster := kafkatest.Start(t, kafkatest.Brokers(4), kafkatest.Topic("t", 4), kafkatest.Setting("ottla.fsync", fsync))
			client := quickClient(t, cluster, kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"))
			var want, got []string
			exchange := func() {
				records := numbered(len(want), len(want)+100)
				must(0, client.ProduceSync(ctx, records...).FirstErr())
				for _, r := range records {
					want = append(want, string(r.Key))
				}
				for len(got) < len(want) {
					must(0, ctx.Err())
					for r := range client.PollFetches(ctx).RecordsAll() {
						got = append(got, string(r.Key))
					}
				}
				must(0, client.CommitUncommittedOffsets(ctx))
			}
			exchange()
			for id := range int32(4) {
				cluster.StopBroker(id + 1)
				exchange()
				cluster.StartBrokers(id + 1)
				awaitFullISR(ctx, client)
			}
			cluster.Restart()
			exchange()
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("got %d records, want %d", len(got), len(want))
			}
		})
	}
}

// leaderOf returns the leader of partition 0 of "t", as broker 1 knows it.
func leaderOf(t *testing.T, cluster *kafkatest.Cluster) int32 {
	return must(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), dial(t, cluster.Addr()))).Topics[0].Partitions[0].Leader
}

func TestAFollowerNamesTheLeader(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Brokers(3), kafkatest.Topic("t", 1))
	leader := leaderOf(t, cluster)
	resp := must(wire.Produce("t", 0, -1, batchOf("v")).RequestWith(t.Context(), dial(t, cluster.Addrs()[leader%3])))
	p := resp.Topics[0].Partitions[0]
	if p.ErrorCode != kerr.NotLeaderForPartition.Code || p.CurrentLeader.LeaderID != leader || len(resp.Brokers) != 1 ||
		fmt.Sprint(resp.Brokers[0].Host, ":", resp.Brokers[0].Port) != cluster.Addrs()[leader-1] {
		t.Errorf("got %+v", resp)
	}
}

func TestBelowMinISRNothingIsCommitted(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Brokers(3), kafkatest.Topic("t", 1), kafkatest.Setting("min.insync.replicas", "3"))
	leader := leaderOf(t, cluster)
	conn := dial(t, cluster.Addrs()[leader-1])
	produce(t, conn, "t", 0, batchOf("committed"))
	cluster.StopBroker(leader%3 + 1)
	req := wire.Produce("t", 0, -1, batchOf("refused"))
	req.TimeoutMillis = 1
	for ctx := patient(t); must(req.RequestWith(ctx, conn)).Topics[0].Partitions[0].ErrorCode != kerr.NotEnoughReplicas.Code; {
		must(0, ctx.Err()) // the leader may hear of the stop a moment later
	}
	must(wire.Produce("t", 0, 1, batchOf("held back")).RequestWith(t.Context(), conn))
	if got := readAll(t, conn); len(got) != 1 {
		t.Errorf("consumers see %q", got)
	}
	cluster.StartBrokers(leader%3 + 1)
	awaitFullISR(patient(t), quickClient(t, cluster))
	produce(t, conn, "t", 0, batchOf("last"))
	if got := readAll(t, conn); got[len(got)-2] != "held back" {
		t.Errorf("consumers see %q", got)
	}
}

func TestAFollowerBehindTheLeadersStartBeginsAgainThere(t *testing.T) {
	ctx, cluster := patient(t), kafkatest.Start(t, kafkatest.Brokers(3), kafkatest.Topic("t", 1))
	leader, client := leaderOf(t, cluster), quickClient(t, cluster)
	absent := leader%3 + 1
	cluster.StopBroker(absent)
	produce(t, dial(t, cluster.Addrs()[leader-1]), "t", 0, batch.Build(slices.Repeat([]batch.Record{{Timestamp: time.Now().UnixMilli()}}, 10)...))
	var before kadm.Offsets
	before.AddOffset("t", 0, 4, -1) // inside the batch
	must(0, must(kadm.NewClient(client).DeleteRecords(ctx, before)).Error())
	cluster.StartBrokers(absent)
	conn := dial(t, cluster.Addrs()[absent-1])
	for p := kmsg.NewFetchResponseTopicPartition(); p.LogStartOffset != 4 || p.HighWatermark != 10; must(0, ctx.Err()) {
		p = must(wire.Fetch("t", 0, 4, 1000).RequestWith(ctx, conn)).Topics[0].Partitions[0]
	}
}

func TestAConsumerIsSentToItsRack(t *testing.T) {
	settings := []config.Setting{
		{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"},
		{Key: "replica.selector.class", Value: "org.apache.kafka.common.replica.RackAwareReplicaSelector"},
	}
	ctx := patient(t)
	brokers := must(broker.StartCluster(ctx, must(config.Load(settings)), 3, func(cfg *config.Config) broker.Options {
		cfg.Rack = fmt.Sprint("rack-", cfg.NodeID)
		options := newNode().options(faultfs.New().Mount())
		options.Topics[0].Replicas = 3
		return options
	}))
	t.Cleanup(func() { _ = broker.HaltAll(brokers) })
	leader := must(kmsg.NewPtrMetadataRequest().RequestWith(ctx, dial(t, addressOf(brokers[0])))).Topics[0].Partitions[0].Leader
	near, conn := leader%3+1, dial(t, addressOf(brokers[leader-1]))
	produce(t, conn, "t", 0, batchOf("v"))
	req := wire.Fetch("t", 0, 0, 1000)
	req.Rack, req.MaxWaitMillis = fmt.Sprint("rack-", near), 3_600_000
	if p := must(req.RequestWith(ctx, conn)).Topics[0].Partitions[0]; p.PreferredReadReplica != near || len(p.RecordBatches) > 0 {
		t.Errorf("the leader answered %+v", p)
	}
	if p := must(req.RequestWith(ctx, dial(t, addressOf(brokers[near-1])))).Topics[0].Partitions[0]; len(valuesOf(p.RecordBatches)) != 1 {
		t.Errorf("the follower answered %+v", p)
	}
}
