package controls

import (
	"context"
	"fmt"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
)

// Reset makes the cluster as it was at its first start, with no data and no faults.
// The brokers crash, lose all that they have stored, and form a cluster again.
// Once it has begun, it goes on whatever becomes of the context.
func (c *Cluster) Reset(ctx context.Context) error {
	if err := c.checkWhole("be reset"); err != nil {
		return err
	}
	return c.inTurn(ctx, nil, func(nodes []*node) error {
		c.note("resetting")
		c.crash(nodes, Crashed)
		c.ClearRules()
		var members []*config.Config
		var last *metadata.Image
		for _, n := range nodes {
			cfg, image := n.broker.Config(), n.broker.Image()
			cfg.ClusterID, members = image.ClusterID, append(members, cfg)
			if last == nil || image.Version > last.Version {
				last = image
			}
		}
		if err := c.erase(); err != nil {
			return fmt.Errorf("the brokers are down, since their data cannot be removed: %w", err)
		}
		ctx, cancel := c.bounded(context.WithoutCancel(ctx), startTimeout)
		defer cancel()
		return c.startTogether(func(optionsOf func(*config.Config) broker.Options) ([]*broker.Broker, error) {
			return broker.StartMembers(ctx, members, func(cfg *config.Config) broker.Options {
				options := optionsOf(cfg)
				options.Succeeds = last
				return options
			})
		})
	})
}

func (c *Cluster) erase() error {
	var intact fuse
	top, err := c.top.mount(&intact)
	disks := map[string]vfs.FS{}
	for _, n := range c.nodes {
		if err == nil {
			disks[n.folder], err = n.disk.mount(&intact)
		}
	}
	if err == nil {
		err = broker.Erase(top, disks)
	}
	if err != nil {
		return err
	}
	for _, n := range c.nodes {
		n.stores = quorum.MemoryStores()
	}
	return nil
}

// sweep frees the space of erased logs, which no reset waits for.
func (c *Cluster) sweep() {
	for range c.sweepDue {
		for _, n := range c.nodes {
			if err := logdir.Sweep(n.disk.fs); err != nil {
				c.options.Logger.Warn("cannot remove the logs from before a reset", "cause", err)
			}
		}
	}
}
