package broker_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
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
