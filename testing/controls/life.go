package controls

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir/vfs"
)

// A node is a broker's machine.
type node struct {
	id     int32
	folder string
	disk   *disk
	stores quorum.Stores // unless they are on the disk

	// The cluster's lock guards the rest. life changes only in a turn, too.
	status  Status
	failure error
	life    *life          // the latest, which may have ended
	broker  *broker.Broker // the latest that ran
}

// A life is a broker from a start to a stop or a crash. A goroutine watches over it.
type life struct {
	host *host
	fuse fuse
	// ctx ends when the life must, and ending is set before that.
	ctx    context.Context
	cancel context.CancelFunc
	ending func(*broker.Broker) error
	// askers are the controls' own requests, which must end before the broker does.
	askers sync.WaitGroup

	settled chan struct{} // closed once it runs, or never will
	ended   chan struct{}
	err     error // of a clean stop
}

// newLife needs the turn.
func (c *Cluster) newLife(n *node) *life {
	l := &life{host: c.network.host(n.id), settled: make(chan struct{}), ended: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	n.life, n.status = l, Starting
	return l
}

func (c *Cluster) brokerOptions(n *node, l *life) broker.Options {
	logger := slog.New(mortalHandler{c.options.Logger.Handler(), l.host})
	if len(c.nodes) > 1 {
		logger = logger.With("node", n.id)
	}
	options := broker.Options{
		Logger: logger, Network: l.host, Hook: c.rules.hook(n.id),
		OpenFS: func() (vfs.FS, error) { return n.disk.mount(&l.fuse) },
		OpenStores: func(dir string, logger *slog.Logger) (stores quorum.Stores, closer io.Closer, err error) {
			if stores, closer = n.stores, io.NopCloser(nil); c.options.OpenStores != nil {
				err = l.fuse.pass(func() error { stores, closer, err = c.options.OpenStores(dir, logger); return err })
			}
			return fusedStores(stores, &l.fuse), closer, err
		},
	}
	if c.options.InMemory {
		options.FS, _ = options.OpenFS() // it is open already
	}
	return options
}

// startTogether gives every node a new life, with the topics of the start. It needs the turn.
func (c *Cluster) startTogether(start func(func(*config.Config) broker.Options) ([]*broker.Broker, error)) error {
	c.forming <- struct{}{}
	defer c.forming.give()
	c.MendLinks()
	for _, n := range c.nodes {
		c.newLife(n)
	}
	brokers, err := start(func(cfg *config.Config) broker.Options {
		n := c.nodes[cfg.NodeID-c.nodes[0].id]
		options := c.brokerOptions(n, n.life)
		options.Topics = c.options.Topics
		return options
	})
	c.mu.Lock()
	c.begun = c.begun || err == nil // before any broker shows as ready, so that a control then waits its turn
	c.mu.Unlock()
	for i, n := range c.nodes {
		l := n.life
		go c.watch(n, l, func() (*broker.Broker, error) {
			if err != nil {
				return nil, err
			}
			return brokers[i], nil
		})
		<-l.settled
	}
	if err != nil {
		return err
	}
	select {
	case c.sweepDue <- struct{}{}: // at the first start too, for a process that was killed before its sweep
	default:
	}
	return nil
}

// watch is a life's goroutine.
func (c *Cluster) watch(n *node, l *life, start func() (*broker.Broker, error)) {
	defer close(l.ended)
	defer l.host.pumps.Wait()
	defer l.host.kill()
	defer l.fuse.blow() // for a request of the console's that outlasts the broker
	b, err := start()
	c.mu.Lock()
	if err == nil {
		n.broker = b
	}
	if n.status == Starting { // and not told to end meanwhile
		if n.status, n.failure = Running, err; err != nil {
			n.status = Failed
		}
	}
	c.mu.Unlock()
	if close(l.settled); err != nil {
		return
	}
	select {
	case err := <-b.Failed():
		if c.end(n, Failed, (*broker.Broker).Halt, err) {
			c.options.Logger.Error("a broker has failed, and stays down until it is started", "broker", n.id, "cause", err)
		}
		<-l.ctx.Done()
	case <-l.ctx.Done():
	}
	l.askers.Wait()
	l.err = l.ending(b)
}

// end tells a node's life how to end, and reports false if it has been told or has ended.
func (c *Cluster) end(n *node, status Status, ending func(*broker.Broker) error, failure error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := n.life
	if l == nil || n.status != Running && n.status != Starting || status == Failed && l.host.dead.Load() {
		return false
	}
	n.status, n.failure, l.ending = status, failure, ending
	l.cancel()
	return true
}

// stop needs the turn. Brokers hand over one at a time, so that a quorum hears each,
// and not at all if none will be left.
func (c *Cluster) stop(nodes []*node) (err error) {
	together := len(nodes) == len(c.nodes) && len(nodes) > 1
	var stopping []*life
	for _, n := range nodes {
		ending := (*broker.Broker).Close
		if together {
			ending = (*broker.Broker).Halt
		}
		if c.end(n, Stopped, ending, nil) {
			stopping = append(stopping, n.life)
		}
		if !together {
			awaitEnds(n)
		}
	}
	awaitEnds(nodes...)
	for _, l := range stopping {
		err = errors.Join(err, l.err)
	}
	return err
}

// crash needs the turn. All go silent before any loses its disk, and lose their
// disks before any sees another gone.
func (c *Cluster) crash(nodes []*node, status Status) {
	for _, step := range []func(*node){
		func(n *node) { n.life.host.dead.Store(true) },
		func(n *node) { n.life.fuse.blow() },
		func(n *node) { c.end(n, status, (*broker.Broker).Abort, nil) },
		func(n *node) { n.life.host.kill() },
	} {
		for _, n := range nodes {
			step(n)
		}
	}
	awaitEnds(nodes...)
}

func awaitEnds(nodes ...*node) {
	for _, n := range nodes {
		if n.life != nil {
			<-n.life.ended
		}
	}
}

// A mortalHandler logs nothing of what a crashed broker meets while it is taken apart.
type mortalHandler struct {
	slog.Handler
	host *host
}

func (h mortalHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.host.dead.Load() && h.Handler.Enabled(ctx, level)
}

func (h mortalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return mortalHandler{h.Handler.WithAttrs(attrs), h.host}
}

func (h mortalHandler) WithGroup(name string) slog.Handler {
	return mortalHandler{h.Handler.WithGroup(name), h.host}
}
