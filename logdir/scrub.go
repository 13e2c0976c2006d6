package logdir

import (
	"slices"
	"time"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// The scrub pauses after each chunk, which holds it near 100 MiB/s.
const (
	scrubChunk = 4 << 20
	scrubPause = 40 * time.Millisecond
)

// scrub reads once, in the background, the bytes that recovery took on trust.
// Fetches never look at the bytes they send, so nothing else would see damage.
func (d *Dir) scrub() {
	var unpaused int64
	pace := func(b batch.Batch) error {
		if unpaused += b.Size(); unpaused >= scrubChunk {
			if unpaused = 0; !d.pause(scrubPause) {
				return errClosed
			}
		}
		return nil
	}
	for {
		select {
		case <-d.closing:
			return
		case <-d.scrubDue:
		}
		d.mu.Lock()
		logs := d.unscrubbed
		d.unscrubbed = nil
		d.mu.Unlock()
		for _, l := range logs {
			l.scrub(pace)
		}
	}
}

// distrust removes a damaged segment's snapshot, so that the next start reads
// the segment before it lets anyone append.
func (l *Log) distrust(base protocol.Offset) {
	l.maintaining.lock()
	defer l.maintaining.unlock()
	if l.dir.fs.Remove(fileName(l.folder, base, snapshotSuffix)) == nil {
		_ = l.dir.syncDir(l.folder) // at worst the scrub finds the damage again
	}
}

func (l *Log) scrub(pace func(batch.Batch) error) {
	l.mu.Lock()
	views := make([]view, len(l.segments))
	for i, s := range l.segments {
		views[i] = view{*s, l.generation}
	}
	epochs := slices.Clone(l.epochs)
	l.mu.Unlock()
	for _, v := range slices.Backward(views) { // the newest are the likeliest to be fetched
		var at position
		err := v.scan(0, v.base, max(0, v.snapshotted), func(b batch.Batch) error {
			if epoch := epochs.at(b.BaseOffset()); epoch != protocol.NoLeaderEpoch && epoch != b.LeaderEpoch() { // no CRC covers it
				return v.damage(at, "the batch of leader epoch %d says %d", epoch, b.LeaderEpoch())
			}
			if b.NextOffset() > v.next {
				return v.damage(at, "the batch ends at offset %d, and the segment at %d", b.NextOffset(), v.next)
			}
			at += position(b.Size())
			return pace(b)
		})
		if err != nil && !l.replaced(&v) { // compaction has checked what it copied
			_ = l.readFailure(&v, v.next-1, err) // takes a damaged log offline
			return
		}
	}
}
