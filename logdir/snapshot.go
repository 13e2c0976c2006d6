package logdir

import (
	"errors"
	"io/fs"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol"
)

// A segment's snapshot file lets recovery skip the bytes that it describes. Its
// first block sums the segment up and lists its aborted transactions. Its second
// holds the log's epochs, producers and undecided transactions at that point. It
// is written only after those bytes and their index entries are durable, and
// after the snapshots of all earlier segments.

const (
	// snapshotInterval bounds what recovery reads of a log that is being synced.
	snapshotInterval = 64 << 20
	// minSnapshotBytes is below what is quicker to read again than to sum up.
	minSnapshotBytes = 256 << 10
	// summaryBytes is the size of a first block with no aborted transaction.
	summaryBytes = blockOverhead + 8*8
)

// A summary is a snapshot's first block.
type summary struct {
	extent
	indexCount int
	indexLast  position
}

// encodeSnapshot needs the writing token.
func (c *contents) encodeSnapshot(s *segment) []byte {
	return appendBlock(s.encodeSummary(), c.appendTransactions(c.producers.appendTo(c.epochs.appendTo(nil))))
}

func (s *segment) encodeSummary() []byte {
	var sum []byte
	for _, v := range []int64{
		int64(s.next), int64(s.size), s.firstTimestamp, s.maxTimestamp, s.firstAppendMs, s.lastAppendMs,
		int64(s.index.count), int64(s.index.last),
	} {
		sum = kbin.AppendInt64(sum, v)
	}
	for _, a := range s.aborted {
		sum = a.appendTo(sum)
	}
	return appendBlock(nil, sum)
}

// readSummary returns nil if the segment has no usable snapshot.
func (l *Log) readSummary(s *segment) (*summary, error) {
	name := fileName(l.folder, s.base, snapshotSuffix)
	data, err := readFile(l.dir.fs, name, summaryBytes)
	if err == nil && len(data) == summaryBytes && blockSize(data) > summaryBytes {
		data, err = readFile(l.dir.fs, name, blockSize(data))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return decodeSummary(data), err
}

func decodeSummary(data []byte) *summary {
	block, _, err := cutBlock(data)
	if err != nil {
		return nil
	}
	r := kbin.Reader{Src: block}
	sum := &summary{
		extent{protocol.Offset(r.Int64()), position(r.Int64()), r.Int64(), r.Int64(), r.Int64(), r.Int64(), nil},
		int(r.Int64()), position(r.Int64()),
	}
	sum.aborted = readAborted(&r)
	return sum
}

// readState loads a snapshot's second block into c, and reports whether it could.
func (l *Log) readState(s *segment, c *contents) bool {
	data, err := readFile(l.dir.fs, fileName(l.folder, s.base, snapshotSuffix), math.MaxInt32)
	if err == nil {
		_, data, err = cutBlock(data)
	}
	if err == nil {
		data, _, err = cutBlock(data)
	}
	if err != nil {
		return false
	}
	r := kbin.Reader{Src: data}
	c.epochs, c.producers = readEpochs(&r), readProducers(&r)
	c.readTransactions(&r)
	return true
}

// snapshot saves the sealed segments' snapshots, and the active segment's if it
// has grown by at least minBytes. It needs the maintaining token.
func (l *Log) snapshot(minBytes position) error {
	due, err := l.dueSnapshots(minBytes)
	if err != nil || len(due) == 0 {
		return err
	}
	if err := l.Sync(); err != nil {
		return err
	}
	for _, d := range due {
		sum := decodeSummary(d.data)
		if sum.indexCount > 0 {
			if err := l.dir.syncFile(d.indexFile); err != nil {
				return err
			}
		}
		if err := l.dir.replaceFile(fileName(l.folder, d.segment.base, snapshotSuffix), d.data); err != nil {
			return err
		}
		l.mu.Lock()
		if d.segment.snapshotted = sum.size; d.sealed {
			d.segment.unsaved = nil
		}
		l.mu.Unlock()
	}
	return nil
}

type dueSnapshot struct {
	segment   *segment
	indexFile *file
	sealed    bool
	data      []byte
}

func (l *Log) dueSnapshots(minBytes position) (due []dueSnapshot, err error) {
	l.writing.lock()
	defer l.writing.unlock()
	if err := l.offline(); err != nil {
		return nil, err
	}
	for _, s := range l.segments {
		d := dueSnapshot{s, s.index.file, s != l.active(), s.unsaved}
		if !d.sealed && s.size-s.snapshotted > minBytes {
			d.data = l.encodeSnapshot(s)
		}
		if d.data != nil {
			if err := l.flushIndex(s); err != nil {
				return nil, err
			}
			due = append(due, d)
		}
	}
	return due, nil
}
