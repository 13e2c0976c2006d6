package logdir

import (
	"math"
	"slices"
	"sort"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A sieve decides what compaction keeps of each batch. It is shown them in order.
type sieve struct {
	replicated protocol.Offset
	nowMs      int64
	filter     batch.Filter

	// The log's state as the cleaning began.
	producers map[int64]ProducerState
	aborted   map[int64][]Aborted // by producer id, in order
	// epochStarts are where the leader epochs after the first begin. A replica learns
	// those from the batches, and needs them to tell where another's log diverges.
	epochStarts map[protocol.Offset]bool

	// nextSurvivor gives the last offset of each key, in rising order.
	nextSurvivor func() (keyed, error, bool)
	survivor     protocol.Offset
	err          error
	// inTransaction has the producers of which a batch has been seen, and not yet its marker.
	inTransaction map[int64]bool
	// bareAborts are the abort markers, in the segments at hand, with nothing left to abort.
	bareAborts     map[protocol.Offset]bool
	deletionsBelow protocol.Offset
}

// newSieve serves for the batches from one offset to another, which is stable.
func (l *Log) newSieve(from, to protocol.Offset, rules *Compaction, codecs *batch.Codecs, nowMs int64) *sieve {
	s := &sieve{
		replicated: rules.Replicated, nowMs: nowMs, survivor: protocol.NoOffset,
		filter:    batch.Filter{Codecs: codecs, HorizonMs: nowMs + min(rules.DeleteRetentionMs, math.MaxInt64-nowMs)},
		producers: map[int64]ProducerState{}, aborted: map[int64][]Aborted{}, epochStarts: map[protocol.Offset]bool{},
		inTransaction: map[int64]bool{}, bareAborts: map[protocol.Offset]bool{},
	}
	for _, p := range l.Producers() {
		s.producers[p.ID] = p
	}
	for _, a := range l.Aborted(from, to) {
		s.aborted[a.ProducerID] = append(s.aborted[a.ProducerID], a)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.epochs {
		s.epochStarts[e.start] = e.start > l.start
	}
	return s
}

func (s *sieve) isAborted(b batch.Batch) bool {
	if !b.IsTransactional() {
		return false
	}
	all := s.aborted[b.ProducerID()]
	i := sort.Search(len(all), func(i int) bool { return all[i].Marker > b.BaseOffset() })
	return i < len(all) && all[i].First <= b.BaseOffset()
}

// sift returns what is left of b, if anything. That is valid until the next call.
func (s *sieve) sift(b batch.Batch) (kept batch.Batch, err error) {
	switch {
	case b.IsControl():
		kept, err = s.siftMarker(b)
	case !s.isAborted(b):
		kept, err = s.filter.Apply(b, func(r batch.Record) batch.Verdict { return s.judge(b, r) })
	}
	if b.IsTransactional() && !b.IsControl() {
		s.inTransaction[b.ProducerID()] = true
	}
	switch {
	case err != nil || kept != nil:
	case s.isProducersLast(b):
		kept = b.Emptied()
	case s.epochStarts[b.BaseOffset()]:
		kept = b.Placeholder()
	}
	if err == nil {
		err = s.err
	}
	return kept, err
}

// siftMarker treats a marker as a tombstone once nothing of its transaction is left.
func (s *sieve) siftMarker(b batch.Batch) (batch.Batch, error) {
	if s.inTransaction[b.ProducerID()] {
		delete(s.inTransaction, b.ProducerID())
		return b, nil
	}
	if marker, ok := b.Marker(); ok && !marker.Commit {
		s.bareAborts[b.BaseOffset()] = true
	}
	return s.filter.Apply(b, func(batch.Record) batch.Verdict { return s.judgeDeletion(b, b.BaseOffset()) })
}

func (s *sieve) judge(b batch.Batch, r batch.Record) batch.Verdict {
	offset := b.BaseOffset() + protocol.Offset(r.OffsetDelta)
	for s.survivor < offset {
		next, err, ok := s.nextSurvivor()
		if s.survivor = next.offset; !ok || err != nil {
			s.survivor, s.err = math.MaxInt64, err
		}
	}
	isLast, isTombstone := offset == s.survivor, r.Key != nil && r.Value == nil
	switch {
	case isTombstone && (isLast || offset >= s.replicated):
		return s.judgeDeletion(b, offset)
	case isLast:
		return batch.Keep
	}
	return batch.Drop
}

// judgeDeletion keeps a tombstone or marker for delete.retention.ms from the first
// cleaning that meets it (KIP-534), and for as long as any replica lacks it.
func (s *sieve) judgeDeletion(b batch.Batch, offset protocol.Offset) batch.Verdict {
	if horizonMs, ok := b.DeleteHorizonMs(); !ok || s.nowMs < horizonMs || offset >= s.replicated {
		return batch.KeepUntilHorizon
	}
	s.deletionsBelow = offset + 1
	return batch.Drop
}

// isProducersLast reports whether b is what tells a live producer's sequence or epoch.
func (s *sieve) isProducersLast(b batch.Batch) bool {
	p, live := s.producers[b.ProducerID()]
	if p.LastBatch == protocol.NoOffset {
		return live && b.IsControl() && b.ProducerEpoch() == p.Epoch
	}
	return live && b.BaseOffset() == p.LastBatch
}

// stillAborted returns what is left of the segments' aborted indexes. An entry outlasts
// its records by one cleaning, for the fetches in flight. It must not outlast its
// marker, or consumers would take the producer's later records for aborted.
func (s *sieve) stillAborted(sifted []view) (kept []Aborted) {
	for _, v := range sifted {
		kept = append(kept, v.aborted...)
	}
	defer clear(s.bareAborts)
	return slices.DeleteFunc(kept, func(a Aborted) bool { return s.bareAborts[a.Marker] })
}
