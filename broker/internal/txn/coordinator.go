package txn

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// commitTimeout is how long a reply waits for __transaction_state.
const commitTimeout = 5 * time.Second

// Config holds the coordinator's settings. All are needed.
type Config struct {
	MaxTimeout              time.Duration // transaction.max.timeout.ms
	TimeoutCheckInterval    time.Duration // transaction.abort.timed.out.transaction.cleanup.interval.ms
	IDExpiration            time.Duration // transactional.id.expiration.ms
	ExpirationCheckInterval time.Duration // transaction.remove.expired.transaction.cleanup.interval.ms
	MaxIDs                  int           // ottla.max.transactional.ids

	// Version returns the cluster's transaction.version. It must not block.
	Version     func() Version
	ProducerIDs *ProducerIDs
	Logger      *slog.Logger
}

// A Coordinator serves the transactional ids of the partitions that this broker
// leads. For all others, and before __transaction_state exists, it answers NOT_COORDINATOR.
type Coordinator struct {
	config         Config
	runtime        *coordinator.Runtime[*shard]
	partitionCount atomic.Int32 // 0 until this broker first leads a partition

	started chan struct{} // closed once markers is set
	markers *Markers
}

// New returns a coordinator that leads no partition.
func New(config Config) *Coordinator {
	return &Coordinator{config: config, started: make(chan struct{}), runtime: coordinator.New[*shard](coordinator.Config{
		CommitTimeout: commitTimeout,
		Logger:        config.Logger.With("topic", protocol.TransactionStateTopic),
	}, nil)}
}

// Start lets markers go out. It is apart from New because the replica set,
// which they need, reports its first leaderships while it starts.
func (c *Coordinator) Start(markers *Markers) {
	c.markers = markers
	close(c.started)
}

// Close fails the requests that still wait, and waits for the coordinator's goroutines.
func (c *Coordinator) Close() { c.runtime.Close() }

// Lead says that this broker leads a partition of __transaction_state, in a new
// epoch. It replaces any earlier shard of that partition, and does not block.
func (c *Coordinator) Lead(partition, partitionCount int32, leader *replica.Leader) {
	c.partitionCount.Store(partitionCount)
	c.runtime.LeadWith(partition, leader, func() *shard {
		s := newShard(&c.config, effects{
			mark:           func(ctx context.Context, t Transaction) { c.mark(ctx, leader, &t) },
			nextProducerID: c.config.ProducerIDs.Next,
		})
		s.maxIDs = coordinator.Share(c.config.MaxIDs, partitionCount)
		return s
	})
}

// Resign says that this broker no longer leads the partition. It does not block.
func (c *Coordinator) Resign(partition int32) { c.runtime.Resign(partition) }

func (c *Coordinator) mark(ctx context.Context, leader *replica.Leader, t *Transaction) {
	select {
	case <-c.started:
	case <-ctx.Done():
		return
	}
	c.markers.deliver(ctx, batch.Marker{
		ProducerID: t.ID, ProducerEpoch: t.Epoch, Commit: t.State == prepareCommit,
		CoordinatorEpoch: int32(leader.Epoch), TransactionVersion: int16(t.version),
	}, t.Partitions)
	// A refused Complete record would reload the shard, which would send the markers anew, without end.
	retry(ctx, leader.Writable)
}

func (c *Coordinator) partition(transactionalID string) int32 {
	count := c.partitionCount.Load()
	if count == 0 {
		return -1 // which nobody leads
	}
	return coordinator.PartitionFor(transactionalID, count)
}

// serve runs op as a [request], and returns once its outcome is committed.
func serve[T any](ctx context.Context, c *Coordinator, transactionalID string, op func(*shard, *coordinator.Step) (T, error)) (T, error) {
	var none, value T
	if transactionalID == "" {
		return none, kerr.InvalidRequest
	}
	refusal, err := coordinator.Defer(ctx, c.runtime, c.partition(transactionalID), func(s *shard, step *coordinator.Step, reply coordinator.Reply[error]) {
		s.serve(step, request{transactionalID: transactionalID, reply: reply, run: func(step *coordinator.Step) (err error) {
			value, err = op(s, step)
			return err
		}})
	})
	if err != nil {
		return none, err // op may still run, so value is not ours to read
	}
	return value, refusal
}

// InitProducer fences the earlier producers of a transactional id, and returns
// the new one. The id and epoch of p are -1, unless it has had the id before.
func (c *Coordinator) InitProducer(ctx context.Context, p Producer, timeoutMs int32) (Producer, error) {
	if p.TransactionalID != "" && (timeoutMs <= 0 || int64(timeoutMs) > c.config.MaxTimeout.Milliseconds()) {
		return Producer{}, kerr.InvalidTransactionTimeout
	}
	return serve(ctx, c, p.TransactionalID, func(s *shard, step *coordinator.Step) (Producer, error) {
		return s.initProducer(step, p, timeoutMs)
	})
}

// Add puts all of the partitions, which must exist, or none into the producer's transaction.
func (c *Coordinator) Add(ctx context.Context, p Producer, version Version, partitions []Partition) error {
	_, err := serve(ctx, c, p.TransactionalID, func(s *shard, step *coordinator.Step) (struct{}, error) {
		return struct{}{}, s.add(step, p, version, partitions)
	})
	return err
}

// Verify returns nil for each of the partitions that is in the producer's open
// transaction, and an error for each of the others.
func (c *Coordinator) Verify(ctx context.Context, p Producer, partitions []Partition) []error {
	errs, err := serve(ctx, c, p.TransactionalID, func(s *shard, _ *coordinator.Step) ([]error, error) {
		return s.verify(p, partitions)
	})
	if err != nil {
		return ForAll(partitions, err)
	}
	return errs
}

// End returns once the outcome is certain, which is before the markers are
// written. Its result is the producer that begins the next transaction.
func (c *Coordinator) End(ctx context.Context, p Producer, version Version, commit bool) (Producer, error) {
	return serve(ctx, c, p.TransactionalID, func(s *shard, step *coordinator.Step) (Producer, error) {
		return s.end(step, p, version, commit)
	})
}
