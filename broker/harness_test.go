package broker_test

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// must ends the test binary with a stack, which also works off the test's goroutine.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// patient bounds a test that would otherwise hang.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// startDurable starts a broker on its real defaults, with a topic "t".
func startDurable(t *testing.T, partitions int32, options ...kafkatest.Option) *kafkatest.Cluster {
	return kafkatest.Start(t, append(options, kafkatest.Setting("ottla.fsync", "true"), kafkatest.Topic("t", partitions))...)
}

// A node starts brokers on a file system of the test's choice.
type node struct {
	stores   quorum.Stores
	settings []string // key=value
}

func newNode(settings ...string) *node { return &node{quorum.MemoryStores(), settings} }

func (n *node) start(t *testing.T, fs vfs.FS) (*broker.Broker, error) {
	settings := []config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}}
	for _, setting := range n.settings {
		key, value, _ := strings.Cut(setting, "=")
		settings = append(settings, config.Setting{Key: key, Value: value})
	}
	b, err := broker.Start(t.Context(), must(config.Load(settings)), n.options(fs))
	if err == nil {
		t.Cleanup(func() { _ = b.Close() })
	}
	return b, err
}

func (n *node) options(fs vfs.FS) broker.Options {
	return broker.Options{
		Logger: slog.New(slog.DiscardHandler),
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return n.stores, io.NopCloser(nil), nil
		},
		FS:     fs,
		Topics: []broker.Topic{{Name: "t", Partitions: 1, Replicas: 1}},
	}
}

func addressOf(b *broker.Broker) string { return b.Addresses()[0].Advertised }

func dial(t *testing.T, address string) *wire.Conn {
	conn := must(wire.Dial(t.Context(), address, "test"))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func newClient(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.DefaultProduceTopic("t"))...))
	t.Cleanup(client.Close)
	return client
}

func batchOf(value string) batch.Batch {
	return batch.Build(batch.Record{Timestamp: time.Now().UnixMilli(), Key: []byte("k"), Value: []byte(value)})
}

func produce(t *testing.T, conn *wire.Conn, topic string, partition int32, b batch.Batch) kmsg.ProduceResponseTopicPartition {
	return must(wire.Produce(topic, partition, -1, b).RequestWith(t.Context(), conn)).Topics[0].Partitions[0]
}

func valuesOf(records []byte) (values []string) {
	for len(records) > 0 {
		b, rest, err := batch.Cut(records)
		must(0, err)
		must(0, new(batch.Codecs).Walk(b, func(r batch.Record) error {
			values = append(values, string(r.Value))
			return nil
		}))
		records = rest
	}
	return values
}

func readAll(t *testing.T, conn *wire.Conn) (values []string) {
	t.Helper()
	for {
		p := must(wire.Fetch("t", 0, int64(len(values)), 1<<20).RequestWith(t.Context(), conn)).Topics[0].Partitions[0]
		if p.ErrorCode != 0 {
			t.Fatalf("the fetch failed with code %d", p.ErrorCode)
		}
		if values = append(values, valuesOf(p.RecordBatches)...); int64(len(values)) >= p.HighWatermark {
			return values
		}
	}
}
