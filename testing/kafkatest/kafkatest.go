// Package kafkatest runs a real Kafka broker inside a Go test, and breaks it on demand.
//
//	cluster := kafkatest.Start(t, kafkatest.Topic("orders", 3))
//	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addr()))
//
// Each cluster has its own port and data, so tests may run in parallel. It is
// the broker that "ottla serve" runs, except that it does not wait for the disk
// unless the test sets ottla.fsync to true: the data ends with the test. Its syncs
// are only noted, which is enough for CutPower to lose what a real cut would.
//
// In a testing/synctest bubble, start it with InMemory and give clients its Dial.
package kafkatest

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/controls"
)

// An Option changes how a cluster starts.
type Option func(*Cluster)

// Setting sets a broker setting, by Kafka's name for it.
func Setting(key, value string) Option {
	return func(c *Cluster) {
		c.settings = append(c.settings, config.Setting{Key: key, Value: value, Origin: "kafkatest.Setting"})
	}
}

// Topic creates a topic before Start returns, and again at each Reset.
func Topic(name string, partitions int32) Option {
	return func(c *Cluster) {
		c.options.Topics = append(c.options.Topics, broker.Topic{Name: name, Partitions: partitions, Replicas: -1})
	}
}

// Brokers runs n brokers, with ids from 1, that really replicate. Topics then have
// up to three replicas, unless default.replication.factor is set.
func Brokers(n int) Option { return func(c *Cluster) { c.options.Brokers = n } }

// InMemory keeps the network and the disks in memory, so that the cluster can run in a
// testing/synctest bubble. Only Dial reaches it. A round trip takes 200µs of the bubble's time.
func InMemory() Option { return func(c *Cluster) { c.options.InMemory = true } }

// Console serves the web console, the metrics and the controls' JSON API at ConsoleURL.
func Console() Option { return func(c *Cluster) { c.console = true } }

// WaitTimeout is how long WaitStable and WaitNoLag wait, in place of 30 seconds.
func WaitTimeout(d time.Duration) Option { return func(c *Cluster) { c.waitTimeout = d } }

// A Cluster is running brokers. A method that cannot do its work fails the test,
// so call them from the test's goroutine. Any may call Addr, Addrs, Dial and State.
type Cluster struct {
	t           testing.TB
	settings    []config.Setting
	options     controls.Options
	console     bool
	waitTimeout time.Duration

	controls   *controls.Cluster
	consoleURL string
}

// Start returns a cluster that is ready for clients, on free loopback ports.
// It is stopped, and its data removed, when the test ends. The brokers'
// warnings and errors go to the test's log.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	c := &Cluster{t: t, options: controls.Options{Brokers: 1}}
	for _, option := range options {
		option(c)
	}
	if c.options.Brokers < 1 {
		t.Fatalf("kafkatest: a cluster cannot have %d brokers", c.options.Brokers)
	} else if isBubbleTime(time.Now()) && !c.options.InMemory {
		t.Fatal("kafkatest: real sockets stop the clock of a synctest bubble; add kafkatest.InMemory(), and give clients the cluster's Dial")
	}
	cfg := c.config()
	c.options.Config = cfg
	c.options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	c.options.PretendToSync = !cfg.Fsync || !slices.ContainsFunc(c.settings, func(s config.Setting) bool { return s.Key == "ottla.fsync" })
	c.controls = controls.New(c.options)
	t.Cleanup(func() {
		if err := c.controls.Close(); err != nil {
			t.Errorf("kafkatest: %v", err)
		}
	})
	if c.console {
		server, err := broker.ServeHTTP(context.Background(), cfg, broker.HTTPOptions{
			Brokers: c.controls.Brokers, Controls: c.controls.Handler(), Network: c.controls.Network(), Logger: c.options.Logger,
		})
		c.check(err)
		t.Cleanup(server.Close)
		c.consoleURL = server.URL()
	}
	_, err := c.controls.Begin(context.Background())
	c.check(err)
	return c
}

// isBubbleTime knows a bubble's clock, which starts with the year 2000 in UTC and has no monotonic reading.
func isBubbleTime(now time.Time) bool {
	return now.UTC().Year() == 2000 && now.String() == now.Round(0).String()
}

func (c *Cluster) config() *config.Config {
	c.t.Helper()
	http := "off"
	if c.console {
		http = "127.0.0.1:0"
	}
	defaults := []config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}, {Key: "ottla.http.listener", Value: http}}
	if n := c.options.Brokers; n > 1 {
		defaults = append(defaults, config.Setting{Key: "default.replication.factor", Value: strconv.Itoa(min(n, 3))})
	}
	cfg, err := config.Load(append(defaults, c.settings...))
	c.check(err)
	if cfg.DataDir = "(in memory)"; !c.options.InMemory {
		cfg.DataDir = c.t.TempDir() // not through log.dirs, a list, since a test's name may hold a comma
	}
	return cfg
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("kafkatest: %v", err)
	}
}

// Addr returns the first broker's address, as host:port.
func (c *Cluster) Addr() string { return c.Addrs()[0] }

// Addrs returns every broker's address, in the order of their ids.
func (c *Cluster) Addrs() (addresses []string) {
	for _, b := range c.controls.State().Brokers {
		addresses = append(addresses, b.Address)
	}
	return addresses
}

// Dial connects to a broker or the console, in memory or not. It fits kgo.Dialer
// and http.Transport's DialContext.
func (c *Cluster) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	return c.controls.Network().Dial(ctx, address)
}

// ConsoleURL has no path. It needs the option Console.
func (c *Cluster) ConsoleURL() string {
	c.t.Helper()
	if !c.console {
		c.t.Fatal("kafkatest: the cluster has no console; start it with kafkatest.Console()")
	}
	return c.consoleURL
}
