package logdir

import (
	"slices"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A Header says which offsets a batch has, and where it lies in its Range's file.
type Header struct {
	First, Last    protocol.Offset
	Position, Size int64
	// Aborted marks the records of an aborted transaction, but not its marker.
	Aborted bool

	producerID int64 // of transactional records, or else -1
}

// ReadHeaders is Read for one who hands out single offsets. The range ends with the
// batch that reaches last, if not sooner, and comes with its batches' headers, which
// overwrite scratch. To have the aborted ones marked, the span's Limit must be stable.
func (l *Log) ReadHeaders(span Span, last protocol.Offset, markAborted bool, scratch []Header) (Range, []Header, error) {
	v, err := l.viewAt(span.From)
	if err != nil || v.size == 0 || span.From >= span.Limit {
		return Range{}, nil, err
	}
	var r Range
	headers := scratch[:0]
	err = l.withCursor(&v.segment, func(c *cursor) (err error) {
		if headers, err = c.appendHeaders(headers, span, last); err != nil || len(headers) == 0 {
			return err
		}
		if r.File, err = v.file.acquire(); err == nil {
			r.pinned, r.bound = v.file, headers[len(headers)-1].Last+1
			r = r.Of(headers)
		}
		return err
	})
	if err != nil && !l.replaced(&v) {
		return Range{}, nil, l.readFailure(&v, span.From, err)
	} else if err == nil && (!markAborted || len(headers) == 0 || l.markAborted(r, span.From, headers)) {
		return r, headers, nil
	}
	r.Release()
	return l.ReadHeaders(span, last, markAborted, scratch)
}

func (c *cursor) appendHeaders(headers []Header, span Span, last protocol.Offset) ([]Header, error) {
	var bytes int64
	_, _, err := c.seek(c.segment.fractionAt(span.From),
		func(e indexEntry) bool { return e.offset <= span.From },
		func(at position, b batch.Batch) bool {
			if b.NextOffset() <= span.From {
				return false
			}
			if bytes += b.Size(); b.NextOffset() > span.Limit || bytes > span.MaxBytes && (len(headers) > 0 || !span.AtLeastOne) {
				return true
			}
			h := Header{First: b.BaseOffset(), Last: b.NextOffset() - 1, Position: int64(at), Size: b.Size(), producerID: -1}
			if b.IsTransactional() && !b.IsControl() {
				h.producerID = b.ProducerID()
			}
			headers = append(headers, h)
			return h.Last >= min(last, span.Limit-1)
		})
	return headers, err
}

// markAborted reports false if the range's segment has left the log.
func (l *Log) markAborted(r Range, from protocol.Offset, headers []Header) bool {
	aborted, current := l.abortedIn(r, from)
	for i := range headers {
		h := &headers[i]
		for len(aborted) > 0 && aborted[0].Marker < h.First {
			aborted = aborted[1:]
		}
		h.Aborted = h.producerID >= 0 && slices.ContainsFunc(aborted, func(a Aborted) bool { return a.ProducerID == h.producerID && a.First <= h.Last })
	}
	return current
}

// Of narrows the range to a run of its batches. Release only one of the two.
func (r Range) Of(headers []Header) Range {
	last := headers[len(headers)-1]
	r.Position, r.Size = headers[0].Position, last.Position+last.Size-headers[0].Position
	return r
}
