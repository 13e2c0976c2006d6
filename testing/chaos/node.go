package chaos

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
)

// A node is a simulated machine. Only the schedule's goroutine uses it.
type node struct {
	id     int32
	config *config.Config
	disk   *faultfs.Disk
	stores quorum.Stores
	life   *life // nil while it is down
	paused bool
	isFull bool
}

// A life is a node's broker from a start to a stop or a crash.
type life struct {
	host           *memnet.Host
	end            context.CancelCauseFunc
	ended          chan struct{}
	level          slog.LevelVar
	ready, crashed atomic.Bool
	// metFullDisk excuses a failure, after which the broker is started again.
	metFullDisk atomic.Bool
}

var errCleanStop = errors.New("a clean stop")

func (s *simulation) start(n *node) {
	ctx, end := context.WithCancelCause(context.Background())
	l := &life{host: s.network.Host(ipOf(n.id)), end: end, ended: make(chan struct{})}
	l.metFullDisk.Store(n.isFull)
	// Disks that differ leave followers ahead of their leader's disk, or behind it.
	slowest := pick(s.random, 2, 10, 40) * int(time.Millisecond)
	sync := func() {
		select {
		case s.syncBegins <- n:
		default:
		}
		time.Sleep(time.Duration(rand.N(slowest)))
		l.host.AwaitResume()
	}
	n.disk.SetHook(func(step faultfs.Step) error {
		if step.Op == "sync" {
			sync()
		}
		return nil
	})
	stores := n.stores
	stores.Log = slowLog{stores.Log, sync}
	options := broker.Options{
		Logger: slog.New(slog.NewTextHandler(s.history, &slog.HandlerOptions{Level: &l.level})).With("node", n.id),
		FS:     n.disk.Mount(), Network: l.host,
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) { return stores, io.NopCloser(nil), nil },
	}
	n.life = l
	s.lives.Go(func() {
		defer close(l.ended)
		for err := l.serve(ctx, n.config, options); ctx.Err() == nil && !l.crashed.Load(); err = l.serve(ctx, n.config, options) {
			if s.history.note("node %d exits: %v", n.id, err); !l.metFullDisk.Load() {
				s.history.complain("node %d gave up: %v", n.id, err)
				return
			}
			if !quorum.Sleep(ctx, time.Second) {
				return
			}
		}
	})
}

func (l *life) serve(ctx context.Context, cfg *config.Config, options broker.Options) error {
	b, err := broker.Start(ctx, cfg, options)
	if err != nil {
		return err
	}
	l.ready.Store(true)
	defer l.ready.Store(false)
	select {
	case err = <-b.Failed():
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), errCleanStop) {
		return b.Close()
	}
	return errors.Join(err, b.Halt())
}

// stop is a controlled shutdown.
func (s *simulation) stop(n *node) {
	n.life.end(errCleanStop)
	<-n.life.ended
	n.life.host.Kill()
	n.life = nil
}

// crash cuts a node's broker off from the world in one instant, and leaves it to
// wind down unheard.
func (s *simulation) crash(n *node) {
	const silent = slog.LevelError + 1
	synctest.Wait() // the stores are at rest until this goroutine wakes another
	stores, err := copyStores(n.stores)
	if err != nil {
		s.history.complain("cannot copy the Raft stores: %v", err)
	}
	l := n.life
	n.stores, n.life = stores, nil
	l.level.Set(silent)
	l.crashed.Store(true)
	n.disk.Kill() // wakes nobody
	l.host.Kill()
	l.end(nil)
}
