package logdir

import (
	"fmt"
	"math"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Import appends whole batches of another cluster's log, whose CRCs the caller has
// checked. They may skip offsets below gapsBelow. After a failure, only recovery
// can make the log fit for use again.
//
// Nobody can tell where the other log's segments ended, and one that ended sooner
// here would expire sooner. So a segment is as long as it can be.
func (l *Log) Import(records []byte, gapsBelow protocol.Offset, nowMs int64) error {
	if len(records) == 0 {
		return nil
	}
	offsets, err := l.Offsets()
	if err != nil {
		return err
	}
	next, gaps := offsets.End, false
	for b := range batchesOf(records) {
		if !mayFollow(next, b.BaseOffset(), gapsBelow) {
			return fmt.Errorf("the batch at offset %d cannot follow offset %d", b.BaseOffset(), next)
		}
		next, gaps = b.NextOffset(), gaps || b.BaseOffset() != next
	}
	if gaps {
		if err := l.Inherit(Compacted{GapsBelow: gapsBelow}, math.MaxInt32); err != nil {
			return err
		}
	}
	l.writing.lock()
	defer l.writing.unlock()
	if err := l.writeAll(records, nowMs); err != nil {
		l.fail(err)
		return err
	}
	return nil
}

// writeAll is write for many batches at once, since a log may hold very small ones.
func (l *Log) writeAll(records []byte, nowMs int64) error {
	if s := l.active(); s == nil || s.size > 0 && int64(s.size)+int64(len(records)) > math.MaxInt32 {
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
	if _, err := f.WriteAt(records, int64(s.size)); err != nil {
		return err
	}
	l.mu.Lock()
	for b := range batchesOf(records) {
		seenMs := nowMs
		if b.MaxTimestamp() > 0 { // or every producer that the log ever had would count as active
			seenMs = min(nowMs, b.MaxTimestamp())
		}
		l.track(s, b, seenMs)
	}
	s.lastAppendMs, l.highWatermark = nowMs, l.end
	l.undecided.forget(l.highWatermark)
	l.scheduleSync()
	due := s.size-s.snapshotted >= snapshotInterval
	l.mu.Unlock()
	if due {
		l.dir.scheduleSnapshot(l)
	}
	if s.index.count-s.index.written >= flushEntries {
		return l.flushIndex(s)
	}
	return nil
}

func batchesOf(records []byte) func(func(batch.Batch) bool) {
	return func(yield func(batch.Batch) bool) {
		for rest := batch.Batch(records); len(rest) > 0 && yield(rest[:rest.Size()]); rest = rest[rest.Size():] {
		}
	}
}
