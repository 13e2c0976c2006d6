package logdir

import (
	"cmp"
	"maps"
	"math"
	"slices"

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
	// recent is empty if only a marker has the epoch.
	recent        []producedBatch
	lastTimestamp int64
	// transactionStart is the first offset of its open transaction, or NoOffset.
	transactionStart protocol.Offset
	coordinatorEpoch int32 // of its last marker
}

const (
	noProducerEpoch    = -1
	noCoordinatorEpoch = -1
)

type producedBatch struct {
	firstSequence, lastSequence int32
	base                        protocol.Offset
	maxTimestamp                int64
}

// get returns a blank producer, which it does not keep, for one that is unknown or has expired.
func (ps producers) get(id int64) *producer {
	if p := ps[id]; p != nil {
		return p
	}
	return &producer{epoch: noProducerEpoch, transactionStart: protocol.NoOffset, coordinatorEpoch: noCoordinatorEpoch}
}

func (p *producer) last() producedBatch {
	if len(p.recent) == 0 {
		return producedBatch{batch.NoSequence, batch.NoSequence, protocol.NoOffset, protocol.NoTimestamp}
	}
	return p.recent[len(p.recent)-1]
}

// checkProducer returns the earlier append that b repeats, if any, or why b may
// not follow. The order of the checks is Kafka's.
func (l *Log) checkProducer(b batch.Batch, guard Guard) (*producedBatch, error) {
	id := b.ProducerID()
	if id < 0 {
		return nil, nil
	}
	if l.isFullAt(len(l.producers)) && l.producers[id] == nil {
		return nil, l.errTooManyProducers()
	}
	p, sequenced := l.producers.get(id), b.BaseSequence() != batch.NoSequence
	if i := p.indexOf(b); i >= 0 && sequenced {
		return &p.recent[i], nil
	}
	if err := p.checkEpoch(id, b.ProducerEpoch()); err != nil {
		return nil, err
	}
	if b.IsTransactional() && !p.inTransaction(b.ProducerEpoch()) && !guard.holds(l.verifications[id]) {
		return nil, protocol.Errorf(kerr.InvalidTxnState, "the transaction of producer %d has ended", id)
	}
	if sequenced {
		if err := cmp.Or(l.verifications[id].checkSequence(p, b), p.checkSequence(b), l.checkDeferred(b)); err != nil {
			return nil, err
		}
	}
	if !b.IsTransactional() && p.transactionStart != protocol.NoOffset {
		return nil, protocol.Errorf(kerr.InvalidTxnState, "producer %d has a transaction open, and the batch is not part of it", id)
	}
	return nil, nil
}

func (l *Log) isFullAt(producers int) bool {
	return l.dir.options.MaxProducers > 0 && producers >= l.dir.options.MaxProducers
}

func (l *Log) errTooManyProducers() error {
	return protocol.Errorf(kerr.PolicyViolation, "the partition has its ottla.max.producers of %d; reuse producers, or lower producer.id.expiration.ms",
		l.dir.options.MaxProducers)
}

func (p *producer) indexOf(b batch.Batch) int {
	return slices.IndexFunc(p.recent, func(earlier producedBatch) bool {
		return p.epoch == b.ProducerEpoch() && earlier.firstSequence == b.BaseSequence() && earlier.lastSequence == b.LastSequence()
	})
}

func (p *producer) inTransaction(epoch int16) bool {
	return p.transactionStart != protocol.NoOffset && p.epoch == epoch
}

func (p *producer) checkEpoch(id int64, epoch int16) error {
	if epoch < p.epoch {
		return protocol.Errorf(kerr.InvalidProducerEpoch, "producer %d sent epoch %d, and its epoch is now %d", id, epoch, p.epoch)
	}
	return nil
}

func (p *producer) checkSequence(b batch.Batch) error {
	var expected int32
	if b.ProducerEpoch() == p.epoch {
		expected = (p.last().lastSequence + 1) & math.MaxInt32
	}
	if b.BaseSequence() != expected && p.epoch != noProducerEpoch { // an unknown producer may start anywhere
		return errOutOfOrder(b, expected)
	}
	return nil
}

func errOutOfOrder(b batch.Batch, expected int32) error {
	return protocol.Errorf(kerr.OutOfOrderSequenceNumber,
		"producer %d sent sequence %d, and the next is %d", b.ProducerID(), b.BaseSequence(), expected)
}

func (ps *producers) record(b batch.Batch, nowMs int64) *producer {
	p := (*ps)[b.ProducerID()]
	if p == nil {
		if *ps == nil {
			*ps = producers{}
		}
		p = ps.get(b.ProducerID())
		(*ps)[b.ProducerID()] = p
	}
	if p.epoch != b.ProducerEpoch() {
		p.epoch, p.recent = b.ProducerEpoch(), p.recent[:0]
	}
	p.seenMs, p.lastTimestamp = nowMs, b.MaxTimestamp()
	if b.IsControl() {
		return p
	}
	if len(p.recent) == rememberedBatches {
		p.recent = append(p.recent[:0], p.recent[1:]...)
	}
	p.recent = append(p.recent, producedBatch{b.BaseSequence(), b.LastSequence(), b.BaseOffset(), b.MaxTimestamp()})
	return p
}

// A ProducerState is what a log remembers of one producer. An unknown number is -1.
type ProducerState struct {
	ID               int64
	Epoch            int16
	LastSequence     int32
	LastTimestamp    int64
	CoordinatorEpoch int32
	// TransactionStart is the first offset of its open transaction.
	TransactionStart protocol.Offset
	// LastBatch is the base offset of its last batch of records in this epoch.
	LastBatch protocol.Offset
}

// Producers returns the producers that have not expired, by id.
func (l *Log) Producers() []ProducerState {
	l.writing.lock()
	all := make([]ProducerState, 0, len(l.producers))
	for id, p := range l.producers {
		last := p.last()
		all = append(all, ProducerState{id, p.epoch, last.lastSequence, p.lastTimestamp, p.coordinatorEpoch, p.transactionStart, last.base})
	}
	l.writing.unlock()
	slices.SortFunc(all, func(a, b ProducerState) int { return cmp.Compare(a.ID, b.ID) })
	return all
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
	if b.ProducerID() < 0 || b.BaseSequence() == batch.NoSequence || l.producers[b.ProducerID()] != nil || l.checkDeferred(b) != nil {
		return
	}
	if l.isFullAt(len(l.deferred)) {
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

// expire keeps a producer whose transaction is open, since its marker must find it.
func (ps producers) expire(beforeMs int64) {
	maps.DeleteFunc(ps, func(_ int64, p *producer) bool {
		return p.seenMs < beforeMs && p.transactionStart == protocol.NoOffset
	})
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
		id := r.Int64()
		p := ps.get(id)
		p.epoch, p.seenMs = r.Int16(), r.Int64()
		for range r.ArrayLen() {
			p.recent = append(p.recent, producedBatch{r.Int32(), r.Int32(), protocol.Offset(r.Int64()), r.Int64()})
		}
		p.lastTimestamp, ps[id] = p.last().maxTimestamp, p
	}
	return ps
}
