package compat

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/controller/quorum"
)

// An ottlaCluster is brokers in this process, with ids from 1.
type ottlaCluster struct {
	logger  *slog.Logger
	stores  map[int32]quorum.Stores
	brokers []*broker.Broker
	ledger  audit.Ledger
}

// StartOttla starts Ottla in this process, set as Kafka is. Its errors go to log.
func StartOttla(ctx context.Context, brokers int, log io.Writer) (*Target, error) {
	settings := []config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}}
	for key, value := range scenarios.ReferenceSettings() {
		settings = append(settings, config.Setting{Key: key, Value: value})
	}
	cfg, err := config.Load(settings)
	if err != nil {
		return nil, err
	}
	if cfg.DataDir, err = os.MkdirTemp("", "ottla-compat-"); err != nil {
		return nil, err
	}
	c := &ottlaCluster{logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError})), stores: map[int32]quorum.Stores{}}
	if c.brokers, err = broker.StartCluster(ctx, cfg, brokers, c.options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(cfg.DataDir))
	}
	twin := secured.Ottla(log, c.ledger.Note)
	stop := func() error { return errors.Join(twin.Close(), broker.HaltAll(c.brokers), os.RemoveAll(cfg.DataDir)) }
	target := check.Target{Bootstrap: c.brokers[0].Addresses()[0].Advertised, Brokers: brokers, Broker: scenarios.Ottla, Nodes: c, Secured: twin}
	return &Target{target, sized("Ottla", brokers), stop, &c.ledger}, nil
}

func (c *ottlaCluster) options(cfg *config.Config) broker.Options {
	stores, ok := c.stores[cfg.NodeID]
	if !ok {
		stores = quorum.MemoryStores()
		c.stores[cfg.NodeID] = stores
	}
	return broker.Options{Logger: c.logger, Diagnosed: c.ledger.Note, OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
		return stores, io.NopCloser(nil), nil
	}}
}

// Kill implements clients.Nodes.
func (c *ottlaCluster) Kill(id int32) {
	if err := c.brokers[id-1].Halt(); err != nil {
		c.logger.Error("the broker did not stop cleanly", "broker", id, "cause", err)
	}
}

// Restart implements clients.Nodes.
func (c *ottlaCluster) Restart(ctx context.Context, id int32) error {
	cfg := c.brokers[id-1].Config()
	started, err := broker.Start(ctx, cfg, c.options(cfg))
	if err == nil {
		c.brokers[id-1] = started
	}
	return err
}
