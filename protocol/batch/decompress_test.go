package batch

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestEachCodecIsHeldToItsLanesSize(t *testing.T) {
	const size = 300_000
	for codec := Gzip; codec <= Zstd; codec++ {
		plain := Build(Record{Value: make([]byte, size)})
		packed, err := new(Codecs).Rewrite(plain, codec)
		if err != nil {
			t.Fatal(err)
		}
		for _, limit := range []int{size, 2 * size} {
			var c Codecs
			c.lanesOnce.Do(func() { // small lanes of one place, so that one that is not released hangs the test
				c.lanes[0] = lane{maxBytes: size / 3, places: make(chan struct{}, 1)}
				c.lanes[1] = lane{maxBytes: limit, reserveBytes: limit, places: make(chan struct{}, 1)}
			})
			for range 2 {
				data, place, err := c.records(packed, fromProducer)
				place.release()
				if limit > size && len(data) != len(plain)-HeaderSize || limit == size && !errors.Is(err, kerr.MessageTooLarge) {
					t.Errorf("%s within %d bytes: got %d, and %v", codec, limit, len(data), err)
				}
			}
		}
	}
}

func TestAHugeBatchIsRecompressedButNotRenumbered(t *testing.T) {
	huge := Record{Value: make([]byte, 2*usualBytes)}
	numbered := Build(huge)
	if got, err := new(Codecs).Rewrite(numbered, None); err != nil || string(got) != string(numbered) {
		t.Errorf("a numbered batch is changed: %v", err)
	}
	huge.OffsetDelta = 1
	if _, err := new(Codecs).Rewrite(appendRecord(numbered[:HeaderSize], huge, 0), LZ4); !errors.Is(err, kerr.MessageTooLarge) {
		t.Errorf("a misnumbered batch got %v", err)
	}
}

func TestAStoredBatchMayBeLargerThanAProducers(t *testing.T) {
	var c Codecs
	size, stored := 0, compressed(Build(Record{Value: make([]byte, MaxDecompressedBytes)}), Zstd)
	if err := c.Walk(stored, func(r Record) error { size = len(r.Value); return nil }); err != nil || size != MaxDecompressedBytes {
		t.Errorf("read %d bytes, and %v", size, err)
	}
}

// Java's producer streams, so at level 22 its frames ask for a window of 128 MiB, however small they are.
func TestZstdMayAskForTheWindowOfAnyLevel(t *testing.T) {
	plain := Build(Record{Value: []byte("v")})
	records := plain[HeaderSize:]
	for windowLog, taken := range map[byte]bool{23: true, 26: true, 27: true, 28: false} {
		frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, byte(len(records))<<3 | 1, 0, 0} // and one raw block
		packed := append(append(compressed(plain, Zstd)[:HeaderSize:HeaderSize], frame...), records...)
		data, place, err := new(Codecs).records(packed, fromProducer)
		if place.release(); (string(data) == string(records)) != taken {
			t.Errorf("a window of 2^%d: got %q, and %v", windowLog, data, err)
		}
	}
}
