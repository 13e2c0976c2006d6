package txn

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
)

// ProducerIDs is what is left of the block that the controller last gave out.
type ProducerIDs struct {
	allocate  func(context.Context) (first int64, count int32, err error)
	lock      chan struct{} // held while the controller is asked
	next, end int64
}

// NewProducerIDs returns a source that takes its blocks from allocate.
func NewProducerIDs(allocate func(context.Context) (first int64, count int32, err error)) *ProducerIDs {
	return &ProducerIDs{allocate: allocate, lock: make(chan struct{}, 1)}
}

// Reserve takes a block unless ids are left, so that new producers can start later without a quorum.
func (ids *ProducerIDs) Reserve(ctx context.Context) error {
	_, err := ids.take(ctx, 0)
	return err
}

// Next returns an id that no broker has given out.
func (ids *ProducerIDs) Next(ctx context.Context) (int64, error) { return ids.take(ctx, 1) }

func (ids *ProducerIDs) take(ctx context.Context, n int64) (int64, error) {
	unavailable := kerr.CoordinatorLoadInProgress // the one error that every client retries here
	select {
	case ids.lock <- struct{}{}:
		defer func() { <-ids.lock }()
	case <-ctx.Done():
		return 0, unavailable
	}
	if ids.next == ids.end {
		first, count, err := ids.allocate(ctx)
		if err != nil {
			return 0, unavailable
		}
		ids.next, ids.end = first, first+int64(count)
	}
	ids.next += n
	return ids.next - n, nil
}
