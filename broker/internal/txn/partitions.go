package txn

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

// recordHeadroom covers a batch's framing and the fields that ending a
// transaction adds, so that whatever was begun can also be ended.
const recordHeadroom = 256

// add puts partitions into the producer's transaction, which it begins if none is open.
func (s *shard) add(step *coordinator.Step, p Producer, version Version, partitions []Partition) error {
	e, err := s.find(p)
	if err != nil {
		return err
	}
	next := e.Transaction
	if e.State != ongoing {
		next.State, next.StartedMs = ongoing, step.Now.UnixMilli()
	} else if !slices.ContainsFunc(partitions, func(p Partition) bool { return !e.includes(p) }) {
		return nil
	}
	next.Partitions, next.version = Distinct(slices.Concat(e.Partitions, partitions)), version
	if record := next.record(); len(record.Key)+len(record.Value)+recordHeadroom > step.MaxBatchBytes() {
		return protocol.Errorf(kerr.UnknownServerError, "%d partitions are too many for one transaction", len(next.Partitions))
	}
	s.store(step, next)
	return nil
}

// verify returns an error for each of the partitions that is not in the
// producer's open transaction, and nil for the others.
func (s *shard) verify(p Producer, partitions []Partition) ([]error, error) {
	e, err := s.find(p)
	if err != nil {
		return nil, err
	}
	errs := make([]error, len(partitions))
	for i, partition := range partitions {
		if !e.includes(partition) {
			errs[i] = kerr.TransactionAbortable
		}
	}
	return errs, nil
}
