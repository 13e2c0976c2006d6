package broker_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
)

// A clinic is a loneBroker with real clients. Their groups must not commit automatically:
// franz-go then waits for a mutex during a join, which stops the clock.
type clinic struct {
	*loneBroker
	broker *broker.Broker
	// routes has the names that clients can reach beside the broker's own addresses.
	routes map[string]string
}

func runClinic(t *testing.T, settings []string, test func(*clinic)) {
	cfg := loneConfig(append([]string{"ottla.http.listener=off", "group.initial.rebalance.delay.ms=0"}, settings...)...)
	synctest.Test(t, func(t *testing.T) {
		c := &clinic{loneBroker: &loneBroker{T: t, network: memnet.New(0), disk: faultfs.New()}, routes: map[string]string{openDoor: openDoor, loginDoor: loginDoor}}
		options := newNode().options(c.disk.Mount())
		options.Network, options.Logger = c.network.Host(simulatedIP(1)), slog.New(slog.NewTextHandler(c, &slog.HandlerOptions{Level: slog.LevelWarn}))
		c.broker = must(broker.Start(t.Context(), cfg, options))
		t.Cleanup(func() {
			must(0, c.broker.Close())
			time.Sleep(time.Minute) // Raft leaves goroutines asleep in its backoffs
		})
		test(c)
	})
}

func (c *clinic) connect(ctx context.Context, _, address string) (net.Conn, error) {
	if c.routes[address] == "" {
		time.Sleep(50 * time.Millisecond) // a client may try again at once, and the clock must move
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}
	return c.network.Host(simulatedIP(100)).Dial(ctx, c.routes[address])
}

func (c *clinic) client(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(openDoor), kgo.Dialer(c.connect), kgo.ClientID("app"), kgo.DefaultProduceTopic("t"), kgo.ProducerBatchCompression(kgo.NoCompression()),
	}, options...)...))
	c.Cleanup(client.Close)
	return client
}

// produce gives up after half a minute.
func (c *clinic) produce(client *kgo.Client, records ...*kgo.Record) error {
	ctx, cancel := context.WithTimeout(c.Context(), 30*time.Second)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- client.ProduceSync(ctx, records...).FirstErr() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done(): // an idempotent producer holds on to what it may have sent
		return ctx.Err()
	}
}

func (c *clinic) poll(client *kgo.Client, d time.Duration) {
	ctx, cancel := context.WithTimeout(c.Context(), d)
	defer cancel()
	for ctx.Err() == nil {
		client.PollFetches(ctx)
	}
}

// want demands one diagnosis, which is also the log's only warning.
func (c *clinic) want(kind diagnose.Kind, phrases ...string) broker.Diagnosis {
	c.Helper()
	synctest.Wait()
	all := c.broker.Diagnoses()
	if len(all) != 1 || all[0].Kind != kind || !all[0].Holds {
		c.Fatalf("want one %s that holds, and got %+v", kind, all)
	}
	for _, phrase := range phrases {
		if said := all[0].Text + " " + all[0].Remedy; !strings.Contains(said, phrase) {
			c.Errorf("%q is missing from: %s", phrase, said)
		}
	}
	if log := c.logged(); strings.Count(log, "\n") != 1 || !strings.Contains(log, " diagnosis="+string(kind)+" remedy=") {
		c.Errorf("want one line in the log, and got:\n%s", log)
	}
	c.Log(all[0].Text, all[0].Remedy)
	return all[0]
}

func (c *clinic) wantOver() {
	c.Helper()
	synctest.Wait()
	if all := c.broker.Diagnoses(); len(all) != 1 || all[0].Holds {
		c.Errorf("want one diagnosis that is over, and got %+v", all)
	}
}

func (c *clinic) wantNone() {
	c.Helper()
	synctest.Wait()
	if all := c.broker.Diagnoses(); len(all) > 0 {
		c.Errorf("a false alarm: %+v", all)
	}
}
