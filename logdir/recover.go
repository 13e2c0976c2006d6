package logdir

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A recovery rebuilds a log from its folder. What it finds decides what it does:
//
//	segments wholly below the start marker   retention was interrupted: remove them
//	a swap file                              compaction was interrupted: finish the swap
//	a gap below the mark for gaps            compaction left it: read on
//	bytes that a snapshot describes          trust them; the scrub reads them later
//	a missing or bad snapshot or index       read the segment, and rebuild both
//	a bad batch or a gap, at or past known   a torn tail: cut there, and say so
//	the same, or the log's end, below known  damage: change nothing, unless repairing
type recovery struct {
	*Log
	found contents
	// known is the highest offset that was ever recorded as durable.
	known  protocol.Offset
	repair bool
	nowMs  int64
}

// recover returns the log's contents, synced. It needs the log to itself.
func (l *Log) recover(known protocol.Offset, repair bool) (contents, error) {
	r := recovery{Log: l, known: known, repair: repair, nowMs: time.Now().UnixMilli()}
	if err := r.run(); err != nil {
		r.found.retire()
		return contents{}, err
	}
	return r.found, nil
}

// read finds all that is sound, and where reading had to resume.
func (r *recovery) read() (resume int, torn *DamageError, err error) {
	if err = r.list(); err == nil {
		resume, err = r.skipSnapshotted()
	}
	if err == nil {
		torn, err = r.replay(resume)
	}
	return resume, torn, err
}

func (r *recovery) run() error {
	c := &r.found
	resume, torn, err := r.read()
	if err != nil {
		return err
	}
	if torn == nil && c.end < r.known {
		torn = &DamageError{r.dir.fs.Path(r.folder), 0, "no segment is there"}
		if s := c.active(); s != nil {
			torn = s.damage(s.size, "the log ends there")
		}
	}
	if torn != nil {
		if err := r.cut(torn); err != nil {
			return err
		}
	}
	c.epochs.dropBefore(c.start)
	if err := r.moveMarks(&c.marks, c.marks.limitedTo(c.end)); err != nil {
		return err
	}
	return r.settle(resume)
}

// list finds the segments and the start offset.
func (r *recovery) list() error {
	c := &r.found
	names, err := r.listSwapped()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range names {
		switch offset, suffix, ok := parseFileName(name); {
		case ok && suffix == segmentSuffix:
			c.segments = append(c.segments, r.newSegment(offset))
		case ok && suffix == startSuffix:
			c.start = offset
		case ok && c.marks.named(suffix) != nil:
			*c.marks.named(suffix) = offset
		}
	}
	for _, s := range c.segments {
		s.gapsBelow = c.marks.GapsBelow
	}
	for len(c.segments) > 1 && c.segments[1].base <= c.start {
		c.segments = c.segments[1:]
	}
	first := c.start
	if len(c.segments) > 0 {
		first = min(first, c.segments[0].base)
	}
	for _, name := range names {
		offset, suffix, ok := parseFileName(name)
		outdated := offset < first
		if mark := c.marks.named(suffix); mark != nil {
			outdated = offset < *mark
		}
		if ok && (outdated || strings.HasSuffix(suffix, tempSuffix)) {
			if err := r.dir.fs.Remove(r.folder + "/" + name); err != nil {
				return err
			}
		}
	}
	c.end, r.known = first, max(r.known, c.start)
	return nil
}

// skipSnapshotted takes over what snapshots describe, and returns the index of
// the segment where reading must resume.
func (r *recovery) skipSnapshotted() (resume int, err error) {
	c := &r.found
	var usable []*summary
	next, whole := c.end, !r.repair // whole: all segments so far are described in full
	for _, s := range c.segments {
		sum, err := r.readSummary(s)
		if err != nil {
			return 0, err
		}
		size, err := s.file.size()
		if err != nil {
			return 0, err
		}
		if sum != nil {
			r.known = max(r.known, sum.next)
		}
		if whole = whole && sum != nil && s.base == next && int64(sum.size) <= size && s.hasIndex(sum); whole {
			usable, next, whole = append(usable, sum), sum.next, int64(sum.size) == size
		}
	}
	for len(usable) > 0 && !r.readState(c.segments[len(usable)-1], c) {
		usable = usable[:len(usable)-1]
	}
	for i, sum := range usable {
		s := c.segments[i]
		s.extent, s.snapshotted, c.end = sum.extent, sum.size, sum.next
		s.index.count, s.index.written, s.index.last = sum.indexCount, sum.indexCount, sum.indexLast
	}
	return max(0, len(usable)-1), nil
}

