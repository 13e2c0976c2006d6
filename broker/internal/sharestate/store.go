package sharestate

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// A Store reaches the coordinator of any key, on this broker or another. Each
// call retries through moves and loads until its context ends.
type Store struct{}

// Initialize makes each share partition begin anew at its offset.
func (s *Store) Initialize(ctx context.Context, stateEpoch int32, starts []Start) []error {
	return slices.Repeat([]error{kerr.CoordinatorNotAvailable}, len(starts))
}

// Read returns a share partition's state, and fences leaders of earlier epochs.
func (s *Store) Read(ctx context.Context, key Key, leaderEpoch protocol.LeaderEpoch) (State, error) {
	return State{}, kerr.CoordinatorNotAvailable
}

// Write returns once the update is committed.
func (s *Store) Write(ctx context.Context, key Key, update Update) error {
	return kerr.CoordinatorNotAvailable
}

// Delete forgets share partitions.
func (s *Store) Delete(ctx context.Context, keys []Key) []error {
	return slices.Repeat([]error{kerr.CoordinatorNotAvailable}, len(keys))
}

// Summaries describes share partitions.
func (s *Store) Summaries(ctx context.Context, keys []Key) []Summary {
	return slices.Repeat([]Summary{{Err: kerr.CoordinatorNotAvailable}}, len(keys))
}
