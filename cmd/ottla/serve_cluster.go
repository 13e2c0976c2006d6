package main

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/boltstore"
	"github.com/ottla/ottla/testing/controls"
)

// A servedCluster is the brokers of this process.
type servedCluster interface {
	Begin(context.Context) ([]*broker.Broker, error)
	// Brokers returns those that run now.
	Brokers() []*broker.Broker
	// Handler is nil without the test controls.
	Handler() http.Handler
	// Watch returns a failure that must end the process, or nil when the context ends.
	Watch(context.Context) error
	Close() error
}

func newCluster(p plan, logger *slog.Logger) servedCluster {
	if !p.testControls {
		return &plainCluster{plan: p, logger: logger}
	}
	logger.Warn("the test controls are on, so whoever may use the HTTP listener can crash the brokers and erase their data")
	return controlledCluster{controls.New(controls.Options{
		Config: p.Config, Brokers: p.brokers, Topics: p.topics, Logger: logger, OpenStores: boltstore.Open,
	})}
}

// A controlledCluster outlives its brokers, since a test may start them again.
type controlledCluster struct{ *controls.Cluster }

func (controlledCluster) Watch(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

type plainCluster struct {
	plan    plan
	logger  *slog.Logger
	running atomic.Value
}

func (c *plainCluster) Begin(ctx context.Context) ([]*broker.Broker, error) {
	brokers, err := broker.StartCluster(ctx, c.plan.Config, c.plan.brokers, func(member *config.Config) broker.Options {
		options := broker.Options{Logger: c.logger, OpenStores: boltstore.Open, Topics: c.plan.topics}
		if c.plan.brokers > 1 {
			options.Logger = c.logger.With("node", member.NodeID)
		}
		return options
	})
	c.running.Store(brokers)
	return brokers, err
}

func (c *plainCluster) Brokers() []*broker.Broker {
	brokers, _ := c.running.Load().([]*broker.Broker)
	return brokers
}

func (*plainCluster) Handler() http.Handler { return nil }

func (c *plainCluster) Watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	failed := make(chan error, c.plan.brokers)
	var watchers sync.WaitGroup
	for _, b := range c.Brokers() {
		watchers.Go(func() {
			select {
			case err := <-b.Failed():
				failed <- err
				cancel()
			case <-ctx.Done():
			}
		})
	}
	watchers.Wait()
	close(failed)
	return <-failed
}

func (c *plainCluster) Close() error {
	if brokers := c.Brokers(); len(brokers) == 1 {
		return brokers[0].Close()
	}
	return broker.HaltAll(c.Brokers())
}
