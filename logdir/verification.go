package logdir

import (
	"github.com/ottla/ottla/protocol/batch"
)

// A batch that arrives after its transaction's marker would open a transaction
// that no coordinator ends. So a transaction's first batch waits until the
// coordinator has confirmed that the partition belongs to it (KIP-890). The marker
// may still come between that answer and the append. It removes the verification
// that was begun before the question, and the batch's guard no longer holds.

// A Claim is a producer's word that its open transaction includes the partition.
type Claim struct {
	ProducerID    int64
	ProducerEpoch int16
	Sequence      int32
	// Adds means transaction version 2, where the coordinator adds the partition now.
	Adds bool
}

// A verification stands for the claims since the producer's last transactional
// batch or marker. It keeps the newest epoch, and the lowest sequence of that.
type verification struct {
	Claim
	seenMs int64
}

// A Guard ties an append to the transaction that its claim was made in. The zero
// Guard demands nothing.
type Guard struct {
	required bool
	pending  *verification // nil if the transaction was open in the log already
}

// Pending reports whether the coordinator must confirm the claim before the append.
func (g Guard) Pending() bool { return g.pending != nil }

// holds reports whether a batch may begin a transaction.
func (g Guard) holds(current *verification) bool {
	return !g.required || g.pending != nil && g.pending == current
}

// BeginVerification returns the guard for a transactional batch. It refuses a
// producer that is known to be fenced.
func (l *Log) BeginVerification(claim Claim, nowMs int64) (Guard, error) {
	l.writing.lock()
	defer l.writing.unlock()
	if p := l.producers[claim.ProducerID]; p != nil {
		if err := p.checkEpoch(claim.ProducerID, claim.ProducerEpoch); err != nil || p.inTransaction(claim.ProducerEpoch) {
			return Guard{required: true}, err
		}
	}
	v := l.verifications[claim.ProducerID]
	if v == nil && l.isFullAt(len(l.verifications)) {
		return Guard{required: true}, l.errTooManyProducers()
	} else if v == nil {
		if l.verifications == nil {
			l.verifications = map[int64]*verification{}
		}
		v = &verification{Claim: claim}
		l.verifications[claim.ProducerID] = v
	}
	if claim.ProducerEpoch > v.ProducerEpoch || claim.ProducerEpoch == v.ProducerEpoch && claim.Sequence < v.Sequence {
		v.Claim = claim
	}
	v.seenMs = nowMs
	return Guard{true, v}, nil
}

// outlives reports whether v, which may be nil, is for the transaction after the
// one that m ends. Under version 2 that has the marker's epoch, and the producer
// begins it without waiting for the marker.
func (v *verification) outlives(m batch.Marker) bool {
	return v != nil && v.Adds && v.ProducerEpoch == m.ProducerEpoch && m.TransactionVersion >= epochBumpVersion
}

// checkSequence keeps a batch from overtaking one whose verification failed and
// will be tried again. v may be nil.
func (v *verification) checkSequence(p *producer, b batch.Batch) error {
	switch {
	case v == nil:
		return nil
	case v.Adds && len(p.recent) == 0 && b.BaseSequence() != 0: // each epoch is one transaction, so none was forgotten
		return errOutOfOrder(b, 0)
	case b.BaseSequence() > v.Sequence:
		return errOutOfOrder(b, v.Sequence)
	}
	return nil
}
