package share

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// An Appetite is how many records a member asks for.
type Appetite struct {
	// MaxRecords is exceeded to finish a batch or a lot, unless Strict (KIP-1206).
	MaxRecords int64
	Strict     bool
	// BatchSize is the size from which new records are split into another range.
	BatchSize int64
}

// Acquired is a range of offsets that a member now holds.
type Acquired struct {
	First, Last protocol.Offset
	Deliveries  int16
}

// A plan is what one acquisition would take. Making it changes nothing.
type plan struct {
	Appetite
	rules
	batches []logdir.Header // if nil, each offset is taken to be a batch
	last    protocol.Offset // the last offset that may be taken
	room    int64           // how many more records may be
	takes   []span          // with the lot and count that they will have
	// spare is the rest of the last lot, which a strict limit cut short.
	spare span
}

// wanted returns the offsets whose batches acquire needs. There are none if
// the partition is at its limit of locks.
func (w *window) wanted(a Appetite, r rules) (first, last protocol.Offset, ok bool) {
	takes := w.plan(a, r, nil).takes
	if len(takes) == 0 {
		return 0, 0, false
	}
	return takes[0].first, takes[len(takes)-1].last, true
}

// acquire locks records of those batches for a member, and archives the aborted among them.
func (w *window) acquire(member string, a Appetite, r rules, batches []logdir.Header, now time.Time) (got []Acquired) {
	p := w.plan(a, r, batches)
	for _, take := range p.takes {
		w.change(take.first, take.last, func(s *standing) {
			*s = standing{state: acquired, deliveries: take.deliveries, lot: take.lot, member: member, deadline: now.Add(r.lockDuration)}
		})
		from := take.first
		for _, b := range batches[max(0, batchAt(batches, take.first)) : batchAt(batches, take.last)+1] {
			if b.Aborted && b.Last >= from {
				w.change(max(b.First, from), min(b.Last, take.last), func(s *standing) { s.unlock(archived, 0) })
				got, from = appendAcquired(got, from, b.First-1, take.deliveries), b.Last+1
			}
		}
		got = appendAcquired(got, from, take.last, take.deliveries)
	}
	if p.spare.lot.size > 0 {
		w.change(p.spare.first, p.spare.last, func(s *standing) { s.lot = p.spare.lot })
	}
	return got
}

func appendAcquired(got []Acquired, first, last protocol.Offset, deliveries int16) []Acquired {
	if first > last {
		return got
	}
	return append(got, Acquired{first, last, deliveries})
}

// batchAt returns the index of the last batch that begins at or before offset.
func batchAt(batches []logdir.Header, offset protocol.Offset) int {
	return sort.Search(len(batches), func(i int) bool { return batches[i].First > offset }) - 1
}

func (w *window) plan(a Appetite, r rules, batches []logdir.Header) plan {
	p := plan{Appetite: a, rules: r, batches: batches, last: math.MaxInt64 - 1}
	from, end := w.start, w.end()
	if batches != nil {
		from, p.last = max(from, batches[0].First), batches[len(batches)-1].Last
	}
	if p.room = min(a.MaxRecords, r.maxLocks-int64(end-w.start)); p.room <= 0 { // the window may not grow
		p.room, p.last = a.MaxRecords, min(p.last, end-1)
	}
	for spans := w.spans[w.find(from):]; len(spans) > 0 && p.room > 0; {
		n := 1
		if s := &spans[0]; s.lot.size > 0 {
			for n < len(spans) && spans[n].lot == s.lot {
				n++
			}
			p.takeAgain(spans[:n], from)
		} else if s.canAcquire() {
			p.takeNew(max(from, s.first), min(p.last, s.last))
		}
		spans = spans[n:]
	}
	p.takeNew(max(from, end), p.last)
	return p
}

// takeNew makes lots of undelivered offsets, which end where batches do.
func (p *plan) takeNew(first, last protocol.Offset) {
	if p.room <= 0 || first > last {
		return
	}
	if p.room <= int64(last-first) {
		last = min(last, p.batchEnd(first+protocol.Offset(p.room)-1))
	}
	for first <= last && (p.room > 0 || !p.Strict) {
		take := span{first: first, last: last}
		if !p.Strict && p.batches != nil {
			if i := batchAt(p.batches, first+protocol.Offset(max(1, p.BatchSize))-1) + 1; i < len(p.batches) {
				take.last = min(last, p.batches[i].First-1)
			}
		}
		take.lot, take.deliveries = lot{first, take.size()}, 1
		if p.Strict && take.size() > p.room {
			p.spare = take
			p.spare.first = first + protocol.Offset(p.room)
			take.last = p.spare.first - 1
		}
		p.add(take)
		first = take.last + 1
	}
}

// batchEnd returns the last offset of the batch that holds offset, or in a gap offset itself.
func (p *plan) batchEnd(offset protocol.Offset) protocol.Offset {
	if i := batchAt(p.batches, offset); i >= 0 {
		return max(offset, p.batches[i].Last)
	}
	return offset
}

// takeAgain takes what is available of one lot. From half the delivery limit on,
// a lot goes out by itself and in halves, and on its last delivery one record at a
// time, so that a record which kills its consumer takes no others with it.
func (p *plan) takeAgain(spans []span, from protocol.Offset) {
	suspectFrom := max(2, (p.deliveryLimit+1)/2)
	isOffered := func(s span) bool { return s.canAcquire() && s.last >= from && s.first <= p.last }
	if slices.ContainsFunc(spans, func(s span) bool { return isOffered(s) && s.deliveries >= suspectFrom }) {
		defer func() { p.room = 0 }()
		if len(p.takes) > 0 {
			return
		}
	}
	taken, most := int64(0), int64(math.MaxInt64)
	if p.Strict {
		most = p.room
	}
	for _, s := range spans {
		if !isOffered(s) {
			continue
		}
		if s.deliveries >= suspectFrom {
			most = min(most, max(1, s.lot.size>>(s.deliveries-suspectFrom+1)))
		}
		if p.deliveryLimit > 2 && s.deliveries >= p.deliveryLimit-1 {
			most = 1
		}
		if taken >= most {
			return
		}
		s.first, s.last = max(s.first, from), min(s.last, p.last)
		s.last = s.first + protocol.Offset(min(s.size(), most-taken)) - 1
		s.deliveries++
		taken += s.size()
		p.add(s)
	}
}

func (p *plan) add(take span) {
	p.room -= take.size()
	if n := len(p.takes); n > 0 {
		if before := &p.takes[n-1]; before.last+1 == take.first && before.lot == take.lot && before.deliveries == take.deliveries {
			before.last = take.last
			return
		}
	}
	p.takes = append(p.takes, take)
}
