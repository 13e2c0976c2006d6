package replica

import (
	"context"
	"log/slog"
	"maps"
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
	config     *config.Config
	controller *controller.Controller
	dir        *logdir.Dir
	hooks      Hooks
	logger     *slog.Logger
	codecs     batch.Codecs

	applied atomic.Pointer[applied]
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

// Start opens the partitions of the controller's image, which must hold this
// broker's current registration, and follows the image from then on.
func Start(cfg *config.Config, ctrl *controller.Controller, dir *logdir.Dir, hooks Hooks, logger *slog.Logger) *Set {
	ctx, stop := context.WithCancel(context.Background())
	s := &Set{
		nodeID: cfg.NodeID, config: cfg, controller: ctrl, dir: dir, hooks: hooks, logger: logger,
		stop: stop, partitions: map[protocol.PartitionID]*Partition{},
	}
	s.applied.Store(&applied{superseded: make(chan struct{})})
	s.reconcile()
	s.removeStrays()
	s.workers.Go(func() { s.follow(ctx) })
	s.workers.Go(func() { s.enforceRetention(ctx) })
	return s
}

// Close stops following the image. The logs belong to the directory.
func (s *Set) Close() {
	s.stop()
	s.workers.Wait()
}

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
	if !topic.HasPartition(index) {
		return Leader{}, kerr.UnknownTopicOrPartition
	}
	p := s.partition(protocol.PartitionID{Topic: topic.ID, Index: index})
	if p == nil {
		return Leader{}, errNotLeader
	}
	return p.Lead(epoch)
}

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
