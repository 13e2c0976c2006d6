package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/testing/reference"
)

const clusterSize = 3

// A cluster is three processes, each both broker and controller, with ids from 1.
type cluster interface {
	Addresses() []string
	Spawned() time.Time
	Kill(id int32)
	Stop(id int32) error
	Restart(ctx context.Context, id int32) error
	Close() error
}

type ottlaCluster struct {
	config    *Config
	dir       string
	flags     []string
	addresses []string
	nodes     [clusterSize]*server
	spawned   time.Time
}

func (c *Config) startOttlaCluster(ctx context.Context, flags ...string) (cluster, error) {
	addresses, err := reference.FreeAddresses(ctx, clusterSize)
	if err != nil {
		return nil, err
	}
	var voters []string
	for i, address := range addresses {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, address))
	}
	o := &ottlaCluster{config: c, addresses: addresses, flags: append(flags, "--override", "controller.quorum.voters="+strings.Join(voters, ","))}
	if o.dir, err = os.MkdirTemp(c.Dir, "ottla-bench-"); err != nil {
		return nil, err
	}
	o.spawned = time.Now()
	var starts errgroup.Group
	for i := range int32(clusterSize) {
		starts.Go(func() error { return o.Restart(ctx, i+1) })
	}
	if err := starts.Wait(); err != nil {
		_ = o.Close()
		return nil, err
	}
	return o, nil
}

func (o *ottlaCluster) Addresses() []string { return o.addresses }
func (o *ottlaCluster) Spawned() time.Time  { return o.spawned }
func (o *ottlaCluster) Kill(id int32)       { o.nodes[id-1].kill() }

func (o *ottlaCluster) Stop(id int32) error {
	command := o.nodes[id-1].command
	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return command.Wait()
}

func (o *ottlaCluster) Restart(ctx context.Context, id int32) (err error) {
	command := append([]string{o.config.Ottla, "serve", "--listen", o.addresses[id-1], "--override", fmt.Sprint("node.id=", id)}, o.flags...)
	o.nodes[id-1], err = o.config.startIn(ctx, append(command, "--data-dir"), fmt.Sprintf("%s/%d", o.dir, id))
	return err
}

func (o *ottlaCluster) Close() error {
	for _, node := range o.nodes {
		if node != nil {
			node.kill()
		}
	}
	return os.RemoveAll(o.dir)
}
