package logdir

import (
	"errors"
	"maps"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// Retention says how much a log keeps. A negative value sets no limit.
type Retention struct {
	Ms    int64
	Bytes int64
}

// Expire deletes the oldest segments that retention no longer needs, as far as
// they lie below limit, the high watermark.
func (l *Log) Expire(retention Retention, limit protocol.Offset, nowMs int64) error {
	l.maintaining.lock()
	defer l.maintaining.unlock()
	l.mu.Lock()
	start, size := l.start, l.size()
	for _, s := range l.segments {
		size -= int64(s.size)
		tooOld := retention.Ms >= 0 && nowMs-s.newestMs() > retention.Ms
		tooBig := retention.Bytes >= 0 && size >= retention.Bytes
		if s.next > limit || !tooOld && !tooBig && s.next > start {
			break
		}
		start = max(start, s.next)
	}
	l.mu.Unlock()
	return l.advanceStart(start)
}

// DeleteBefore durably raises the log's start, at most to its end, and frees
// the segments that lie wholly below it.
func (l *Log) DeleteBefore(offset protocol.Offset) error {
	l.maintaining.lock()
	defer l.maintaining.unlock()
	return l.advanceStart(offset)
}

// ExpireProducers forgets the producers that last wrote before the given time.
func (l *Log) ExpireProducers(beforeMs int64) {
	l.writing.lock()
	defer l.writing.unlock()
	l.producers.expire(beforeMs)
	maps.DeleteFunc(l.verifications, func(_ int64, v *verification) bool { return v.seenMs < beforeMs })
	maps.DeleteFunc(l.deferred, func(_ int64, d deferredBatch) bool { return d.seenMs < beforeMs })
}

// advanceStart needs the maintaining token.
func (l *Log) advanceStart(start protocol.Offset) error {
	offsets, err := l.Offsets()
	if err != nil {
		return err
	}
	if start = min(start, offsets.End); start > offsets.Start {
		if err := l.moveStart(offsets.Start, start); err != nil {
			return storageError(err)
		}
	}
	return storageError(l.dropSegments())
}

func (l *Log) moveStart(from, to protocol.Offset) error {
	// A start beyond the durable end would look like damage after a power cut.
	if err := l.Sync(); err != nil {
		return err
	}
	if err := l.dir.moveMarker(l.folder, startSuffix, from, to); err != nil {
		return err
	}
	l.writing.lock()
	defer l.writing.unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.start = to
	l.epochs.dropBefore(to)
	return nil
}

// dropSegments removes the segments below the start.
func (l *Log) dropSegments() error {
	l.writing.lock()
	var err error
	if s := l.active(); s != nil && s.size > 0 && s.next <= l.start {
		err = l.roll()
	}
	n := l.segmentIndex(l.start)
	l.writing.unlock()
	if n <= 0 {
		return err
	}
	// Producers live on in the later snapshots. A disk too full for those must
	// still be freed, at the cost of forgetting them in a crash.
	if err := l.snapshot(0); err != nil {
		l.dir.reportWriteFailure(err)
	}
	if err := l.Sync(); err != nil { // the remaining segments must have durable names
		return err
	}
	l.writing.lock()
	l.mu.Lock()
	dropped := l.segments[:n]
	l.segments = slices.Clone(l.segments[n:])
	l.mu.Unlock()
	l.writing.unlock()
	for _, s := range dropped {
		s.retire()
		err = errors.Join(err, l.removeSegment(s.base))
	}
	return err
}

func (l *Log) removeSegment(base protocol.Offset) (err error) {
	for _, suffix := range []string{segmentSuffix, indexSuffix, snapshotSuffix} {
		err = errors.Join(err, l.dir.fs.Remove(fileName(l.folder, base, suffix)))
	}
	return err
}
