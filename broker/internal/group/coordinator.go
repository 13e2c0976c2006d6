package group

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// Config holds the coordinator's settings.
type Config struct {
	MinSessionTimeout             time.Duration // group.min.session.timeout.ms
	MaxSessionTimeout             time.Duration // group.max.session.timeout.ms
	InitialRebalanceDelay         time.Duration // group.initial.rebalance.delay.ms
	OffsetsRetention              time.Duration // offsets.retention.minutes
	OffsetsRetentionCheckInterval time.Duration // offsets.retention.check.interval.ms; positive
	CommitTimeout                 time.Duration // offsets.commit.timeout.ms
	MaxSize                       int           // group.max.size
	MaxGroups                     int           // ottla.max.groups
	OffsetMetadataMaxBytes        int           // offset.metadata.max.bytes

	ConsumerMaxSize int      // group.consumer.max.size
	ShareMaxSize    int      // group.share.max.size
	Assignors       []string // group.consumer.assignors, the default first
	// The directions that group.consumer.migration.policy allows a group with members.
	AllowsUpgrade, AllowsDowngrade bool

	Shares           ShareStore
	ShareCallTimeout time.Duration

	// These must not block, and are called concurrently.
	Image    func() *metadata.Image
	Settings func(groupID string) config.Group

	Diagnoses *diagnose.Board
	Logger    *slog.Logger
}

// A Coordinator serves the groups of the partitions that this broker leads.
// For all other groups, and before __consumer_offsets exists, it answers
// NOT_COORDINATOR.
type Coordinator struct {
	config         Config
	runtime        *coordinator.Runtime[*shard]
	partitionCount atomic.Int32 // 0 until this broker first leads a partition
}

// New returns a coordinator that leads no partition.
func New(config Config) *Coordinator {
	c := &Coordinator{config: config}
	c.runtime = coordinator.New(coordinator.Config{
		CommitTimeout: config.CommitTimeout,
		Logger:        config.Logger.With("topic", protocol.ConsumerOffsetsTopic),
	}, func() *shard {
		s := newShard(&c.config, uuid.NewString)
		s.maxGroups = coordinator.Share(config.MaxGroups, c.partitionCount.Load())
		return s
	})
	return c
}

// Close fails the requests that still wait, and waits for the coordinator's goroutines.
func (c *Coordinator) Close() { c.runtime.Close() }

// Lead says that this broker leads a partition of __consumer_offsets, in a new
// epoch. It replaces any earlier shard of that partition, and does not block.
func (c *Coordinator) Lead(partition, partitionCount int32, log Log) {
	c.partitionCount.Store(partitionCount)
	c.runtime.Lead(partition, log)
}

// Resign says that this broker no longer leads the partition. It does not block.
func (c *Coordinator) Resign(partition int32) { c.runtime.Resign(partition) }

// TopicsDeleted removes what groups keep for these topics. It appends to
// the logs, but waits for no commit or load. A call that is lost in a crash
// does no harm: such offsets never count for a new topic of the same name, and
// the next retention check removes them.
func (c *Coordinator) TopicsDeleted(ids ...protocol.UUID) {
	if len(ids) == 0 {
		return
	}
	deleted := make(map[protocol.UUID]bool, len(ids))
	for _, id := range ids {
		deleted[id] = true
	}
	c.runtime.Broadcast(func(s *shard, step *coordinator.Step) { s.topicsDeleted(step, deleted) })
}

// PartitionFor returns the partition of __consumer_offsets that holds a group.
func PartitionFor(groupID string, partitionCount int32) int32 {
	return coordinator.PartitionFor(groupID, partitionCount)
}

func (c *Coordinator) partition(groupID string) int32 {
	count := c.partitionCount.Load()
	if count == 0 {
		return -1 // which nobody leads
	}
	return PartitionFor(groupID, count)
}

// A Result is the outcome for one group of a request that names several.
type Result[T any] struct {
	Value T
	Err   error
}

// do runs op on the shard of a group.
func do[T any](ctx context.Context, c *Coordinator, groupID string, op func(*shard, *coordinator.Step) (T, error)) (T, error) {
	var none, value T
	err := coordinator.Do(ctx, c.runtime, c.partition(groupID), func(s *shard, step *coordinator.Step) (err error) {
		value, err = op(s, step)
		return err
	})
	if err != nil {
		return none, err
	}
	return value, nil
}

// doEach runs op for each index of groupIDs, on that group's shard. Shards work
// side by side and take one step each, so the whole waits for one commit.
func doEach[T any](ctx context.Context, c *Coordinator, groupIDs []string, op func(s *shard, step *coordinator.Step, i int) (T, error)) []Result[T] {
	byPartition := make(map[int32][]int)
	for i, id := range groupIDs {
		partition := c.partition(id)
		byPartition[partition] = append(byPartition[partition], i)
	}
	results := make([]Result[T], len(groupIDs))
	var shards sync.WaitGroup
	for partition, indexes := range byPartition {
		shards.Go(func() {
			err := coordinator.Do(ctx, c.runtime, partition, func(s *shard, step *coordinator.Step) error {
				for _, i := range indexes {
					results[i].Value, results[i].Err = op(s, step, i)
				}
				return nil
			})
			if err != nil {
				for _, i := range indexes {
					results[i] = Result[T]{Err: err}
				}
			}
		})
	}
	shards.Wait()
	return results
}

// requireGroupID guards the requests that need a group with members. The empty
// id may still hold offsets, as old clients without a group id commit under it.
func requireGroupID(id string) error {
	if id == "" {
		return kerr.InvalidGroupID
	}
	return nil
}
