package replica

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Hooks tell coordinators what the set has done. They must not block for long.
type Hooks struct {
	// Leadership reports a partition's new epoch. The leader is nil unless it is this broker.
	Leadership func(topic *metadata.Topic, index int32, leader *Leader)
	// Deleted reports topics that the newest image lacks.
	Deleted func(topics ...protocol.UUID)
}

// A Set is every partition that one broker hosts.
type Set struct {
	nodeID     int32
	life       controller.Life
	dial       func(context.Context, string) (net.Conn, error)
	config     *config.Config
	controller *controller.Controller
	dir        *logdir.Dir
	hooks      Hooks
	logger     *slog.Logger
	codecs     batch.Codecs

	reconfigured Waker // ends the cleaner's pause, which may have become shorter

	buffers sync.Pool // of *[]byte, for fetchers

	// Partitions with an ISR to propose, with an offline log, and with one to copy anew.
	proposing, damaged, discarded *backlog
	// The reconciling goroutine owns these: the fetchers by leader, and the
	// partitions that have a new leader to be given to.
	fetchers map[int32]*fetcher
	toFollow []*Partition
	begun    chan struct{} // closed once fetchers may write

	effective atomic.Pointer[config.Config] // config, under the dynamic settings

	applied atomic.Pointer[applied]
	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu         sync.RWMutex
	partitions map[protocol.PartitionID]*Partition
}

// applied is an image that the set has acted on.
type applied struct {
	image      *metadata.Image
	superseded chan struct{}
}

// Parts are what a set works with.
type Parts struct {
	Config     *config.Config
	Controller *controller.Controller
	Life       controller.Life
	Dir        *logdir.Dir
	Dial       func(ctx context.Context, address string) (net.Conn, error)
	Hooks      Hooks
	Logger     *slog.Logger
}

// Start opens the partitions of the controller's image, which must hold this
// broker's registration for this life, and follows the image from then on.
func Start(parts Parts) (*Set, error) {
	ctx, stop := context.WithCancel(context.Background())
	s := &Set{
		nodeID: parts.Life.ID, life: parts.Life, dial: parts.Dial, config: parts.Config, controller: parts.Controller,
		dir: parts.Dir, hooks: parts.Hooks, logger: parts.Logger,
		buffers:   sync.Pool{New: func() any { return new([]byte) }},
		proposing: newBacklog(), damaged: newBacklog(), discarded: newBacklog(), fetchers: map[int32]*fetcher{},
		reconfigured: NewWaker(),
		begun:        make(chan struct{}), running: ctx, stop: stop, partitions: map[protocol.PartitionID]*Partition{},
	}
	s.applied.Store(&applied{superseded: make(chan struct{})})
	s.effective.Store(s.config)
	s.reconcile()
	s.removeStrays()
	if s.config.Cluster != nil {
		if err := s.dir.BeginWriting(s.life.Epoch); err != nil {
			s.Close()
			return nil, err
		}
		close(s.begun)
		s.workers.Go(func() { s.proposing.drain(ctx, s.sendProposals) })
		s.workers.Go(func() { s.damaged.drain(ctx, s.reportDamage) })
		s.workers.Go(func() { s.watchForLaggards(ctx) })
	}
	s.workers.Go(func() { s.follow(ctx) })
	s.workers.Go(func() { s.enforceRetention(ctx) })
	s.workers.Go(func() { s.compactLogs(ctx) })
	return s, nil
}

// Close stops following the image. The logs belong to the directory.
func (s *Set) Close() {
	s.stop()
	s.workers.Wait()
}

// Life is the registration that the set works under.
func (s *Set) Life() controller.Life { return s.life }

// Image returns the newest metadata that the set has acted on.
func (s *Set) Image() *metadata.Image { return s.applied.Load().image }

// AwaitImage waits until the set has acted on that version of the metadata.
func (s *Set) AwaitImage(ctx context.Context, version uint64) {
	for current := s.applied.Load(); current.image.Version < version; current = s.applied.Load() {
		select {
		case <-current.superseded:
		case <-ctx.Done():
			return
		}
	}
}

// Lead returns a partition of the topic, which may be nil, if this broker leads
// it in the given epoch. NoLeaderEpoch accepts any.
func (s *Set) Lead(topic *metadata.Topic, index int32, epoch protocol.LeaderEpoch) (Leader, error) {
	v, err := s.View(topic, index, epoch)
	if v.partition != nil && !v.IsLeader {
		return Leader{}, errNotLeader
	}
	return Leader{v}, err
}

// View is Lead for any replica.
func (s *Set) View(topic *metadata.Topic, index int32, epoch protocol.LeaderEpoch) (View, error) {
	if !topic.HasPartition(index) {
		return View{}, kerr.UnknownTopicOrPartition
	}
	p := s.partition(protocol.PartitionID{Topic: topic.ID, Index: index})
	if p == nil {
		return View{}, errNotLeader
	}
	return p.view(epoch)
}

// Size returns the bytes of the replica's log.
func (v *View) Size() int64 { return v.partition.log.Size() }

func (s *Set) partition(id protocol.PartitionID) *Partition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.partitions[id]
}

func (s *Set) all() []*Partition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.partitions))
}
