package batch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAHigherLevelStoresTheSameRecordsInFewerBytes(t *testing.T) {
	var text []byte
	for r := rand.New(rand.NewPCG(1, 1)); len(text) < 60_000; {
		text = fmt.Appendf(text, `{"customer":"name-%d","item":"article-%d"}`, r.IntN(300), r.IntN(50))
	}
	sent := Build(Record{Timestamp: 1, Value: text})
	var codecs Codecs
	for _, codec := range []Codec{Gzip, LZ4, Zstd} {
		var sizes []int
		for _, levels := range []Levels{{Gzip: 1, LZ4: 9, Zstd: -131072}, {Gzip: 9, LZ4: 17, Zstd: 22}} {
			rules := lenient()
			rules.Compression, rules.Levels = codec.String(), levels
			stored, err := codecs.Validate(slices.Clone(sent), rules, nowMs)
			if err != nil || stored.Codec() != codec || !slices.Equal(consume(t, stored), consume(t, sent)) {
				t.Fatalf("%s at %v: got %v, or other records", codec, levels, err)
			}
			sizes = append(sizes, len(stored))
		}
		if sizes[1] >= sizes[0] {
			t.Errorf("%s: the lowest and the highest level give %v bytes", codec, sizes)
		}
	}
}
