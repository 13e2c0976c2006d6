package logdir

import (
	"errors"
	"fmt"

	"github.com/ottla/ottla/protocol"
)

// Truncate durably removes the batch that holds offset and all after it, with any
// gap before it. If that reaches below the log's start, the log is left empty at offset.
//
// Bytes already handed to sendfile may change under their receiver, which must
// check what it gets.
func (l *Log) Truncate(offset protocol.Offset, epoch protocol.LeaderEpoch) error {
	return l.rebuild(epoch, func() error {
		if offset >= l.end {
			return nil
		}
		if offset < l.start {
			return l.reset(offset)
		}
		last := *l.segments[l.segmentIndex(offset)]
		err := l.withCursor(&last, func(c *cursor) error {
			at, _, err := c.seekOffset(offset)
			if err == nil {
				last.next, err = c.endBefore(at)
				last.size = at
			}
			return err
		})
		if err != nil {
			return err
		}
		if last.next < l.start {
			return l.reset(offset)
		}
		if err := l.forgetDurable(last.next); err != nil {
			return err
		}
		if err := l.cutFiles(&last); err != nil {
			return err
		}
		return l.reload()
	})
}

// Reset durably empties the log, so that it starts and ends at offset.
func (l *Log) Reset(offset protocol.Offset, epoch protocol.LeaderEpoch) error {
	return l.rebuild(epoch, func() error { return l.reset(offset) })
}

// rebuild runs a change after whose failure the files and memory may disagree.
func (l *Log) rebuild(epoch protocol.LeaderEpoch, change func() error) error {
	return l.exclusively(func() error {
		if err := l.checkFence(epoch); err != nil {
			return err
		}
		if err := change(); errors.Is(err, errNothingChanged) {
			return storageError(err)
		} else if err != nil {
			return l.failLoudly(err)
		}
		return nil
	})
}

func (l *Log) reset(offset protocol.Offset) error {
	if err := l.forgetDurable(0); err != nil {
		return err
	}
	if err := l.dir.removeFolders([]string{l.folder}); err != nil {
		return err
	}
	if offset > 0 {
		if err := l.dir.fs.Mkdir(l.folder); err != nil {
			return err
		}
		if err := l.dir.touch(fileName(l.folder, offset, startSuffix)); err != nil {
			return err
		}
		if err := l.syncFolder(true); err != nil {
			return err
		}
	}
	return l.reload()
}

// forgetDurable lowers the checkpoint first, or a crash would look like damage.
func (l *Log) forgetDurable(from protocol.Offset) error {
	l.mu.Lock()
	synced := l.synced
	l.synced, l.highWatermark = min(synced, from), min(l.highWatermark, from)
	l.mu.Unlock()
	err := l.dir.writeCheckpoint()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cutting = err == nil; err != nil { // a full disk, say
		l.synced = synced
		return fmt.Errorf("%w: %w", errNothingChanged, err)
	}
	return nil
}

var errNothingChanged = errors.New("cannot truncate the log yet")

func (l *Log) reload() error {
	found, err := l.recover(l.synced, false)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.retire()
	l.contents = found
	l.generation, l.cutting = l.generation+1, false
	l.mu.Unlock()
	l.dir.scheduleSnapshot(l)
	return nil
}
