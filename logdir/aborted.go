package logdir

import (
	"sort"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol"
)

// An Aborted is a transaction whose records a read_committed consumer must skip.
// It is kept with the segment that holds its marker, which outlives its records.
type Aborted struct {
	ProducerID    int64
	First, Marker protocol.Offset
	// stable is an offset below which no transaction with a later marker begins.
	stable protocol.Offset
}

const abortedSize = 4 * 8

func (a Aborted) appendTo(dst []byte) []byte {
	dst = kbin.AppendInt64(kbin.AppendInt64(dst, a.ProducerID), int64(a.First))
	return kbin.AppendInt64(kbin.AppendInt64(dst, int64(a.Marker)), int64(a.stable))
}

// readAborted reads to the end of r.
func readAborted(r *kbin.Reader) (all []Aborted) {
	for len(r.Src) >= abortedSize {
		all = append(all, Aborted{r.Int64(), protocol.Offset(r.Int64()), protocol.Offset(r.Int64()), protocol.Offset(r.Int64())})
	}
	return all
}

// Aborted returns the aborted transactions that reach into the offsets from from
// up to to, in the order of their markers.
func (l *Log) Aborted(from, to protocol.Offset) []Aborted {
	l.mu.Lock()
	lists := l.abortedLists(from, to)
	l.mu.Unlock()
	return overlapping(lists, from, to)
}

// abortedLists returns the segments' lists that may bear on a range. They stay
// valid without the lock, since entries are only added beyond them.
func (c *contents) abortedLists(from, to protocol.Offset) (lists [][]Aborted) {
	for _, s := range c.segments[max(0, c.segmentIndex(from)):] {
		if n := len(s.aborted); n > 0 && s.aborted[n-1].Marker >= from {
			if lists = append(lists, s.aborted); s.aborted[n-1].stable >= to {
				break
			}
		}
	}
	return lists
}

// overlapping reads on only while a transaction of the range was still open, so
// its cost does not grow with the log.
func overlapping(lists [][]Aborted, from, to protocol.Offset) (found []Aborted) {
	for _, list := range lists {
		for _, a := range list[sort.Search(len(list), func(i int) bool { return list[i].Marker >= from }):] {
			if a.First < to {
				found = append(found, a)
			}
			if a.stable >= to {
				return found
			}
		}
	}
	return found
}

// ReadCommitted is Read that also names the aborted transactions in the range,
// and like Kafka perhaps some that follow it. The span's Limit must be stable.
func (l *Log) ReadCommitted(span Span) (Range, []Aborted, error) {
	for {
		r, err := l.read(span, true)
		if err != nil || r.Size == 0 {
			return r, nil, err
		}
		if aborted, ok := l.abortedIn(r, span.From); ok {
			return r, aborted, nil
		}
		r.Release()
	}
}

// abortedIn reports false if retention or compaction has taken the range's segment,
// and so perhaps the entries for records that are about to be sent.
func (l *Log) abortedIn(r Range, from protocol.Offset) ([]Aborted, bool) {
	l.mu.Lock()
	i := l.segmentIndex(r.bound - 1)
	current := i >= 0 && l.segments[i].file == r.pinned
	lists := l.abortedLists(from, r.bound)
	l.mu.Unlock()
	return overlapping(lists, from, r.bound), current
}

// boundAfter returns an offset that the batches before at lie below. Near the
// segment's end that is the end, which saves a read.
func (c *cursor) boundAfter(at position) (protocol.Offset, error) {
	if c.segment.size-at < indexInterval {
		return c.segment.next, nil
	}
	_, header, err := c.seekPosition(at)
	if err != nil {
		return 0, err
	}
	return header.BaseOffset(), nil
}
