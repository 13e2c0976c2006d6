package txn

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// end decides the producer's transaction, and returns the producer that begins the next.
func (s *shard) end(step *coordinator.Step, p Producer, version Version, commit bool) (Producer, error) {
	if e := s.entries[p.TransactionalID]; e != nil && version == EpochBump && e.wasEndedBy(p) {
		return e.Producer, e.checkOutcome(commit)
	}
	e, err := s.find(p)
	switch {
	case err != nil:
		return Producer{}, err
	case e.State == ongoing:
	case version == Classic: // the epoch cannot tell a retry, so any request may be one
		return e.Producer, e.checkOutcome(commit)
	case commit: // whereas a producer may abort without knowing whether a write of its arrived
		return Producer{}, kerr.InvalidTxnState
	}
	err = s.prepare(step, e.Transaction, version, commit)
	return e.successor(), err
}

// wasEndedBy reports whether p is the producer as it was before the last end raised its epoch.
func (t *Transaction) wasEndedBy(p Producer) bool {
	if t.State != completeCommit && t.State != completeAbort {
		return false
	}
	return p.ID == t.ID && int(p.Epoch)+1 == int(t.Epoch) || p.ID == t.previousID && p.Epoch == lastEpoch && t.Epoch == 0
}

// checkOutcome accepts a repeated request for what has happened.
func (t *Transaction) checkOutcome(commit bool) error {
	if commit && t.State == completeCommit || !commit && t.State == completeAbort {
		return nil
	}
	return kerr.InvalidTxnState
}

// fence aborts an ongoing transaction against its producer's will.
func (s *shard) fence(step *coordinator.Step, e *entry) error {
	next := e.Transaction
	if s.config.Version() >= EpochBump {
		return s.prepare(step, next, EpochBump, false)
	}
	next.Epoch, next.previousEpoch = e.raised(), noEpoch
	return s.prepare(step, next, Classic, false)
}

func (s *shard) prepare(step *coordinator.Step, next Transaction, version Version, commit bool) (err error) {
	if version == EpochBump {
		if next.isExhausted() {
			if next.nextID, err = s.takeProducerID(); err != nil {
				return err
			}
		}
		next.previousEpoch, next.Epoch = next.Epoch, next.raised()
	}
	if next.State != ongoing {
		next.StartedMs = step.Now.UnixMilli()
	}
	next.State, next.version = prepareAbort, version
	if commit {
		next.State = prepareCommit
	}
	s.store(step, next)
	return nil
}

// complete follows the last marker, and lets in the requests that waited for it.
func (s *shard) complete(step *coordinator.Step, e *entry) {
	next := e.Transaction
	next.State, next.Producer, next.nextID, next.Partitions = completeAbort, e.successor(), noProducerID, nil
	if e.State == prepareCommit {
		next.State = completeCommit
	}
	s.store(step, next)
	waiting := e.waiting
	e.waiting = nil
	for _, r := range waiting {
		s.serve(step, r)
	}
}
