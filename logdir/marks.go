package logdir

import (
	"github.com/ottla/ottla/protocol"
)

// Compacted says how far a log lacks records that were once written to it. A log
// that copies such a part takes on its leader's.
type Compacted struct {
	// GapsBelow is the last offset at which a batch may begin after a gap. No CRC
	// covers a batch's offset, so anywhere else a gap is damage.
	GapsBelow protocol.Offset
	// DeletionsBelow is above every tombstone and marker that has expired. A replica
	// that ends before it may hold what one of those undid.
	DeletionsBelow protocol.Offset
}

// marks are what a log remembers of compaction. Each is the name of an empty file.
type marks struct {
	Compacted
	// cleaned is the first dirty offset. It only decides when to clean.
	cleaned protocol.Offset
}

var markSuffixes = [...]string{gapsSuffix, deletionsSuffix, cleanedSuffix}

// named returns the mark that files with that suffix stand for, or nil.
func (m *marks) named(suffix string) *protocol.Offset {
	switch suffix {
	case gapsSuffix:
		return &m.GapsBelow
	case deletionsSuffix:
		return &m.DeletionsBelow
	case cleanedSuffix:
		return &m.cleaned
	}
	return nil
}

func (m marks) raisedTo(other marks) marks {
	return marks{Compacted{max(m.GapsBelow, other.GapsBelow), max(m.DeletionsBelow, other.DeletionsBelow)}, max(m.cleaned, other.cleaned)}
}

func (m marks) limitedTo(end protocol.Offset) marks {
	return marks{Compacted{min(m.GapsBelow, end), min(m.DeletionsBelow, end)}, min(m.cleaned, end)}
}

// moveMarks durably changes the files from what current says, and current with them.
func (l *Log) moveMarks(current *marks, to marks) error {
	for _, suffix := range markSuffixes {
		if mark, next := current.named(suffix), *to.named(suffix); *mark != next {
			if err := l.dir.moveMarker(l.folder, suffix, *mark, next); err != nil {
				return err
			}
			*mark = next
		}
	}
	return nil
}

// setMarks needs the maintaining token.
func (l *Log) setMarks(to marks) error {
	moved := l.marks
	err := l.moveMarks(&moved, to)
	l.writing.lock()
	defer l.writing.unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marks = moved
	for _, s := range l.segments {
		s.gapsBelow = moved.GapsBelow
	}
	return err
}

// Compacted is true of all that was read from the log before the call.
func (l *Log) Compacted() Compacted {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.marks.Compacted
}

// Inherit prepares the log for copying from the leader of that epoch, whose log
// is compacted so far.
func (l *Log) Inherit(leader Compacted, epoch protocol.LeaderEpoch) error {
	l.mu.Lock()
	own, end := l.marks, l.end
	l.mu.Unlock()
	if leader.GapsBelow <= end || own.raisedTo(marks{Compacted: leader}) == own {
		return nil
	}
	l.maintaining.lock()
	defer l.maintaining.unlock()
	l.writing.lock()
	err := l.checkFence(epoch)
	l.writing.unlock()
	if err == nil {
		err = l.dir.fs.Mkdir(l.folder)
	}
	if err == nil {
		err = l.setMarks(l.marks.raisedTo(marks{Compacted: leader}))
	}
	return storageError(err)
}

// disinherit gives up what was inherited and never copied, as a replica must that
// comes to lead by an unclean election.
func (l *Log) disinherit() {
	l.mu.Lock()
	own, end := l.marks, l.end
	l.mu.Unlock()
	if own.limitedTo(end) == own {
		return
	}
	l.maintaining.lock()
	defer l.maintaining.unlock()
	if err := l.setMarks(l.marks.limitedTo(end)); err != nil {
		_ = l.failLoudly(err)
	}
}

// mayFollow reports whether a batch may begin at base after one that ends at next.
func mayFollow(next, base, gapsBelow protocol.Offset) bool {
	return base == next || next < base && base <= gapsBelow
}
