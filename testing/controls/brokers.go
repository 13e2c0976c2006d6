package controls

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/ottla/ottla/broker"
)

// startTimeout ends the wait for a broker that cannot reach a quorum. It goes on trying.
const startTimeout = 30 * time.Second

// Stop stops brokers cleanly. Here and below, no ids means all brokers, and one that
// is already as it should be is left alone.
func (c *Cluster) Stop(ctx context.Context, ids ...int32) error {
	return c.inTurn(ctx, ids, func(nodes []*node) error {
		c.note("stopping", "brokers", idsOf(nodes))
		return c.stop(nodes)
	})
}

// Crash ends brokers as kill -9 would.
func (c *Cluster) Crash(ctx context.Context, ids ...int32) error {
	return c.inTurn(ctx, ids, func(nodes []*node) error {
		c.note("crashing", "brokers", idsOf(nodes))
		c.crash(nodes, Crashed)
		return nil
	})
}

// CutPower crashes brokers in one instant, and takes back what they had not synced.
func (c *Cluster) CutPower(ctx context.Context, ids ...int32) error {
	return c.inTurn(ctx, ids, func(nodes []*node) (err error) {
		c.note("cutting the power", "brokers", idsOf(nodes))
		c.crash(nodes, PoweredOff)
		for _, n := range nodes {
			err = errors.Join(err, n.disk.cutPower())
			c.mu.Lock()
			n.status = PoweredOff // even if it was down before
			c.mu.Unlock()
		}
		return err
	})
}

// Start starts brokers with the addresses and data that they had, and returns once
// they serve clients. While too few run for a quorum it returns at once, and they wait.
func (c *Cluster) Start(ctx context.Context, ids ...int32) error { return c.start(ctx, ids, false) }

// Restart is Stop and then Start.
func (c *Cluster) Restart(ctx context.Context, ids ...int32) error { return c.start(ctx, ids, true) }

func (c *Cluster) start(ctx context.Context, ids []int32, stopFirst bool) error {
	awaited := map[*node]*life{}
	err := c.inTurn(ctx, ids, func(nodes []*node) error {
		if stopFirst {
			if err := c.stop(nodes); err != nil {
				return err
			}
		}
		c.note("starting", "brokers", idsOf(nodes))
		for _, n := range nodes {
			c.revive(n)
		}
		for _, n := range c.nodes {
			// Others may have been waiting for these to make a quorum.
			if slices.Contains(nodes, n) || c.statusOf(n) == Starting && !c.network.troubled.Load() {
				awaited[n] = n.life
			}
		}
		if !c.mayHaveQuorum() {
			clear(awaited)
		}
		return nil
	})
	ctx, cancel := c.bounded(ctx, startTimeout)
	defer cancel()
	for n, l := range awaited {
		err = errors.Join(err, c.awaitStart(ctx, n, l))
	}
	return err
}

// revive needs the turn.
func (c *Cluster) revive(n *node) {
	if status := c.statusOf(n); status == Running || status == Starting {
		return
	}
	awaitEnds(n)
	cfg, l := n.broker.Config(), c.newLife(n)
	go c.watch(n, l, func() (*broker.Broker, error) { return broker.Start(l.ctx, cfg, c.brokerOptions(n, l)) })
}

func (c *Cluster) awaitStart(ctx context.Context, n *node, l *life) error {
	select {
	case <-l.settled:
	case <-ctx.Done():
		return refuse(http.StatusGatewayTimeout, "broker %d is still starting, and has not reached a quorum; mend its links, or start more voters", n.id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if n.life == l && n.status == Failed {
		return fmt.Errorf("broker %d cannot start: %w", n.id, n.failure)
	} else if n.life == l && n.status != Running {
		return refuse(http.StatusConflict, "broker %d was %s by another call while it started", n.id, n.status)
	}
	return nil
}

// mayHaveQuorum hopes for the best of voters in other processes.
func (c *Cluster) mayHaveQuorum() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	cluster, down := c.nodes[0].broker.Config().Cluster, 0
	if cluster == nil {
		return true
	}
	for _, n := range c.nodes {
		if _, isVoter := cluster.Voters[n.id]; isVoter && n.status != Running && n.status != Starting {
			down++
		}
	}
	return 2*down < len(cluster.Voters)
}

func (c *Cluster) statusOf(n *node) Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return n.status
}

func idsOf(nodes []*node) (ids []int32) {
	for _, n := range nodes {
		ids = append(ids, n.id)
	}
	return ids
}
