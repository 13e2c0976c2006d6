package logdir

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/ottla/ottla/protocol"
)

const (
	// indexInterval is how far past an entry an unindexed batch can begin.
	indexInterval = 4096
	// entrySize is version, offset, position, timestamp and CRC.
	entrySize = 1 + 8 + 4 + 8 + 4
	// Entries are written flushEntries at a time. The newest keptEntries stay in
	// memory, so that readers near the end never touch the file.
	flushEntries = 64
	keptEntries  = 16
	// searchEntries are read at once when a search has narrowed to them.
	searchEntries = indexInterval / entrySize
	// guessEntries are read around where the target would be if all batches were alike.
	guessEntries = 32
)

// A position counts bytes from the start of a segment.
type position int64

// An indexEntry marks the start of a batch. All three fields rise through a
// segment, so one sparse index serves searches by offset, size and time.
type indexEntry struct {
	offset    protocol.Offset
	position  position
	maxBefore int64 // the latest timestamp of the segment's earlier batches
}

// An index is a value: a copy stays valid while the log grows, because entries
// are only ever added beyond the ones that it can see.
type index struct {
	file    *file
	count   int          // entries in all
	written int          // how many of them the file holds
	recent  []indexEntry // the last ones, with all that are not written
	last    position     // of the last entry
}

func (x *index) maybeAdd(e indexEntry) {
	if e.position-x.last >= indexInterval {
		x.recent = append(x.recent, e)
		x.count++
		x.last = e.position
	}
}

// flushed writes the pending entries and returns the index as it is then.
func (x index) flushed() (index, error) {
	if x.written == x.count {
		return x, nil
	}
	pending := x.recent[len(x.recent)-(x.count-x.written):]
	data := make([]byte, 0, len(pending)*entrySize)
	for _, e := range pending {
		data = e.appendTo(data)
	}
	f, err := x.file.create()
	if err != nil {
		return x, err
	}
	defer x.file.release()
	if _, err := f.WriteAt(data, int64(x.written)*entrySize); err != nil {
		return x, err
	}
	x.written = x.count
	x.recent = slices.Clone(x.recent[max(0, len(x.recent)-keptEntries):])
	return x, nil
}

func (e indexEntry) appendTo(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, formatVersion), uint64(e.offset))
	dst = binary.BigEndian.AppendUint32(dst, uint32(e.position))
	dst = binary.BigEndian.AppendUint64(dst, uint64(e.maxBefore))
	return binary.BigEndian.AppendUint32(dst, checksum(dst[len(dst)-(entrySize-4):]))
}

func decodeEntry(data []byte) (indexEntry, bool) {
	return indexEntry{
		offset:    protocol.Offset(binary.BigEndian.Uint64(data[1:])),
		position:  position(binary.BigEndian.Uint32(data[9:])),
		maxBefore: int64(binary.BigEndian.Uint64(data[13:])),
	}, data[0] == formatVersion && binary.BigEndian.Uint32(data[21:]) == checksum(data[:21])
}

// floor returns the last entry that is before the target, or else first. Any
// entry before the target is a right place to start reading, so an unreadable
// one is passed over: a damaged index costs time, never a wrong answer. The search
// begins at the fraction near of the entries, which saves most of its reads.
func (x *index) floor(first indexEntry, before func(indexEntry) bool, near float64, scratch []byte) indexEntry {
	if n := sort.Search(len(x.recent), func(i int) bool { return !before(x.recent[i]) }); n > 0 {
		return x.recent[n-1]
	}
	low, high := 0, x.count-len(x.recent)
	if high == 0 {
		return first
	}
	f, err := x.file.acquire()
	if err != nil {
		return first
	}
	defer x.file.release()
	best := first
	improves := func(data []byte) bool {
		e, ok := decodeEntry(data)
		if ok = ok && before(e); ok {
			best = e
		}
		return ok
	}
	search := func(from, to int) int {
		n, _ := f.ReadAt(scratch[:(to-from)*entrySize], int64(from)*entrySize)
		return from + sort.Search(n/entrySize, func(i int) bool { return !improves(scratch[i*entrySize:]) })
	}
	from := max(0, min(int(near*float64(x.count))-guessEntries/2, high-guessEntries))
	to := min(from+guessEntries, high)
	switch search(from, to) {
	case from:
		high = from
	case to:
		low = to
	default:
		return best
	}
	for high-low > searchEntries {
		middle := (low + high) / 2
		if _, err := f.ReadAt(scratch[:entrySize], int64(middle)*entrySize); err == nil && improves(scratch) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	search(low, high)
	return best
}
