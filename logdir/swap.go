package logdir

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A replacement is a segment that is being written to stand for a run of sealed
// ones. It spans exactly their offsets, so a log's segments still join up and a
// missing one is noticed. It takes their place in these steps:
//
//  1. It is written and synced under a temporary name, which recovery removes.
//  2. It is renamed to a swap name, which states the offsets that it spans. From
//     here on, recovery finishes the swap.
//  3. Readers are turned to it. One that has an old file open keeps its bytes, and
//     one that has yet to open it looks again.
//  4. The old files are removed, and then it takes a segment's name.
type replacement struct {
	*segment
	log    *Log
	inputs []*segment
	// inTransaction has the producers whose transactions, as far as anything is left
	// of them, are open at its end.
	inTransaction map[int64]bool
	writer        *bufio.Writer
	// Its files are open from start to finish, since their names are still others'.
	pinned []*file
}

const replacementBufferBytes = 256 << 10

var errSuperseded = errors.New("the log changed while it was being compacted")

func (l *Log) newReplacement(base protocol.Offset, expected position) (*replacement, error) {
	r := &replacement{segment: l.newSegment(base), log: l}
	for _, f := range []*file{r.index.file, r.file} {
		handle, err := f.acquireBy(func(fs vfs.FS, name string) (vfs.File, error) {
			if err := fs.Remove(name + tempSuffix); err != nil {
				return nil, err
			}
			return fs.Create(name + tempSuffix)
		})
		if err != nil {
			r.discard()
			return nil, err
		}
		if r.pinned = append(r.pinned, f); f == r.file {
			r.writer = bufio.NewWriterSize(io.NewOffsetWriter(handle, 0), int(min(expected, replacementBufferBytes)))
		}
	}
	return r, nil
}

func (r *replacement) write(b batch.Batch) (err error) {
	if _, err := r.writer.Write(b); err != nil {
		return err
	}
	if r.extend(b, 0); r.index.count-r.index.written >= flushEntries {
		r.index, err = r.index.flushed()
	}
	return err
}

func (r *replacement) unpin() {
	for _, f := range r.pinned {
		f.release()
	}
	r.pinned = nil
}

// discard does nothing once the replacement is in the log.
func (r *replacement) discard() {
	pinned := r.pinned
	r.unpin()
	for _, f := range pinned {
		f.retire()
		_ = r.log.dir.fs.Remove(f.name + tempSuffix) // or else the next start does
	}
}

// commit swaps the replacement in, once the log's marks are at least those given.
func (r *replacement) commit(needed marks) (err error) {
	if r.index, err = r.index.flushed(); err == nil {
		err = r.writer.Flush()
	}
	for _, f := range r.pinned {
		if err == nil { // the file is thrown away if this fails, so no lost page can be trusted later
			err = f.with(vfs.File.Sync)
		}
	}
	if err != nil {
		return err
	}
	l := r.log
	l.maintaining.lock()
	defer l.maintaining.unlock()
	l.mu.Lock()
	first := slices.Index(l.segments, r.inputs[0]) // retention takes from the front, and truncation makes all anew
	online := l.err == nil
	l.mu.Unlock()
	if first < 0 || !online {
		return errSuperseded
	}
	if err := l.setMarks(l.marks.raisedTo(needed)); err != nil {
		return err
	}
	last := r.inputs[len(r.inputs)-1]
	r.firstAppendMs, r.lastAppendMs, r.gapsBelow = r.inputs[0].firstAppendMs, last.lastAppendMs, l.marks.GapsBelow
	snapshot := r.snapshotAfter(last)
	if err := l.dir.fs.Rename(r.file.name+tempSuffix, swapName(l.folder, r.base, r.next)); err != nil {
		return err
	}
	if err := r.swap(first); err != nil {
		return l.failLoudly(err)
	}
	if snapshot == nil {
		return nil
	}
	return l.dir.replaceFile(fileName(l.folder, r.base, snapshotSuffix), snapshot)
}

// snapshotAfter joins the replacement's summary to the state that the log had at the
// end of its last input. It returns nil if that is lost, and the next start rebuilds it.
func (r *replacement) snapshotAfter(last *segment) []byte {
	var state contents
	if last.snapshotted != last.size || !r.log.readState(last, &state) {
		return nil
	}
	// A transaction with nothing left is about to lose its marker, and a recovery
	// that began here would then leave it open for good.
	for id, p := range state.producers {
		if !r.inTransaction[id] {
			p.transactionStart = protocol.NoOffset
		}
	}
	return state.encodeSnapshot(r.segment)
}

// swap takes steps 3 and 4. If it fails, the files and memory may disagree.
func (r *replacement) swap(first int) error {
	l := r.log
	defer r.unpin()
	if err := l.dir.syncDir(l.folder); err != nil {
		r.retire()
		return err
	}
	r.snapshotted = r.size
	l.writing.lock()
	l.mu.Lock()
	l.segments = slices.Concat(l.segments[:first], []*segment{r.segment}, l.segments[first+len(r.inputs):])
	l.mu.Unlock()
	l.writing.unlock()
	bases := make([]protocol.Offset, len(r.inputs))
	for i, s := range r.inputs {
		s.retire()
		bases[i] = s.base
	}
	if err := l.finishSwap(r.base, r.next, bases); err != nil {
		return err
	}
	return l.dir.fs.Rename(r.index.file.name+tempSuffix, r.index.file.name)
}

// finishSwap removes the segments with those bases, and gives the swap file its name.
func (l *Log) finishSwap(base, next protocol.Offset, replaced []protocol.Offset) error {
	for _, old := range replaced {
		if err := l.removeSegment(old); err != nil {
			return err
		}
	}
	if err := l.dir.syncDir(l.folder); err != nil {
		return err
	}
	if err := l.dir.fs.Rename(swapName(l.folder, base, next), fileName(l.folder, base, segmentSuffix)); err != nil {
		return err
	}
	return l.dir.syncDir(l.folder)
}

func swapName(folder string, base, next protocol.Offset) string {
	return fileName(folder, base, fmt.Sprintf("-%0*d%s", offsetDigits, next, swapSuffix))
}

// listSwapped lists the log's folder, after it has finished any swap that a crash interrupted.
func (l *Log) listSwapped() ([]string, error) {
	names, err := l.dir.fs.List(l.folder)
	for _, name := range names {
		base, rest, _ := parseFileName(name)
		next, suffix, ok := parseFileName(strings.TrimPrefix(rest, "-"))
		if !ok || suffix != swapSuffix {
			continue
		}
		var replaced []protocol.Offset
		for _, other := range names {
			if offset, _, ok := parseFileName(other); ok && base <= offset && offset < next {
				replaced = append(replaced, offset)
			}
		}
		// After a kill, the swap name itself may not be durable yet.
		if err := l.dir.syncDir(l.folder); err != nil {
			return nil, err
		}
		if err := l.finishSwap(base, next, slices.Compact(replaced)); err != nil {
			return nil, err
		}
		return l.listSwapped()
	}
	return names, err
}

// replaced reports whether compaction has put another segment in the place of v.
func (l *Log) replaced(v *view) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := l.segmentIndex(v.next - 1)
	return l.err == nil && l.generation == v.generation && i >= 0 && l.segments[i].file != v.file
}
