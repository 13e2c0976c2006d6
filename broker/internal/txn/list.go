package txn

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// Describe returns the state of a transactional id, even while its transaction is ending.
func (c *Coordinator) Describe(ctx context.Context, transactionalID string) (Transaction, error) {
	if transactionalID == "" {
		return Transaction{}, kerr.InvalidRequest
	}
	var found Transaction
	err := coordinator.Do(ctx, c.runtime, c.partition(transactionalID), func(s *shard, _ *coordinator.Step) error {
		e := s.entries[transactionalID]
		if e == nil {
			return kerr.TransactionalIDNotFound
		}
		found = e.Transaction
		return nil
	})
	return found, err
}

// A Filter narrows a listing. An empty set or pattern admits all.
type Filter struct {
	States       map[string]bool // by name
	ProducerIDs  map[int64]bool
	LongerThanMs int64          // since the start of the last transaction; negative admits all
	Pattern      *regexp.Regexp // its longest match must be the whole transactional id
}

// IsState reports whether Kafka has a state of exactly that name.
func IsState(name string) bool {
	state, err := kmsg.ParseTransactionState(name)
	return err == nil && state.String() == name
}

func (f *Filter) admits(t *Transaction, nowMs int64) bool {
	return (len(f.States) == 0 || f.States[t.State.String()]) &&
		(len(f.ProducerIDs) == 0 || f.ProducerIDs[t.ID]) &&
		(f.LongerThanMs < 0 || nowMs-t.StartedMs > f.LongerThanMs)
}

// List returns the transactional ids that this broker coordinates, in order.
func (c *Coordinator) List(ctx context.Context, filter Filter) ([]Transaction, error) {
	var all []Transaction
	for _, partition := range c.runtime.Partitions() {
		var found []Transaction
		err := coordinator.Do(ctx, c.runtime, partition, func(s *shard, step *coordinator.Step) error {
			for _, e := range s.entries {
				if filter.admits(&e.Transaction, step.Now.UnixMilli()) {
					found = append(found, e.Transaction)
				}
			}
			return nil
		})
		if err == nil {
			all = append(all, found...)
		} else if !errors.Is(err, kerr.NotCoordinator) { // else another broker lists them now
			return nil, err
		}
	}
	if pattern := filter.Pattern; pattern != nil { // outside the shards' turns, as it may be slow
		all = slices.DeleteFunc(all, func(t Transaction) bool { return pattern.FindString(t.TransactionalID) != t.TransactionalID })
	}
	slices.SortFunc(all, func(a, b Transaction) int { return strings.Compare(a.TransactionalID, b.TransactionalID) })
	return all, nil
}
