package logdir

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Follow notes that another broker leads from this epoch on, so that no append of
// this broker's own can land afterwards.
func (l *Log) Follow(epoch protocol.LeaderEpoch) {
	l.refuseLaterEpochs(epoch)
	l.writing.lock()
	defer l.writing.unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fence = epoch
	l.epochs = slices.DeleteFunc(l.epochs, func(e epochStart) bool { return e.start >= l.end })
}

// Replicate appends, unchanged, the batches that were fetched from the leader of
// that epoch. It stops at the first that it cannot trust.
//
// A leader that is deposed may truncate and write again under bytes that sendfile
// has yet to deliver. Those have a valid CRC and a later epoch (KAFKA-18723).
func (l *Log) Replicate(records []byte, epoch protocol.LeaderEpoch, rolling Rolling, nowMs int64) error {
	l.writing.lock()
	defer l.writing.unlock()
	if err := l.checkFence(epoch); err != nil {
		return err
	}
	for {
		b, rest, err := batch.Cut(records)
		switch {
		case err != nil || b == nil:
			return err
		case !b.HeaderValid() || !b.ChecksumValid():
			return protocol.Errorf(kerr.CorruptMessage, "the leader's batch at offset %d is damaged", l.end)
		case !mayFollow(l.end, b.BaseOffset(), l.marks.GapsBelow) || b.LeaderEpoch() > epoch || b.LeaderEpoch() < l.lastEpoch():
			return protocol.Errorf(kerr.CorruptMessage, "the leader's batch at offset %d of epoch %d cannot follow offset %d in epoch %d",
				b.BaseOffset(), b.LeaderEpoch(), l.end, epoch)
		}
		if s := l.active(); s != nil && s.isFull(b, rolling, nowMs) {
			err = l.roll()
		}
		if err == nil {
			err = l.write(b, nowMs)
		}
		if err != nil {
			l.dir.reportWriteFailure(err)
			return storageError(err)
		}
		records = rest
	}
}
