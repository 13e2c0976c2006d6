package logdir

import (
	"cmp"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// undecided is what holds the last stable offset back (KIP-98): the transactions
// that are open, and those whose marker a change of leader could still take away.
type undecided struct {
	open []protocol.Offset // the first offsets of open transactions, rising
	// ended has the transactions that were the oldest open one when their marker
	// came. No other marker can move the last stable offset. Both fields rise.
	ended []endedTransaction
}

type endedTransaction struct{ first, marker protocol.Offset }

// end notes a transaction's marker, and returns the offset below which none is open any more.
func (u *undecided) end(first, marker protocol.Offset) protocol.Offset {
	i, _ := slices.BinarySearch(u.open, first)
	if i == 0 {
		u.ended = append(u.ended, endedTransaction{first, marker})
	}
	if u.open = slices.Delete(u.open, i, i+1); len(u.open) > 0 {
		return u.open[0]
	}
	return marker + 1
}

func (u *undecided) uncommitted(highWatermark protocol.Offset) []endedTransaction {
	i, _ := slices.BinarySearchFunc(u.ended, highWatermark, func(t endedTransaction, offset protocol.Offset) int {
		return cmp.Compare(t.marker, offset)
	})
	return u.ended[i:]
}

// forget drops the transactions whose markers are committed.
func (u *undecided) forget(highWatermark protocol.Offset) { u.ended = u.uncommitted(highWatermark) }

// LastStable returns the offset below which every transaction has its marker
// under the high watermark. It lies between the log's start and the watermark.
func (l *Log) LastStable(highWatermark protocol.Offset) protocol.Offset {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := highWatermark
	if ended := l.undecided.uncommitted(highWatermark); len(ended) > 0 {
		first = ended[0].first
	} else if len(l.undecided.open) > 0 {
		first = l.undecided.open[0]
	}
	return min(max(first, l.start), highWatermark)
}

// trackTransaction accounts for one of p's transactional batches, at the end of s.
func (c *contents) trackTransaction(s *segment, p *producer, b batch.Batch) {
	delete(c.verifications, b.ProducerID())
	if !b.IsControl() {
		if p.transactionStart == protocol.NoOffset {
			p.transactionStart = b.BaseOffset()
			c.undecided.open = append(c.undecided.open, b.BaseOffset())
		}
		return
	}
	// Compaction empties a marker only when nothing of its transaction is left.
	marker, whole := b.Marker()
	if whole {
		p.coordinatorEpoch = marker.CoordinatorEpoch
	}
	if p.transactionStart == protocol.NoOffset {
		return
	}
	stable := c.undecided.end(p.transactionStart, b.BaseOffset())
	if whole && !marker.Commit {
		s.aborted = append(s.aborted, Aborted{b.ProducerID(), p.transactionStart, b.BaseOffset(), stable})
	}
	p.transactionStart = protocol.NoOffset
}

// AppendMarker is Append for the marker that ends a producer's transaction. One
// for a producer that has written nothing is stored too, since it fences.
func (l *Log) AppendMarker(m batch.Marker, epoch protocol.LeaderEpoch, rolling Rolling, nowMs int64) (Appended, error) {
	if err := m.Validate(); err != nil {
		return Appended{}, err
	}
	l.writing.lock()
	defer l.writing.unlock()
	pending := l.verifications[m.ProducerID]
	appended, err := l.append(m.Batch(nowMs), epoch, rolling, nowMs, func() (*producedBatch, error) {
		return nil, l.producers.get(m.ProducerID).checkMarker(m)
	})
	if pending.outlives(m) {
		l.verifications[m.ProducerID] = pending
	}
	return appended, err
}

// epochBumpVersion is the transaction version from which every marker raises the
// producer's epoch (KIP-890).
const epochBumpVersion = 2

func (p *producer) checkMarker(m batch.Marker) error {
	// A marker that does not raise the epoch is a repeat. That is harmless until the
	// next transaction has begun, and to refuse it would leave the coordinator
	// waiting (KAFKA-19999). The last epoch of all cannot be raised.
	late := m.TransactionVersion >= epochBumpVersion && m.ProducerEpoch == p.epoch &&
		p.transactionStart != protocol.NoOffset && p.epoch != math.MaxInt16
	switch {
	case m.ProducerEpoch < p.epoch || late:
		return protocol.Errorf(kerr.InvalidProducerEpoch,
			"a marker of epoch %d cannot end the transaction of producer %d, whose epoch is %d", m.ProducerEpoch, m.ProducerID, p.epoch)
	case m.CoordinatorEpoch < p.coordinatorEpoch:
		return protocol.Errorf(kerr.TransactionCoordinatorFenced,
			"the marker is from coordinator epoch %d, and producer %d has one from %d", m.CoordinatorEpoch, m.ProducerID, p.coordinatorEpoch)
	}
	return nil
}

// appendTransactions encodes what a snapshot holds of transactions. It comes last,
// and is left out if there have been none.
func (c *contents) appendTransactions(dst []byte) []byte {
	var encoded []byte
	var count int
	for id, p := range c.producers {
		if p.transactionStart != protocol.NoOffset || p.coordinatorEpoch != noCoordinatorEpoch || len(p.recent) == 0 {
			count++
			encoded = kbin.AppendInt32(kbin.AppendInt64(encoded, id), p.coordinatorEpoch)
			encoded = kbin.AppendInt64(kbin.AppendInt64(encoded, int64(p.transactionStart)), p.lastTimestamp)
		}
	}
	if count == 0 && len(c.undecided.ended) == 0 {
		return dst
	}
	dst = kbin.AppendArrayLen(append(kbin.AppendArrayLen(dst, count), encoded...), len(c.undecided.ended))
	for _, t := range c.undecided.ended {
		dst = kbin.AppendInt64(kbin.AppendInt64(dst, int64(t.first)), int64(t.marker))
	}
	return dst
}

// readTransactions completes the producers that were read before.
func (c *contents) readTransactions(r *kbin.Reader) {
	c.undecided = undecided{}
	if len(r.Src) == 0 {
		return
	}
	for range r.ArrayLen() {
		p := c.producers.get(r.Int64())
		p.coordinatorEpoch, p.transactionStart, p.lastTimestamp = r.Int32(), protocol.Offset(r.Int64()), r.Int64()
		if p.transactionStart != protocol.NoOffset {
			c.undecided.open = append(c.undecided.open, p.transactionStart)
		}
	}
	slices.Sort(c.undecided.open)
	for range r.ArrayLen() {
		c.undecided.ended = append(c.undecided.ended, endedTransaction{protocol.Offset(r.Int64()), protocol.Offset(r.Int64())})
	}
}
