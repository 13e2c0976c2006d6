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
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
)

// startTimeout ends a wait for a quorum that the test has not started.
const startTimeout = 30 * time.Second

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
		c.topics = append(c.topics, broker.Topic{Name: name, Partitions: partitions, Replicas: -1})
	}
}

// Brokers runs n brokers, with ids from 1, that really replicate. Topics then have
// up to three replicas, unless default.replication.factor is set.
func Brokers(n int) Option { return func(c *Cluster) { c.size = n } }

// A Cluster is running brokers. Call its methods from the test's goroutine.
type Cluster struct {
	t        testing.TB
	size     int
	settings []config.Setting
	topics   []broker.Topic
	stores   map[int32]quorum.Stores
	brokers  []*broker.Broker // stopped ones too
	stopped  map[int32]bool
}

// Start returns a cluster that is ready for clients, on free loopback ports.
// It is stopped, and its data removed, when the test ends. The brokers'
// warnings and errors go to the test's log.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	c := &Cluster{t: t, size: 1, stores: map[int32]quorum.Stores{}, stopped: map[int32]bool{}}
	for _, option := range options {
		option(c)
	}
	if c.size < 1 {
		t.Fatalf("kafkatest: a cluster cannot have %d brokers", c.size)
	}
	defaults := []config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}, {Key: "ottla.fsync", Value: "false"}}
	if c.size > 1 {
		defaults = append(defaults, config.Setting{Key: "default.replication.factor", Value: strconv.Itoa(min(c.size, 3))})
	}
	cfg, err := config.Load(append(defaults, c.settings...))
	c.check(err)
	cfg.DataDir = t.TempDir() // not through log.dirs, a list, since a test's name may hold a comma
	c.brokers, err = broker.StartCluster(context.Background(), cfg, c.size, c.options)
	c.check(err)
	t.Cleanup(func() {
		if err := broker.HaltAll(c.brokers); err != nil {
			t.Errorf("kafkatest: %v", err)
		}
	})
	c.topics = nil // a restart must not bring back one that the test deleted
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("kafkatest: %v", err)
	}
}

func (c *Cluster) options(cfg *config.Config) broker.Options {
	stores, ok := c.stores[cfg.NodeID]
	if !ok {
		stores = quorum.MemoryStores()
		c.stores[cfg.NodeID] = stores
	}
	return broker.Options{
		Logger: slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})).With("node", cfg.NodeID),
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return stores, io.NopCloser(nil), nil
		},
		Topics: c.topics,
	}
}

// Addr returns the first broker's address, as host:port.
func (c *Cluster) Addr() string { return c.Addrs()[0] }

// Addrs returns every broker's address, in the order of their ids.
func (c *Cluster) Addrs() (addresses []string) {
	for _, b := range c.brokers {
		addresses = append(addresses, b.Addresses()[0].Advertised)
	}
	return addresses
}

// StopBroker stops one broker cleanly. The others take over its partitions.
func (c *Cluster) StopBroker(id int32) {
	c.t.Helper()
	c.check(c.brokers[c.index(id)].Close())
	c.stopped[id] = true
}

// StartBrokers starts stopped brokers again, with the same addresses and data.
// Together with those that run, they must be a majority of the first three.
func (c *Cluster) StartBrokers(ids ...int32) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	var starts errgroup.Group
	for _, id := range ids {
		i := c.index(id)
		if !c.stopped[id] {
			continue
		}
		delete(c.stopped, id)
		cfg := c.brokers[i].Config()
		options := c.options(cfg)
		starts.Go(func() error {
			started, err := broker.Start(ctx, cfg, options)
			if err == nil {
				c.brokers[i] = started
			}
			return err
		})
	}
	c.check(starts.Wait())
}

// Restart stops every broker cleanly and starts them again.
func (c *Cluster) Restart() {
	c.t.Helper()
	c.check(broker.HaltAll(c.brokers))
	for _, b := range c.brokers {
		c.stopped[b.Config().NodeID] = true
	}
	c.StartBrokers(slices.Collect(maps.Keys(c.stopped))...)
}

func (c *Cluster) index(id int32) int {
	c.t.Helper()
	i := slices.IndexFunc(c.brokers, func(b *broker.Broker) bool { return b.Config().NodeID == id })
	if i < 0 {
		c.t.Fatalf("kafkatest: the cluster has no broker %d", id)
	}
	return i
}
