package logdir

import (
	"maps"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// rememberedBatches is how many requests a producer may have in flight.
const rememberedBatches = 5

// producers is what makes writes idempotent (KIP-98), by producer id.
type producers map[int64]*producer

type producer struct {
	epoch  int16
	seenMs int64 // by the broker's clock, since a record's own time can be anything
	recent []producedBatch
}

type producedBatch struct {
	firstSequence, lastSequence int32
	base                        protocol.Offset
	maxTimestamp                int64
}

// check returns the earlier append that b repeats, if any, or why b may not follow.
func (ps producers) check(b batch.Batch) (*producedBatch, error) {
	p := ps[b.ProducerID()]
	if b.ProducerID() >= 0 && b.ProducerEpoch() < -1 {
		return nil, protocol.Errorf(kerr.InvalidProducerEpoch, "producer %d sent epoch %d", b.ProducerID(), b.ProducerEpoch())
	}
	if p == nil { // unknown or expired: any sequence may start it
		return nil, nil
	}
	if b.ProducerEpoch() < p.epoch {
		return nil, protocol.Errorf(kerr.InvalidProducerEpoch,
			"producer %d sent epoch %d, and its epoch is now %d", b.ProducerID(), b.ProducerEpoch(), p.epoch)
	}
	var expected int32
	if b.ProducerEpoch() == p.epoch {
		for i, earlier := range p.recent {
			if earlier.firstSequence == b.BaseSequence() && earlier.lastSequence == b.LastSequence() {
				return &p.recent[i], nil
			}
		}
		expected = (p.recent[len(p.recent)-1].lastSequence + 1) & math.MaxInt32
	}
	if b.BaseSequence() != expected && p.epoch != -1 {
		return nil, protocol.Errorf(kerr.OutOfOrderSequenceNumber,
			"producer %d sent sequence %d, and the next is %d", b.ProducerID(), b.BaseSequence(), expected)
	}
	return nil, nil
}

func (ps *producers) record(b batch.Batch, nowMs int64) {
	if b.ProducerID() < 0 {
		return
	}
	p := (*ps)[b.ProducerID()]
	if p == nil {
		if *ps == nil {
			*ps = producers{}
		}
		p = &producer{}
		(*ps)[b.ProducerID()] = p
	}
	if p.epoch != b.ProducerEpoch() {
		p.epoch, p.recent = b.ProducerEpoch(), p.recent[:0]
	}
	if len(p.recent) == rememberedBatches {
		p.recent = append(p.recent[:0], p.recent[1:]...)
	}
	p.recent = append(p.recent, producedBatch{b.BaseSequence(), b.LastSequence(), b.BaseOffset(), b.MaxTimestamp()})
	p.seenMs = nowMs
}

// A deferredBatch is a new producer's first, which it was told to send again. A
// producer with no state may start anywhere, so its next batch would overtake
// this one, whose retry librdkafka would then take for a duplicate.
type deferredBatch struct {
	epoch    int16
	sequence int32
	seenMs   int64
}

// Defer notes that b was refused for a passing cause, and is yet to come.
func (l *Log) Defer(b batch.Batch, nowMs int64) {
	l.writing.lock()
	defer l.writing.unlock()
	l.noteDeferred(b, nowMs)
}

func (l *Log) noteDeferred(b batch.Batch, nowMs int64) {
	if b.ProducerID() < 0 || l.producers[b.ProducerID()] != nil || l.checkDeferred(b) != nil {
		return
	}
	if l.deferred == nil {
		l.deferred = map[int64]deferredBatch{}
	}
	l.deferred[b.ProducerID()] = deferredBatch{b.ProducerEpoch(), b.BaseSequence(), nowMs}
}

func (l *Log) checkDeferred(b batch.Batch) error {
	d, ok := l.deferred[b.ProducerID()]
	if ok && l.producers[b.ProducerID()] == nil && d.epoch == b.ProducerEpoch() && d.sequence < b.BaseSequence() {
		return protocol.Errorf(kerr.OutOfOrderSequenceNumber,
			"producer %d sent sequence %d, and %d is yet to be stored", b.ProducerID(), b.BaseSequence(), d.sequence)
	}
	return nil
}

func (ps producers) expire(beforeMs int64) {
	maps.DeleteFunc(ps, func(_ int64, p *producer) bool { return p.seenMs < beforeMs })
}

func (ps producers) appendTo(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(ps))
	for id, p := range ps {
		dst = kbin.AppendInt64(kbin.AppendInt16(kbin.AppendInt64(dst, id), p.epoch), p.seenMs)
		dst = kbin.AppendArrayLen(dst, len(p.recent))
		for _, b := range p.recent {
			dst = kbin.AppendInt32(kbin.AppendInt32(dst, b.firstSequence), b.lastSequence)
			dst = kbin.AppendInt64(kbin.AppendInt64(dst, int64(b.base)), b.maxTimestamp)
		}
	}
	return dst
}

func readProducers(r *kbin.Reader) producers {
	ps := producers{}
	for range r.ArrayLen() {
		id, p := r.Int64(), &producer{epoch: r.Int16(), seenMs: r.Int64()}
		for range r.ArrayLen() {
			p.recent = append(p.recent, producedBatch{r.Int32(), r.Int32(), protocol.Offset(r.Int64()), r.Int64()})
		}
		ps[id] = p
	}
	return ps
}
