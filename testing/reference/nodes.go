package reference

import (
	"context"
	"syscall"
	"time"
)

// Spawned is when the nodes' processes were first started.
func (c *Cluster) Spawned() time.Time { return c.spawned }

// Kill ends a node at once, as kill -9 does.
func (c *Cluster) Kill(id int32) {
	n := c.nodes[id-1]
	_ = n.command.Process.Kill()
	<-n.exited
}

// Stop ends a node by controlled shutdown.
func (c *Cluster) Stop(id int32) error {
	n := c.nodes[id-1]
	if err := n.command.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-n.exited
	return nil
}

// Restart starts a node that has ended, and returns once it serves clients.
func (c *Cluster) Restart(ctx context.Context, id int32) error {
	n := c.nodes[id-1]
	if err := c.spawn(ctx, n); err != nil {
		return err
	}
	return n.awaitBrokers(ctx, len(c.nodes))
}

// ProcessIDs returns each node's, as last started.
func (c *Cluster) ProcessIDs() (ids []int) {
	for _, n := range c.nodes {
		ids = append(ids, n.command.Process.Pid)
	}
	return ids
}
