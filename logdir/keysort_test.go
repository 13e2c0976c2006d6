package logdir

import (
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/faultfs"
)

func TestTheSorterFindsEachKeysLastOffsetWhateverCollides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fs, ranks := faultfs.New().Mount(), rapid.IntRange(1, 50).Draw(t, "ranks")
		s := &keySorter{
			fs: fs, scratch: "scratch", mergeBytes: rapid.IntRange(0, 5).Draw(t, "width") * minRunBufferBytes,
			entries: make([]sortEntry, 0, rapid.IntRange(1, 100).Draw(t, "entries")), keys: make([]byte, 0, rapid.IntRange(0, 400).Draw(t, "bytes")),
		}
		room, want, got := cap(s.entries), map[string]protocol.Offset{}, map[string]protocol.Offset{}
		for offset, n := range rapid.SliceOfN(rapid.IntRange(0, 60), 0, 300).Draw(t, "keys") {
			key := fmt.Sprint(n)[:min(n, 1)] + fmt.Sprint(n)[1:] // 0 is the empty key
			want[key] = protocol.Offset(offset)
			if err := s.add(keyed{uint64(n % ranks), want[key], []byte(key)}); err != nil || cap(s.entries) != room {
				t.Fatalf("got %v, with room for %d entries in place of %d", err, cap(s.entries), room)
			}
		}
		var rank uint64
		for k, err := range s.latest {
			if _, repeated := got[string(k.key)]; err != nil || repeated || k.rank < rank {
				t.Fatalf("got %+v, %v after rank %d and %v", k, err, rank, got)
			}
			rank, got[string(k.key)] = k.rank, k.offset
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if err := s.close(); err != nil {
			t.Fatal(err)
		}
		if left, _ := fs.List("."); len(left) > 0 {
			t.Fatalf("left %v", left)
		}
	})
}
