package logdir

import (
	"errors"
	"sort"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A Range is whole batches in one segment file, which stays open until Release.
// The zero Range is empty.
type Range struct {
	File           vfs.File
	Position, Size int64
	// Available is Size as it would be with no byte limit.
	Available int64
	// Sealed means that more can be read from a later segment.
	Sealed bool

	pinned *file
	bound  protocol.Offset // if asked for: the batches lie below it, in its segment
}

// Release lets go of the file.
func (r Range) Release() {
	if r.pinned != nil {
		r.pinned.release()
	}
}

// A Span asks for the batches from the one that holds From to the last that
// ends at or before Limit, within MaxBytes.
type Span struct {
	From, Limit protocol.Offset
	MaxBytes    int64
	// AtLeastOne lets the first batch exceed MaxBytes, so that readers advance.
	AtLeastOne bool
}

// segmentIndex returns the index of the last segment that starts at or before offset.
func (c *contents) segmentIndex(offset protocol.Offset) int {
	return sort.Search(len(c.segments), func(i int) bool { return c.segments[i].base > offset }) - 1
}

func (c *contents) checkRange(offset protocol.Offset) error {
	if offset < c.start || offset > c.end {
		return protocol.Errorf(kerr.OffsetOutOfRange, "offset %d is outside the log's range of %d to %d", offset, c.start, c.end)
	}
	return nil
}

// A view is a copy of a segment, to read without any lock.
type view struct {
	segment
	generation int
}

// viewAt returns the segment that holds offset. It is empty at the log's end.
func (l *Log) viewAt(offset protocol.Offset) (view, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return view{}, l.err
	}
	if err := l.checkRange(offset); err != nil || offset == l.end {
		return view{}, err
	}
	return view{*l.segments[l.segmentIndex(offset)], l.generation}, nil
}

// readFailure explains a failure to read v at offset. The log may have changed
// since the view was taken; only if it has not is the file at fault.
func (l *Log) readFailure(v *view, offset protocol.Offset, err error) error {
	l.mu.Lock()
	offline, outOfRange, changed := l.err, l.checkRange(offset), l.cutting || l.generation != v.generation
	l.mu.Unlock()
	_, damaged := errors.AsType[*DamageError](err)
	switch {
	case offline != nil:
		return offline
	case changed:
		return protocol.Errorf(kerr.NotLeaderForPartition, "the log was truncated during the read")
	case outOfRange != nil:
		return outOfRange
	case damaged:
		err = l.failLoudly(err) // first, so that no new snapshot is written
		l.dir.workers.Go(func() { l.distrust(v.base) })
		return err
	default:
		return storageError(err)
	}
}

func (l *Log) withCursor(s *segment, do func(*cursor) error) error {
	f, err := s.file.acquire()
	if err != nil {
		return err
	}
	defer s.file.release()
	w := l.dir.windows.Get().(*window)
	defer l.dir.windows.Put(w)
	return do(&cursor{segment: s, file: f, window: w})
}

// Read finds a span's bytes without reading them, and never waits for a writer.
func (l *Log) Read(span Span) (Range, error) { return l.read(span, false) }

func (l *Log) read(span Span, bounded bool) (Range, error) {
	v, err := l.viewAt(span.From)
	if err != nil || v.size == 0 || span.From >= span.Limit {
		return Range{}, err
	}
	r := Range{Sealed: span.Limit > v.next}
	err = l.withCursor(&v.segment, func(c *cursor) error {
		from, to, limit, err := c.locate(span)
		if r.Position, r.Size, r.Available = int64(from), int64(to-from), int64(limit-from); err != nil || r.Size == 0 {
			return err
		}
		if bounded {
			if r.bound, err = c.boundAfter(to); err != nil {
				return err
			}
		}
		if r.File, err = v.file.acquire(); err == nil {
			r.pinned = v.file
		}
		return err
	})
	if err != nil && l.replaced(&v) {
		return l.read(span, bounded)
	} else if err != nil {
		return Range{}, l.readFailure(&v, span.From, err)
	}
	return r, nil
}

// locate returns where the span begins, where it ends, and where its Limit is.
func (c *cursor) locate(span Span) (from, to, limit position, err error) {
	from, first, err := c.seekOffset(span.From)
	if err != nil || first == nil {
		return from, from, from, err
	}
	afterFirst := from + position(first.Size())
	if limit = c.segment.size; span.Limit < c.segment.next {
		if limit, _, err = c.seekOffset(span.Limit); err != nil {
			return 0, 0, 0, err
		}
	}
	switch budget := from + position(span.MaxBytes); {
	case limit <= budget || limit == from:
		to = limit
	case afterFirst <= budget:
		to, _, err = c.seekPosition(budget)
	case span.AtLeastOne:
		to = afterFirst
	default:
		to = from
	}
	return from, to, limit, err
}

// Scan calls visit for each batch, checked, from the one that holds offset to
// the log's end. A batch is valid only during the call.
func (l *Log) Scan(offset protocol.Offset, visit func(batch.Batch) error) error {
	for {
		v, err := l.viewAt(offset)
		if err != nil || v.size == 0 {
			return err
		}
		var visitErr error
		err = l.withCursor(&v.segment, func(c *cursor) error {
			at, first, err := c.seekOffset(offset)
			if err != nil || first == nil {
				return err
			}
			return v.scan(at, first.BaseOffset(), v.size, func(b batch.Batch) error {
				offset, visitErr = b.NextOffset(), visit(b)
				return visitErr
			})
		})
		if visitErr != nil {
			return visitErr
		} else if err != nil && !l.replaced(&v) {
			return l.readFailure(&v, offset, err)
		} else if err == nil {
			offset = v.next
		}
	}
}