func (s *segment) hasIndex(sum *summary) bool {
	if sum.indexCount == 0 {
		return true
	}
	size, err := s.index.file.size()
	return err == nil && size >= int64(sum.indexCount)*entrySize
}

// replay reads the log from the segment at resume, and returns where it is torn,
// if it is. Segments beyond that place are dropped from the list.
func (r *recovery) replay(resume int) (*DamageError, error) {
	c, highWatermark := &r.found, r.HighWatermark()
	for i := resume; i < len(c.segments); i++ {
		s := c.segments[i]
		if s.size == 0 && s.base != c.end {
			r.dropFrom(i)
			return s.damage(0, "the segment before it, from offset %d, is missing or cut short", c.end), nil
		}
		size, err := s.file.size()
		if err != nil {
			return nil, err
		}
		err = s.scan(s.size, s.next, position(size), func(b batch.Batch) error {
			if b.LeaderEpoch() < c.lastEpoch() { // no CRC covers it
				return s.damage(s.size, "the leader epoch falls from %d to %d", c.lastEpoch(), b.LeaderEpoch())
			}
			c.track(s, b, r.nowMs)
			c.undecided.forget(highWatermark)
			return nil
		})
		if torn, ok := errors.AsType[*DamageError](err); ok {
			r.dropFrom(i + 1)
			return torn, nil
		} else if err != nil {
			return nil, err
		}
		if i < len(c.segments)-1 && s.snapshotted != s.size {
			s.unsaved = c.encodeSnapshot(s)
		}
	}
	return nil, nil
}

func (r *recovery) dropFrom(i int) {
	c := &r.found
	for _, s := range c.segments[i:] {
		s.retire()
	}
	c.segments = c.segments[:i]
}

// cut removes all that follows the last good batch.
func (r *recovery) cut(torn *DamageError) error {
	c := &r.found
	switch {
	case c.end >= r.known:
		r.dir.options.Logger.Warn("cutting the unfinished end of a log, left by a crash",
			"file", torn.File, "position", torn.Position, "offset", int64(c.end))
	case r.repair:
		r.dir.options.Logger.Warn("repairing a log by giving up its records from the damage on",
			"cause", torn, "offset", int64(c.end), "lost", int64(r.known-c.end))
	default:
		torn.Reason += fmt.Sprintf(", and records up to offset %d were on the disk", r.known)
		return torn
	}
	if c.end < c.start { // all that survives was deleted already
		r.dropFrom(0)
		c.end = c.start
	}
	if s := c.active(); s != nil {
		s.unsaved = nil
	}
	return r.cutFiles(c.active())
}

// cutFiles makes the folder end with last, which may be nil, at last's size.
// Snapshots go first, since one that outlived its bytes would prove damage.
func (l *Log) cutFiles(last *segment) error {
	names, err := l.dir.fs.List(l.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var sum *summary
	if last != nil {
		if sum, err = l.readSummary(last); err != nil {
			return err
		}
	}
	for _, suffixes := range [][]string{{snapshotSuffix}, {segmentSuffix, indexSuffix}} {
		for _, name := range slices.Backward(names) {
			offset, suffix, ok := parseFileName(name)
			kept := last != nil && (offset < last.base || offset == last.base &&
				(suffix != snapshotSuffix || sum != nil && sum.size <= last.size))
			if ok && !kept && slices.Contains(suffixes, suffix) {
				if err := l.dir.fs.Remove(l.folder + "/" + name); err != nil {
					return err
				}
			}
		}
		if err := l.dir.syncDir(l.folder); err != nil {
			return err
		}
	}
	if last == nil {
		return nil
	}
	return last.file.with(func(f vfs.File) error {
		if err := f.Truncate(int64(last.size)); err != nil {
			return err
		}
		return l.dir.sync(f)
	})
}

// settle syncs what was read: a killed process leaves its writes in the page
// cache, where they are visible and not yet durable.
func (r *recovery) settle(resume int) error {
	c := &r.found
	if c.end > r.known {
		for _, s := range c.segments[resume:] {
			if err := r.dir.syncFile(s.file); err != nil {
				return err
			}
		}
		if err := r.syncFolder(true); err != nil {
			return err
		}
	}
	c.synced = c.end
	if len(c.segments) > 0 { // an empty segment may be as unsynced, so the first sync covers the folder
		c.folderVersion = 1
	}
	return nil
}
