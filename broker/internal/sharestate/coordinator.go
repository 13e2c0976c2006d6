package sharestate

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Config holds the coordinator's settings. All are needed.
type Config struct {
	SnapshotUpdates int           // share.coordinator.snapshot.update.records.per.snapshot
	WriteTimeout    time.Duration // share.coordinator.write.timeout.ms

	// Image returns the controller's newest metadata. It must not block.
	Image  func() *metadata.Image
	Logger *slog.Logger
}

// A Coordinator serves the keys of the partitions that this broker leads. For
// all others, and before __share_group_state exists, it answers NOT_COORDINATOR.
type Coordinator struct {
	config         Config
	runtime        *coordinator.Runtime[*shard]
	partitionCount atomic.Int32 // 0 until this broker first leads a partition

	started  chan struct{} // closed once replicas is set
	replicas *replica.Set
}

// NewCoordinator returns a coordinator that leads no partition.
func NewCoordinator(config Config) *Coordinator {
	return &Coordinator{config: config, started: make(chan struct{}), runtime: coordinator.New[*shard](coordinator.Config{
		CommitTimeout: config.WriteTimeout,
		Logger:        config.Logger.With("topic", protocol.ShareGroupStateTopic),
	}, nil)}
}

// Start must come before [Coordinator.Serve]. It is apart from NewCoordinator
// because the replica set reports its first leaderships while it starts.
func (c *Coordinator) Start(replicas *replica.Set) {
	c.replicas = replicas
	close(c.started)
}

func (c *Coordinator) awaitStart(ctx context.Context) bool {
	select {
	case <-c.started:
		return true
	case <-ctx.Done():
		return false
	}
}

// Close fails the requests that still wait, and waits for the coordinator's goroutines.
func (c *Coordinator) Close() { c.runtime.Close() }

// Lead says that this broker leads a partition of __share_group_state, in a new
// epoch. It replaces any earlier shard of that partition, and does not block.
func (c *Coordinator) Lead(topic *metadata.Topic, partition int32, leader *replica.Leader) {
	c.partitionCount.Store(int32(len(topic.Partitions)))
	log := &measuredLog{Log: leader}
	around := surroundings{
		snapshotUpdates: c.config.SnapshotUpdates,
		exists:          func(key Key) bool { return c.replicas.Image().TopicByID(key.TopicID).HasPartition(key.Partition) },
		deleted:         func(id protocol.UUID) bool { return c.config.Image().TopicByID(id) == nil },
		logEnd:          func() protocol.Offset { return protocol.Offset(log.end.Load()) },
		deleteBefore: func(ctx context.Context, offset protocol.Offset) {
			if c.awaitStart(ctx) {
				c.deleteBefore(topic, partition, leader.Epoch, offset)
			}
		},
	}
	c.runtime.LeadWith(partition, log, func() *shard { return newShard(around) })
}

// deleteBefore leaves what it cannot delete to the next pruning.
func (c *Coordinator) deleteBefore(topic *metadata.Topic, partition int32, epoch protocol.LeaderEpoch, offset protocol.Offset) {
	leader, err := c.replicas.Lead(topic, partition, epoch) // with the high watermark as it is now
	if err != nil {
		return
	}
	if _, err := leader.DeleteRecords(offset); err != nil && !errors.Is(err, kerr.NotLeaderForPartition) {
		c.config.Logger.Warn("cannot prune share groups' state", "topic", topic.Name, "partition", partition, "error", err)
	}
}

// Resign says that this broker no longer leads the partition. It does not block.
func (c *Coordinator) Resign(partition int32) { c.runtime.Resign(partition) }

// TopicsDeleted removes every group's state of those topics. It waits for no commit.
func (c *Coordinator) TopicsDeleted(topics ...protocol.UUID) {
	c.runtime.Broadcast(func(s *shard, step *coordinator.Step) { s.removeTopics(step, topics) })
}

// Serve answers requests of one of the five APIs, in their order, once the answers are committed.
func (c *Coordinator) Serve(ctx context.Context, api kmsg.Key, requests []Request) []Result {
	count := c.partitionCount.Load()
	if count == 0 {
		return Failed(len(requests), kerr.NotCoordinator)
	}
	partitionOf := func(req *Request) int32 { return coordinator.PartitionFor(req.String(), count) }
	return scatter(requests, partitionOf, func(partition int32, requests []Request) []Result {
		results := make([]Result, len(requests))
		err := coordinator.Do(ctx, c.runtime, partition, func(s *shard, step *coordinator.Step) error {
			for i := range requests {
				results[i] = s.serve(step, api, &requests[i])
			}
			s.flush(step)
			return nil
		})
		if err != nil {
			return Failed(len(requests), err)
		}
		return results
	})
}

// scatter serves the requests of each place together, and all places at once.
func scatter[Place comparable](requests []Request, placeOf func(*Request) Place, serve func(Place, []Request) []Result) []Result {
	if len(requests) == 1 {
		return serve(placeOf(&requests[0]), requests)
	}
	places := map[Place][]int{}
	for i := range requests {
		place := placeOf(&requests[i])
		places[place] = append(places[place], i)
	}
	results := make([]Result, len(requests))
	var serving sync.WaitGroup
	for place, indexes := range places {
		serving.Go(func() {
			for i, result := range serve(place, pick(requests, indexes)) {
				results[indexes[i]] = result
			}
		})
	}
	serving.Wait()
	return results
}

func pick(requests []Request, indexes []int) []Request {
	return convert(indexes, func(i int) Request { return requests[i] })
}

// A measuredLog knows where it ends.
type measuredLog struct {
	coordinator.Log
	end atomic.Int64
}

func (l *measuredLog) Replay(ctx context.Context, visit func(batch.Batch) error) error {
	return l.Log.Replay(ctx, func(b batch.Batch) error {
		l.end.Store(int64(b.NextOffset()))
		return visit(b)
	})
}

func (l *measuredLog) Append(b batch.Batch) (protocol.Offset, error) {
	end, err := l.Log.Append(b)
	if err == nil {
		l.end.Store(int64(end))
	}
	return end, err
}
