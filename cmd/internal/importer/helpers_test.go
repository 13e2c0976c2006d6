package importer

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/boltstore"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patient bounds every wait. No passing test spends it.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A client reaches a source or a copy.
type client struct {
	*kgo.Client
	t       *testing.T
	admin   *kadm.Client
	address string
}

func connect(t *testing.T, address string, options ...kgo.Opt) *client {
	kafka := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }),
	}, options...)...))
	t.Cleanup(kafka.Close)
	return &client{kafka, t, kadm.NewClient(kafka), address}
}

func (c *client) create(topic string, configs map[string]*string) {
	must(c.admin.CreateTopic(patient(c.t), 1, -1, configs, topic))
}

// send writes one batch to partition 0, with each value as its own key.
func (c *client) send(topic string, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(value[:min(len(value), 8)]), Value: []byte(value)})
	}
	check(c.t, c.ProduceSync(patient(c.t), records...).FirstErr())
}

func (c *client) bounds(topic string) [2]int64 {
	start, _ := must(c.admin.ListStartOffsets(patient(c.t), topic)).Lookup(topic, 0)
	end, _ := must(c.admin.ListEndOffsets(patient(c.t), topic)).Lookup(topic, 0)
	return [2]int64{start.Offset, end.Offset}
}

// read returns the committed records and the markers of partition 0, to its end.
func (c *client) read(topic string) (lines []string) {
	bounds, ctx := c.bounds(topic), patient(c.t)
	reader := connect(c.t, c.address, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(10*time.Millisecond))
	defer reader.Close()
	for next := bounds[0]; next < bounds[1]; {
		fetches := reader.PollFetches(ctx)
		check(c.t, fetches.Err())
		for _, r := range fetches.Records() {
			lines, next = append(lines, fmt.Sprintf("%d %d %d %q %.20q", r.Offset, r.Timestamp.UnixMilli(), r.LeaderEpoch, r.Key, r.Value)), r.Offset+1
		}
	}
	return lines
}

func optionsFor(t *testing.T, from *client, brokers int, settings ...config.Setting) Options {
	cfg := must(config.Load(append(settings, config.Setting{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"},
		config.Setting{Key: "offsets.topic.num.partitions", Value: "3"}, config.Setting{Key: "transaction.state.log.num.partitions", Value: "1"})))
	cfg.DataDir = t.TempDir()
	return Options{
		Source: []kgo.Opt{kgo.SeedBrokers(from.address)}, Config: cfg, Brokers: brokers,
		Host:     broker.Options{Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})), OpenStores: boltstore.Open},
		Progress: func(int64) func(int64) { return func(int64) {} },
	}
}

func start(t *testing.T, o Options) ([]*broker.Broker, error) {
	return broker.StartCluster(patient(t), o.Config, o.Brokers, func(*config.Config) broker.Options { return o.Host })
}

func serve(t *testing.T, o Options) *client {
	brokers := must(start(t, o))
	t.Cleanup(func() { check(t, broker.HaltAll(brokers)) })
	return connect(t, brokers[0].Addresses()[0].Advertised)
}
