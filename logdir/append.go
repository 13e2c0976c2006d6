package logdir

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Rolling says when a log starts a new segment.
type Rolling struct {
	SegmentBytes int64
	SegmentMs    int64
}

// Appended says where a batch is in the log.
type Appended struct {
	Base, Next   protocol.Offset
	MaxTimestamp int64
	// Duplicate means that the batch was there already, and was not written again.
	Duplicate bool
}

// Append stamps a validated batch with its offsets and the leader's epoch, and
// writes it. It returns before the batch is durable. If it fails, nothing of
// the batch is stored.
func (l *Log) Append(b batch.Batch, epoch protocol.LeaderEpoch, rolling Rolling, nowMs int64) (Appended, error) {
	return l.AppendGuarded(b, Guard{}, epoch, rolling, nowMs)
}

// AppendGuarded is Append for a batch that may begin a transaction only while its guard holds.
func (l *Log) AppendGuarded(b batch.Batch, guard Guard, epoch protocol.LeaderEpoch, rolling Rolling, nowMs int64) (Appended, error) {
	l.writing.lock()
	defer l.writing.unlock()
	return l.append(b, epoch, rolling, nowMs, func() (*producedBatch, error) { return l.checkProducer(b, guard) })
}

// append needs the writing token. check returns the earlier append that b repeats,
// if any, or why b may not follow.
func (l *Log) append(b batch.Batch, epoch protocol.LeaderEpoch, rolling Rolling, nowMs int64, check func() (*producedBatch, error)) (Appended, error) {
	if b.Size() > rolling.SegmentBytes {
		return Appended{}, protocol.Errorf(kerr.RecordListTooLarge,
			"the batch has %d bytes, and the topic's segment.bytes is %d", b.Size(), rolling.SegmentBytes)
	}
	if err := l.checkFence(epoch); err != nil {
		return Appended{}, err
	}
	// As in Kafka, a batch rolls a full segment even if it is then refused, or is a
	// duplicate. A failure counts only for a batch that is to be written.
	var writeErr error
	if s := l.active(); s != nil && s.isFull(b, rolling, nowMs) {
		writeErr = l.roll()
	}
	earlier, err := check()
	if err != nil {
		return Appended{}, err
	}
	if earlier != nil {
		return Appended{earlier.base, earlier.base + protocol.Offset(b.Count()), earlier.maxTimestamp, true}, nil
	}
	b.Stamp(l.end, epoch)
	if writeErr == nil {
		writeErr = l.write(b, nowMs)
	}
	if writeErr != nil {
		l.dir.reportWriteFailure(writeErr)
		l.noteDeferred(b, nowMs)
		return Appended{}, storageError(writeErr)
	}
	delete(l.deferred, b.ProducerID())
	return Appended{b.BaseOffset(), b.NextOffset(), b.MaxTimestamp(), false}, nil
}

func (l *Log) write(b batch.Batch, nowMs int64) error {
	if l.active() == nil {
		if err := l.roll(); err != nil {
			return err
		}
	}
	s := l.active()
	f, err := s.file.acquire()
	if err != nil {
		return err
	}
	defer s.file.release()
	if _, err := f.WriteAt(b, int64(s.size)); err != nil {
		// A fragment left here would pass for a torn tail, with later segments behind it.
		l.syncing.lock()
		defer l.syncing.unlock()
		if cutErr := errors.Join(f.Truncate(int64(s.size)), l.dir.sync(f)); cutErr != nil {
			return l.failLoudly(errors.Join(err, cutErr))
		}
		return err
	}
	l.mu.Lock()
	l.track(s, b, nowMs)
	l.undecided.forget(l.highWatermark)
	l.scheduleSync()
	due := s.size-s.snapshotted >= snapshotInterval && l.dir.options.Fsync
	l.mu.Unlock()
	if due {
		l.dir.scheduleSnapshot(l)
	}
	if s.index.count-s.index.written >= flushEntries {
		_ = l.flushIndex(s) // the entries stay in memory, for the next try
	}
	return nil
}

// track accounts for a batch at the end of s, the active segment.
func (c *contents) track(s *segment, b batch.Batch, nowMs int64) {
	s.extend(b, nowMs)
	if b.ProducerID() >= 0 {
		if p := c.producers.record(b, nowMs); b.IsTransactional() {
			c.trackTransaction(s, p, b)
		}
	}
	c.epochs.assign(b.LeaderEpoch(), b.BaseOffset())
	c.end = s.next
}

func (s *segment) isFull(b batch.Batch, rolling Rolling, nowMs int64) bool {
	ageMs := nowMs - s.firstAppendMs
	if s.firstTimestamp >= 0 { // as in Kafka, replayed history rolls by its own time
		ageMs = b.MaxTimestamp() - s.firstTimestamp
	}
	return s.size > 0 && (int64(s.size)+b.Size() > rolling.SegmentBytes || ageMs > rolling.SegmentMs)
}

// flushIndex needs the writing token.
func (l *Log) flushIndex(s *segment) error {
	flushed, err := s.index.flushed()
	l.mu.Lock()
	defer l.mu.Unlock()
	s.index = flushed
	return err
}

// roll starts a segment at the log's end. It needs the writing token, and waits
// for no sync: recovery cuts a segment that outlived its predecessor's tail.
func (l *Log) roll() error {
	sealed := l.active()
	if sealed == nil {
		if err := l.dir.fs.Mkdir(l.folder); err != nil {
			return err
		}
	}
	s := l.newSegment(l.end)
	s.gapsBelow = l.marks.GapsBelow
	if _, err := s.file.create(); err != nil {
		return fmt.Errorf("start a segment: %w", err)
	}
	s.file.release()
	var snapshot []byte
	if sealed != nil {
		snapshot = l.encodeSnapshot(sealed)
	}
	l.mu.Lock()
	l.segments = append(l.segments, s)
	l.folderVersion++
	if sealed != nil {
		sealed.unsaved = snapshot
	}
	l.mu.Unlock()
	if sealed != nil {
		l.dir.scheduleSnapshot(l)
	}
	return nil
}
