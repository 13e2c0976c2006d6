package controls

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
)

// memoryLatency moves a bubble's clock on, even for a client that never pauses.
const memoryLatency = 100 * time.Microsecond

// Options say what a cluster is made of.
type Options struct {
	Config *config.Config
	// Brokers is how many, as for broker.StartCluster.
	Brokers int
	// Topics are created at the start, and after each reset.
	Topics []broker.Topic
	Logger *slog.Logger
	// OpenStores opens a broker's Raft stores. Without it, they are in memory.
	OpenStores func(dir string, logger *slog.Logger) (quorum.Stores, io.Closer, error)
	// PretendToSync is for data that need outlast only CutPower, and no real power cut.
	PretendToSync bool
	// InMemory has the network and the disks in memory.
	InMemory bool
}

// A Cluster is the brokers of one process.
type Cluster struct {
	options Options
	network *network
	rules   rules
	top     *disk // the data directory, which is also a sole broker's
	nodes   []*node
	// turn is held to start or end a life, and moving to move a leader. forming is
	// held within a turn, while the brokers need all their links to form a cluster.
	turn, moving, forming token
	// sweepDue wakes the sweeper, and is closed to end it.
	sweepDue chan struct{}
	sweeper  sync.WaitGroup
	// open ends with Close.
	open  context.Context
	close context.CancelFunc

	mu sync.Mutex // guards the nodes
	// begun means that the brokers have all run, and so have their addresses for whoever has the turn.
	begun bool
}

// New returns a cluster whose brokers Begin starts. It must be closed once, in any case.
func New(options Options) *Cluster {
	c := &Cluster{options: options, turn: make(token, 1), moving: make(token, 1), forming: make(token, 1)}
	c.open, c.close = context.WithCancel(context.Background())
	if options.InMemory {
		c.network = newNetwork(memnet.New(memoryLatency).Loopback(), nil)
	} else {
		c.network = newNetwork(broker.OSNetwork{}, &ports{held: map[string]placeholder{}})
	}
	c.top = c.newDisk(".")
	for i := range options.Brokers {
		n := &node{id: options.Config.NodeID + int32(i), folder: ".", disk: c.top, stores: quorum.MemoryStores(), status: Starting}
		if options.Brokers > 1 {
			n.folder = config.MemberFolder(n.id)
			n.disk = c.newDisk(n.folder)
		}
		c.nodes = append(c.nodes, n)
	}
	c.sweepDue = make(chan struct{}, 1)
	c.sweeper.Go(c.sweep)
	return c
}

func (c *Cluster) newDisk(folder string) *disk {
	d := &disk{path: filepath.Join(c.options.Config.DataDir, folder), pretend: c.options.PretendToSync || c.options.InMemory}
	if c.options.InMemory {
		d.fs = faultfs.New().Mount()
	}
	return d
}

// Begin starts the brokers for the first time, and returns once all serve clients.
func (c *Cluster) Begin(ctx context.Context) (brokers []*broker.Broker, err error) {
	c.turn <- struct{}{}
	defer c.turn.give()
	err = c.startTogether(func(optionsOf func(*config.Config) broker.Options) ([]*broker.Broker, error) {
		brokers, err = broker.StartCluster(ctx, c.options.Config, len(c.nodes), optionsOf)
		return brokers, err
	})
	return brokers, err
}

// Close stops the brokers cleanly, and ends every wait.
func (c *Cluster) Close() error {
	c.close()
	c.turn <- struct{}{}
	defer c.turn.give()
	c.ClearRules()
	err := c.stop(c.nodes)
	c.network.ports.release()
	close(c.sweepDue)
	c.sweeper.Wait()
	for _, n := range c.nodes {
		if n.disk != c.top {
			err = errors.Join(err, n.disk.close())
		}
	}
	return errors.Join(err, c.top.close())
}

// Network is the one that clients reach the brokers on.
func (c *Cluster) Network() broker.Network { return c.network.base }

// Brokers returns those that run now.
func (c *Cluster) Brokers() (running []*broker.Broker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		if n.status == Running {
			running = append(running, n.broker)
		}
	}
	return running
}

// State returns the brokers in the order of their ids, and the faults in force.
func (c *Cluster) State() State {
	state := State{Links: c.network.links(), Rules: c.Rules(), Fsync: c.options.Config.Fsync}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		b := Broker{ID: n.id, Status: n.status, Controller: n.status == Running && n.broker.IsController()}
		if n.broker != nil && len(n.broker.Addresses()) > 0 {
			b.Address = n.broker.Addresses()[0].Advertised
		}
		if n.status == Failed {
			b.Error = n.failure.Error()
		}
		state.Brokers = append(state.Brokers, b)
	}
	return state
}

// find returns each node once, and all of them for no ids.
func (c *Cluster) find(ids []int32) ([]*node, error) {
	first, last := c.nodes[0].id, c.nodes[len(c.nodes)-1].id
	for _, id := range ids {
		if first == last && id != first {
			return nil, refuse(http.StatusNotFound, "there is no broker %d here, only %d", id, first)
		} else if id < first || id > last {
			return nil, refuse(http.StatusNotFound, "there is no broker %d here, only %d to %d", id, first, last)
		}
	}
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return len(ids) > 0 && !slices.Contains(ids, n.id) }), nil
}

// checkWhole refuses what a process can do only if it has the whole cluster.
func (c *Cluster) checkWhole(cannot string) error {
	cluster := c.options.Config.Cluster
	if len(c.nodes) > 1 || cluster == nil {
		return nil
	}
	whole := cluster.IsBroker && cluster.IsController && len(cluster.Voters) == 1
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := c.nodes[0]; n.broker != nil {
		for other := range n.broker.Image().Brokers() {
			whole = whole && other.ID == n.id
		}
	}
	if whole {
		return nil
	}
	return refuse(http.StatusConflict, "this node is part of a cluster of separate processes, and cannot %s; run the cluster in one process, with --brokers", cannot)
}

// inTurn does something to the nodes with those ids, while no other life starts or ends.
func (c *Cluster) inTurn(ctx context.Context, ids []int32, do func([]*node) error) error {
	nodes, err := c.find(ids)
	if err != nil {
		return err
	}
	c.mu.Lock()
	begun := c.begun
	c.mu.Unlock()
	if !begun {
		return refuse(http.StatusConflict, "the brokers are still starting; wait for /readyz")
	}
	if err := c.turn.take(ctx); err != nil {
		return err
	}
	defer c.turn.give()
	if c.open.Err() != nil {
		return errClosed
	}
	return do(nodes)
}

var errClosed = refuse(http.StatusConflict, "the cluster is shutting down")

// bounded returns a context that also ends with the cluster.
func (c *Cluster) bounded(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(c.open, cancel)
	return ctx, func() { stop(); cancel() }
}

// note puts a fault in the log, beside what comes of it.
func (c *Cluster) note(what string, args ...any) {
	c.options.Logger.Info("test control: "+what, args...)
}

// A token is a lock that may be held across a wait.
type token chan struct{}

func (t token) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return refuse(http.StatusGatewayTimeout, "an earlier call is still at work")
	}
}

func (t token) give() { <-t }
