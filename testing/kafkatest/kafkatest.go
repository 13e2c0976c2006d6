// Package kafkatest runs a real Kafka broker inside a Go test.
//
//	cluster := kafkatest.Start(t, kafkatest.Topic("orders", 3))
//	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addr()))
//
// Each cluster has its own port and data, so tests may run in parallel. It is
// the broker that "ottla serve" runs, except that it does not wait for the disk
// unless the test sets ottla.fsync: the data ends with the test.
package kafkatest

import (
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
)

// An Option changes how a cluster starts.
type Option func(*Cluster)

// Setting sets a broker setting, by Kafka's name for it.
func Setting(key, value string) Option {
	return func(c *Cluster) {
		c.settings = append(c.settings, config.Setting{Key: key, Value: value, Origin: "kafkatest.Setting"})
	}
}

// Topic creates a topic before Start returns.
func Topic(name string, partitions int32) Option {
	return func(c *Cluster) {
		c.options.Topics = append(c.options.Topics, broker.Topic{Name: name, Partitions: partitions, Replicas: -1})
	}
}

// A Cluster is a running broker. Call its methods from the test's goroutine.
type Cluster struct {
	t        testing.TB
	settings []config.Setting
	options  broker.Options
	config   *config.Config
	broker   *broker.Broker
}

// Start returns a cluster that is ready for clients, on a free loopback port.
// It is stopped, and its data removed, when the test ends. The broker's
// warnings and errors go to the test's log.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	stores := quorum.MemoryStores()
	c := &Cluster{t: t, options: broker.Options{
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return stores, io.NopCloser(nil), nil
		},
	}}
	defaults := []Option{Setting("listeners", "PLAINTEXT://127.0.0.1:0"), Setting("ottla.fsync", "false")}
	for _, option := range append(defaults, options...) {
		option(c)
	}
	var err error
	if c.config, err = config.Load(c.settings); err != nil {
		t.Fatalf("kafkatest: %v", err)
	}
	c.config.DataDir = t.TempDir() // not through log.dirs, a list, since a test's name may hold a comma
	c.start()
	t.Cleanup(c.stop)
	c.options.Topics = nil // a restart must not bring back one that the test deleted
	return c
}

// Addr returns the bootstrap address, as host:port.
func (c *Cluster) Addr() string { return c.broker.Addresses()[0].Advertised }

// Restart stops the broker cleanly and starts it again, with the same address and data.
func (c *Cluster) Restart() {
	c.t.Helper()
	for i, address := range c.broker.Addresses() {
		c.config.Listeners[i].Port = address.Port
	}
	c.stop()
	c.start()
}

func (c *Cluster) start() {
	c.t.Helper()
	started, err := broker.Start(context.Background(), c.config, c.options)
	if err != nil {
		c.t.Fatalf("kafkatest: %v", err)
	}
	c.broker = started
}

func (c *Cluster) stop() {
	if err := c.broker.Close(); err != nil {
		c.t.Errorf("kafkatest: %v", err)
	}
}
