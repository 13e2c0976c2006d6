package logdir

import (
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A Found is a record that a search by time arrived at.
type Found struct {
	Offset      protocol.Offset
	Timestamp   int64
	LeaderEpoch protocol.LeaderEpoch
}

// FindTime returns the first record whose time is at or after timestamp, or nil.
// It fails if it meets a compressed record of more than maxRecordBytes.
func (l *Log) FindTime(timestamp int64, codecs *batch.Codecs, maxRecordBytes int64) (*Found, error) {
	l.mu.Lock()
	from, err := l.start, l.err
	l.mu.Unlock()
	for err == nil {
		v, ok := l.firstViewReaching(timestamp, from)
		if !ok {
			break
		}
		var found *Found
		if found, from, err = l.findInView(&v, timestamp, from, codecs, maxRecordBytes); found != nil {
			return found, nil
		}
	}
	return nil, err
}

// FindMaxTime returns the first record with the log's latest time, or nil. As in
// Kafka, that may be a deleted record whose segment is still there.
func (l *Log) FindMaxTime(codecs *batch.Codecs, maxRecordBytes int64) (*Found, error) {
	l.mu.Lock()
	var v view
	for _, s := range l.segments {
		if s.size > 0 && (v.size == 0 || s.maxTimestamp > v.maxTimestamp) {
			v = view{*s, l.generation}
		}
	}
	err := l.err
	l.mu.Unlock()
	if err != nil || v.size == 0 {
		return nil, err
	}
	found, _, err := l.findInView(&v, v.maxTimestamp, 0, codecs, maxRecordBytes)
	if found == nil && err == nil && l.replaced(&v) {
		return l.FindMaxTime(codecs, maxRecordBytes)
	}
	return found, err
}

func (l *Log) firstViewReaching(timestamp int64, from protocol.Offset) (view, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.segments {
		if s.next > from && s.size > 0 && s.maxTimestamp >= timestamp {
			return view{*s, l.generation}, true
		}
	}
	return view{}, false
}

// findInView looks in the first batch that can hold a match, and returns where
// to go on if it holds none, which happens when from is inside it.
func (l *Log) findInView(v *view, timestamp int64, from protocol.Offset, codecs *batch.Codecs, maxRecordBytes int64) (found *Found, next protocol.Offset, err error) {
	next = v.next
	var tooLarge error // no fault of the file
	err = l.withCursor(&v.segment, func(c *cursor) error {
		at, header, err := c.seek(0.5,
			func(e indexEntry) bool { return e.maxBefore < timestamp || e.offset <= from },
			func(_ position, h batch.Batch) bool {
				return h.MaxTimestamp() >= timestamp && h.NextOffset() > from && h.Count() > 0
			})
		if err != nil || header == nil {
			return err
		}
		next = header.NextOffset()
		return v.scan(at, header.BaseOffset(), at+position(header.Size()), func(b batch.Batch) error {
			return codecs.Walk(b, func(r batch.Record) error {
				if found == nil && tooLarge == nil {
					tooLarge = b.CheckRecordSize(&r, maxRecordBytes)
				}
				offset := b.BaseOffset() + protocol.Offset(r.OffsetDelta)
				if found == nil && tooLarge == nil && r.Timestamp >= timestamp && offset >= from {
					found = &Found{offset, r.Timestamp, b.LeaderEpoch()}
				}
				return nil
			})
		})
	})
	if err != nil && l.replaced(v) {
		return nil, from, nil
	} else if err != nil {
		if offsets, _ := l.Offsets(); offsets.Start >= v.next { // retention took the segment meanwhile
			return nil, offsets.Start, nil
		}
		return nil, 0, l.readFailure(v, v.next-1, err)
	}
	return found, next, tooLarge
}
