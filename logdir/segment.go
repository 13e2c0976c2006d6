package logdir

import (
	"errors"
	"fmt"
	"io"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A segment is one file of batches. Readers work on a copy, made under the
// log's lock, which stays true as the file grows.
type segment struct {
	base protocol.Offset
	extent
	file  *file
	index index
	// gapsBelow is the log's mark of that name.
	gapsBelow protocol.Offset

	// snapshotted is the size that the segment's snapshot file describes, or -1.
	snapshotted position
	// unsaved is a sealed segment's snapshot, until it is written.
	unsaved []byte
}

// An extent is what a segment holds.
type extent struct {
	next           protocol.Offset
	size           position
	firstTimestamp int64 // of the first batch, which the segment's age counts from
	maxTimestamp   int64
	// The broker's clock stands in for records that have no timestamp.
	firstAppendMs, lastAppendMs int64
	// aborted has the transactions whose abort marker is here, in that order.
	aborted []Aborted
}

func (l *Log) newSegment(base protocol.Offset) *segment {
	return &segment{
		base:        base,
		extent:      extent{next: base, firstTimestamp: protocol.NoTimestamp, maxTimestamp: protocol.NoTimestamp},
		file:        l.dir.files.file(fileName(l.folder, base, segmentSuffix)),
		index:       index{file: l.dir.files.file(fileName(l.folder, base, indexSuffix))},
		snapshotted: -1,
	}
}

// extend accounts for a batch that the file now holds at its end.
func (s *segment) extend(b batch.Batch, nowMs int64) {
	if s.size == 0 {
		s.firstTimestamp, s.firstAppendMs = b.MaxTimestamp(), nowMs
	}
	s.index.maybeAdd(indexEntry{b.BaseOffset(), s.size, s.maxTimestamp})
	s.next = b.NextOffset()
	s.size += position(b.Size())
	if b.Count() > 0 {
		s.maxTimestamp = max(s.maxTimestamp, b.MaxTimestamp())
	}
	s.lastAppendMs = nowMs
}

// newestMs is the time that the segment's age is judged by.
func (s *segment) newestMs() int64 {
	if s.maxTimestamp < 0 {
		return s.lastAppendMs
	}
	return s.maxTimestamp
}

func (s *segment) retire() {
	s.file.retire()
	s.index.file.retire()
}

// A DamageError says where a log is not as it was written.
type DamageError struct {
	File     string
	Position int64
	Reason   string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at position %d: %s", e.File, e.Position, e.Reason)
}

func (s *segment) damage(at position, format string, args ...any) *DamageError {
	return &DamageError{s.file.cache.fs.Path(s.file.name), int64(at), fmt.Sprintf(format, args...)}
}

// A window holds every batch header from one index entry to the next.
type window [indexInterval + batch.HeaderSize]byte

// A cursor finds batches in a segment by reading their headers alone.
type cursor struct {
	segment *segment
	file    vfs.File
	window  *window
	// The window holds the file's bytes from start to end.
	start, end position
}

// seek returns the position and header of the first batch that is wanted,
// starting from the last index entry that is before it. If there is none, the
// position is the segment's size and the header is nil. The header is valid
// until the next call.
func (c *cursor) seek(near float64, before func(indexEntry) bool, wanted func(position, batch.Batch) bool) (position, batch.Batch, error) {
	s := c.segment
	c.start, c.end = 0, 0 // the search uses the window
	from := s.index.floor(indexEntry{s.base, 0, protocol.NoTimestamp}, before, near, c.window[:])
	at, next := from.position, from.offset
	for at < s.size {
		header, err := c.header(at)
		if err != nil {
			return 0, nil, err
		}
		if !header.HeaderValid() || !mayFollow(next, header.BaseOffset(), s.gapsBelow) || at+position(header.Size()) > s.size {
			return 0, nil, s.damage(at, "no batch with offset %d begins there", next)
		}
		if wanted(at, header) {
			return at, header, nil
		}
		at, next = at+position(header.Size()), header.NextOffset()
	}
	return at, nil, nil
}

// seekOffset finds the batch that holds offset, or in a gap the next one.
func (c *cursor) seekOffset(offset protocol.Offset) (position, batch.Batch, error) {
	return c.seek(c.segment.fractionAt(offset),
		func(e indexEntry) bool { return e.offset <= offset },
		func(_ position, header batch.Batch) bool { return header.NextOffset() > offset })
}

// fractionAt is how far into the segment offset would lie if all records were alike.
func (s *segment) fractionAt(offset protocol.Offset) float64 {
	return float64(offset-s.base) / float64(max(1, s.next-s.base))
}

// seekPosition finds the batch that holds the byte at target.
func (c *cursor) seekPosition(target position) (position, batch.Batch, error) {
	return c.seek(float64(target)/float64(max(1, c.segment.size)),
		func(e indexEntry) bool { return e.position <= target },
		func(at position, header batch.Batch) bool { return at+position(header.Size()) > target })
}

// endBefore returns the offset after the batch that ends at that position.
func (c *cursor) endBefore(at position) (protocol.Offset, error) {
	if at == 0 {
		return c.segment.base, nil
	}
	_, header, err := c.seekPosition(at - 1)
	if err != nil {
		return 0, err
	}
	return header.NextOffset(), nil
}

func (c *cursor) header(at position) (batch.Batch, error) {
	if at+batch.HeaderSize > c.end {
		n, err := c.file.ReadAt(c.window[:min(position(len(c.window)), c.segment.size-at)], int64(at))
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if n < batch.HeaderSize {
			return nil, c.segment.damage(at, "the file ends inside a batch")
		}
		c.start, c.end = at, at+position(n)
	}
	return c.window[at-c.start:][:batch.HeaderSize], nil
}

// scan reads a segment's batches in full, from the one at the given position
// and offset until size, and checks each before it is visited.
func (s *segment) scan(at position, next protocol.Offset, size position, visit func(batch.Batch) error) error {
	const readAhead = 256 << 10
	f, err := s.file.acquire()
	if err != nil {
		return err
	}
	defer s.file.release()
	var buffer, data []byte // data is the part of buffer from at onwards
	fill := func(need int64) error {
		if int64(len(data)) >= need {
			return nil
		}
		if need > int64(size-at) {
			return s.damage(at, "the file ends inside a batch")
		}
		want := min(max(need, readAhead), int64(size-at))
		if int64(len(buffer)) < want {
			buffer = make([]byte, want)
		}
		data = buffer[:want]
		_, err := f.ReadAt(data, int64(at))
		if errors.Is(err, io.EOF) {
			return s.damage(at, "the file is shorter than it was")
		}
		return err
	}
	for at < size {
		if err := fill(batch.HeaderSize); err != nil {
			return err
		}
		if header := batch.Batch(data); !header.HeaderValid() || !mayFollow(next, header.BaseOffset(), s.gapsBelow) {
			return s.damage(at, "no batch with offset %d begins there", next)
		}
		n := batch.Batch(data).Size()
		if err := fill(n); err != nil {
			return err
		}
		b := batch.Batch(data[:n])
		if !b.ChecksumValid() {
			return s.damage(at, "the CRC of the batch at offset %d does not match", next)
		}
		at, next, data = at+position(n), b.NextOffset(), data[n:]
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}
