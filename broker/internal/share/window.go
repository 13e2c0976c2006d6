package share

import (
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/ottla/ottla/protocol"
)

// A recordState has the numbers that Kafka stores.
type recordState int8

const (
	available    recordState = 0
	acquired     recordState = 1
	acknowledged recordState = 2
	archived     recordState = 4
)

func (s recordState) isComplete() bool { return s == acknowledged || s == archived }

// A durability says how far a span's last change is on its way to the store.
type durability int8

const (
	settled durability = iota
	unwritten
	writing
)

// A lot is the offsets that were first acquired as one range, Kafka's in-flight
// batch. Its records come back together. The zero lot is that of undelivered offsets.
type lot struct {
	first protocol.Offset
	size  int64
}

// A standing is all that is known of a record.
type standing struct {
	state      recordState
	durability durability // always settled while acquired, since locks are not stored
	deliveries int16
	lot        lot
	member     string    // while acquired
	deadline   time.Time // of the member's lock
}

func (s *standing) canAcquire() bool { return s.state == available && s.durability == settled }

// unlock ends a delivery. A record that has had its last one does not come back.
func (s *standing) unlock(state recordState, deliveryLimit int16) {
	if state == available && s.deliveries >= deliveryLimit {
		state = archived
	}
	*s = standing{state: state, durability: unwritten, deliveries: s.deliveries, lot: s.lot}
}

// A span is a run of offsets with one standing.
type span struct {
	first, last protocol.Offset
	standing
}

func (s *span) size() int64 { return int64(s.last-s.first) + 1 }

// A window is the state machine of one share partition. All below start is
// complete, and nothing from end on has been delivered.
//
// A change takes effect for others only once it is stored: until then a released
// record cannot be acquired, and the start does not pass an accepted one.
type window struct {
	start protocol.Offset
	spans []span // in order from start, with no offset left out
}

// restore returns the window of what was stored, which is in order. The offsets
// that it does not mention are as good as new.
func restore(start protocol.Offset, stored []span) window {
	w := window{start: start}
	for _, s := range stored {
		if s.first = max(s.first, w.end()); s.first <= s.last {
			w.change(s.first, s.last, func(to *standing) {
				*to = standing{deliveries: s.deliveries, lot: lot{s.first, s.size()}}
				if s.state.isComplete() {
					to.state = s.state
				}
			})
		}
	}
	w.tidy()
	return w
}

func (w *window) end() protocol.Offset {
	if len(w.spans) == 0 {
		return w.start
	}
	return w.spans[len(w.spans)-1].last + 1
}

// find returns the index of the first span that does not lie below offset.
func (w *window) find(offset protocol.Offset) int {
	return sort.Search(len(w.spans), func(i int) bool { return w.spans[i].last >= offset })
}

// cut makes a span begin at offset, and returns its index.
func (w *window) cut(offset protocol.Offset) int {
	i := w.find(offset)
	if i == len(w.spans) || w.spans[i].first >= offset {
		return i
	}
	w.spans = slices.Insert(w.spans, i, w.spans[i])
	w.spans[i].last, w.spans[i+1].first = offset-1, offset
	return i + 1
}

// change applies to the offsets from first to last that are not below the start.
func (w *window) change(first, last protocol.Offset, apply func(*standing)) {
	if end := w.end(); last >= end {
		w.spans = append(w.spans, span{first: end, last: last})
	}
	for i, to := w.cut(first), w.cut(last+1); i < to; i++ {
		apply(&w.spans[i].standing)
	}
}

// tidy moves the start past what is complete, and joins neighbours that are alike.
func (w *window) tidy() {
	kept := w.spans[:0]
	for _, s := range w.spans {
		switch n := len(kept); {
		case n == 0 && s.state.isComplete() && s.durability == settled:
			w.start = s.last + 1
		case n > 0 && kept[n-1].standing == s.standing:
			kept[n-1].last = s.last
		default:
			kept = append(kept, s)
		}
	}
	clear(w.spans[len(kept):])
	w.spans = kept
}

// advance gives up all below the log's start, whoever holds it.
func (w *window) advance(start protocol.Offset) {
	if start > w.start {
		i := w.cut(start)
		w.start, w.spans = start, slices.Delete(w.spans, 0, i)
		w.tidy()
	}
}

// skip archives offsets that hold nothing to deliver, unless a member has them.
func (w *window) skip(first, last protocol.Offset) {
	w.change(first, last, func(s *standing) {
		if s.canAcquire() {
			s.unlock(archived, 0)
		}
	})
}

// locked yields the standings of acquired records.
func (w *window) locked() iter.Seq[*standing] {
	return func(yield func(*standing) bool) {
		for i := range w.spans {
			if s := &w.spans[i].standing; s.state == acquired && !yield(s) {
				return
			}
		}
	}
}

// release takes back all that a member holds.
func (w *window) release(member string, deliveryLimit int16) {
	for s := range w.locked() {
		if s.member == member {
			s.unlock(available, deliveryLimit)
		}
	}
}

// expire takes back the records whose locks have run out, and returns when the
// next one does, or the zero time.
func (w *window) expire(now time.Time, deliveryLimit int16) (next time.Time) {
	for s := range w.locked() {
		if !s.deadline.After(now) {
			s.unlock(available, deliveryLimit)
		} else if next.IsZero() || s.deadline.Before(next) {
			next = s.deadline
		}
	}
	return next
}

func (w *window) hasUnwritten() bool {
	return slices.ContainsFunc(w.spans, func(s span) bool { return s.durability == unwritten })
}

// beginWrite returns the changes to store. One write is under way at a time.
func (w *window) beginWrite() (changes []span) {
	for i := range w.spans {
		if s := &w.spans[i]; s.durability == unwritten {
			s.durability = writing
			changes = append(changes, *s)
		}
	}
	return changes
}

// endWrite follows the commit, and reports whether records have come back.
func (w *window) endWrite() (returned bool) {
	for i := range w.spans {
		if s := &w.spans[i]; s.durability == writing {
			s.durability = settled
			returned = returned || s.state == available
		}
	}
	w.tidy()
	return returned
}

// countComplete is Kafka's delivery-complete count, which lag leaves out (KIP-1226).
func countComplete(spans []span) (n int64) {
	for i := range spans {
		if spans[i].state.isComplete() {
			n += spans[i].size()
		}
	}
	return n
}
