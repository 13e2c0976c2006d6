package txn

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// initProducer gives the transactional id a new epoch, which fences all earlier
// ones. A producer that names its id and epoch only wants to go on after an
// error, and must not fence its successor (KIP-360).
func (s *shard) initProducer(step *coordinator.Step, p Producer, timeoutMs int32) (Producer, error) {
	next := Transaction{
		Producer: Producer{TransactionalID: p.TransactionalID},
		State:    empty, TimeoutMs: timeoutMs, StartedMs: -1, previousEpoch: noEpoch, nextID: noProducerID,
	}
	e, resumes := s.entries[p.TransactionalID], p.ID != noProducerID
	var err error
	switch {
	case e == nil && s.maxIDs > 0 && len(s.entries) >= s.maxIDs:
		err = kerr.PolicyViolation
	case e == nil:
		next.ID, err = s.takeProducerID()
	case resumes && p.ID != e.ID && (p.ID != e.previousID || p.Epoch < lastEpoch):
		err = kerr.ProducerFenced
	case e.State == ongoing && resumes && p != e.Producer:
		err = kerr.ProducerFenced // as Kafka says too, once it has aborted the successor's transaction
	case e.State == ongoing:
		if err = s.fence(step, e); err == nil {
			err = kerr.ConcurrentTransactions
		}
	case !resumes || p.Epoch == e.Epoch:
		next.version, next.previousEpoch = e.version, p.Epoch
		if e.isExhausted() {
			next.ID, err = s.takeProducerID()
		} else {
			next.ID, next.Epoch = e.ID, e.raised()
		}
	case p.Epoch == e.previousEpoch: // the reply was lost
		next.version, next.Producer, next.previousEpoch = e.version, e.Producer, e.previousEpoch
	default:
		err = kerr.ProducerFenced
	}
	if err != nil {
		return Producer{}, err
	}
	s.store(step, next)
	return next.Producer, nil
}
