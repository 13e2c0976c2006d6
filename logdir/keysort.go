package logdir

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

// A keySorter finds the highest offset of each key, for any number of keys in a
// fixed amount of memory. It is an external merge sort: what does not fit is
// written to a scratch file in sorted runs, which are merged at the end. So a log
// is read twice however many keys it has, where a table of keys that overflows
// would need a pass over the log for each filling.
//
// Entries are ordered by a rank that the caller derives from the key, such as its
// hash. Keys of one rank are told apart by their bytes, so a collision only costs time.
type keySorter struct {
	fs      vfs.FS
	scratch string // the file's name
	// mergeBytes bounds the buffers of the runs that are merged at once.
	mergeBytes int

	entries []sortEntry
	keys    []byte

	file       vfs.File // nil until the first run
	runs       []run
	longestKey int
}

// A keyed is a record's key and offset. The key is valid until the next is taken.
type keyed struct {
	rank   uint64
	offset protocol.Offset
	key    []byte
}

// A sortEntry is a keyed whose key is in the sorter's buffer.
type sortEntry struct {
	rank     uint64
	offset   protocol.Offset
	from, to uint32
}

// A run is a sorted part of the scratch file.
type run struct{ from, to int64 }

const (
	sortEntryBytes = 24
	runHeaderBytes = 8 + 8 + 4 // rank, offset, key length
	// A run's buffer shrinks between these before a merge takes more than one step.
	minRunBufferBytes = 4 << 10
	maxRunBufferBytes = 64 << 10
)

func compareRanked(rankA, rankB uint64, offsetA, offsetB protocol.Offset) int {
	switch {
	case rankA < rankB:
		return -1
	case rankA > rankB:
		return 1
	}
	return cmp.Compare(offsetB, offsetA)
}

func (s *keySorter) add(k keyed) error {
	if len(s.entries) > 0 && (len(s.entries) == cap(s.entries) || len(s.keys)+len(k.key) > cap(s.keys)) {
		if err := s.spill(); err != nil {
			return err
		}
	}
	from := len(s.keys)
	s.keys = append(s.keys, k.key...)
	s.entries = append(s.entries, sortEntry{k.rank, k.offset, uint32(from), uint32(len(s.keys))})
	s.longestKey = max(s.longestKey, len(k.key))
	return nil
}

// latest yields each key with its highest offset, by rank. Nothing may be added afterwards.
func (s *keySorter) latest(yield func(keyed, error) bool) {
	if s.file == nil {
		firstOfEachKey(s.buffered)(yield)
		return
	}
	err := s.spill()
	s.entries, s.keys = nil, nil
	width := max(2, s.mergeBytes/(minRunBufferBytes+s.longestKey))
	for err == nil && len(s.runs) > width {
		err = s.writeRun(s.merged(s.runs[:width]))
		s.runs = s.runs[width:]
	}
	if err != nil {
		yield(keyed{}, err)
		return
	}
	firstOfEachKey(s.merged(s.runs))(yield)
}

func (s *keySorter) close() error {
	file := s.file
	if s.entries, s.keys, s.file = nil, nil, nil; file == nil {
		return nil
	}
	return errors.Join(file.Close(), s.fs.Remove(s.scratch))
}

// firstOfEachKey drops the repeats from sorted entries.
func firstOfEachKey(sorted iter.Seq2[keyed, error]) iter.Seq2[keyed, error] {
	return func(yield func(keyed, error) bool) {
		var rank uint64
		var seen [][]byte // the keys of that rank; the buffers beyond its length are reused
		for k, err := range sorted {
			if k.rank != rank {
				rank, seen = k.rank, seen[:0]
			}
			if err == nil && slices.ContainsFunc(seen, func(key []byte) bool { return bytes.Equal(key, k.key) }) {
				continue
			}
			n := len(seen)
			seen = slices.Grow(seen, 1)[:n+1]
			seen[n] = append(seen[n][:0], k.key...)
			if !yield(k, err) {
				return
			}
		}
	}
}

func (s *keySorter) buffered(yield func(keyed, error) bool) {
	slices.SortFunc(s.entries, func(a, b sortEntry) int { return compareRanked(a.rank, b.rank, a.offset, b.offset) })
	for _, e := range s.entries {
		if !yield(keyed{e.rank, e.offset, s.keys[e.from:e.to]}, nil) {
			return
		}
	}
}

func (s *keySorter) spill() error {
	if s.file == nil {
		file, err := s.fs.Create(s.scratch)
		if err != nil {
			return err
		}
		s.file = file
	}
	err := s.writeRun(s.buffered)
	s.entries, s.keys = s.entries[:0], s.keys[:0]
	return err
}

func (s *keySorter) writeRun(sorted iter.Seq2[keyed, error]) error {
	var r run
	if n := len(s.runs); n > 0 {
		r = run{s.runs[n-1].to, s.runs[n-1].to}
	}
	w := bufio.NewWriterSize(io.NewOffsetWriter(s.file, r.from), maxRunBufferBytes)
	var data []byte
	for k, err := range firstOfEachKey(sorted) {
		if err != nil {
			return err
		}
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data[:0], k.rank), uint64(k.offset))
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(k.key))), k.key...)
		if _, err := w.Write(data); err != nil {
			return err
		}
		r.to += int64(len(data))
	}
	s.runs = append(s.runs, r)
	return w.Flush()
}

func (s *keySorter) merged(runs []run) iter.Seq2[keyed, error] {
	return func(yield func(keyed, error) bool) {
		var heads runHeap
		bufferBytes := min(max(s.mergeBytes/len(runs)-s.longestKey, minRunBufferBytes), maxRunBufferBytes)
		for _, r := range runs { // none is empty
			size := r.to - r.from
			head := &runReader{source: bufio.NewReaderSize(io.NewSectionReader(s.file, r.from, size), int(min(size, int64(bufferBytes)))), left: size}
			if err := head.advance(); err != nil {
				yield(keyed{}, err)
				return
			}
			heap.Push(&heads, head)
		}
		for len(heads) > 0 && yield(heads[0].keyed, nil) {
			if heads[0].left == 0 {
				heap.Pop(&heads)
			} else if err := heads[0].advance(); err != nil {
				yield(keyed{}, err)
				return
			} else {
				heap.Fix(&heads, 0)
			}
		}
	}
}

// A runReader is at one entry of a run.
type runReader struct {
	keyed
	source *bufio.Reader
	left   int64 // bytes after this entry
	header [runHeaderBytes]byte
}

func (r *runReader) advance() error {
	if _, err := io.ReadFull(r.source, r.header[:]); err != nil {
		return err
	}
	r.rank, r.offset = binary.BigEndian.Uint64(r.header[:]), protocol.Offset(binary.BigEndian.Uint64(r.header[8:]))
	size := int(binary.BigEndian.Uint32(r.header[16:]))
	if r.left -= runHeaderBytes + int64(size); r.left < 0 {
		return io.ErrUnexpectedEOF
	}
	r.key = slices.Grow(r.key[:0], size)[:size]
	_, err := io.ReadFull(r.source, r.key)
	return err
}

type runHeap []*runReader

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*runReader)) }

func (h runHeap) Less(i, j int) bool {
	return compareRanked(h[i].rank, h[j].rank, h[i].offset, h[j].offset) < 0
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
