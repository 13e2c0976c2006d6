package coordinator

import (
	"context"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A Log is one partition of an internal topic, as its leader sees it during
// one leader epoch.
type Log interface {
	// Replay calls visit for each batch from the log's start to its end. The
	// batch is valid only during the call.
	Replay(ctx context.Context, visit func(batch.Batch) error) error

	// Append writes one batch under the leader epoch this Log was made for,
	// without waiting for the disk, and returns the offset after it. Errors
	// carry Kafka's codes, such as NOT_LEADER_OR_FOLLOWER, KAFKA_STORAGE_ERROR,
	// MESSAGE_TOO_LARGE and NOT_ENOUGH_REPLICAS.
	Append(b batch.Batch) (end protocol.Offset, err error)

	// MaxBatchBytes is the largest batch that the topic takes now.
	MaxBatchBytes() int

	// AwaitCommit waits until the high watermark reaches end. It may be called
	// at the same time as Append.
	AwaitCommit(ctx context.Context, end protocol.Offset) error
}
