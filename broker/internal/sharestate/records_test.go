package sharestate

import (
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

func keyOf(t *testing.T, group, topic string, partition int32) Key {
	id, err := hex.DecodeString(topic)
	if err != nil {
		t.Fatal(err)
	}
	return Key{group, protocol.UUID(id), partition}
}

// The values are what Kafka 4.4 stored for these requests.
func TestRecordsAreKafkas(t *testing.T) {
	w, key := newWorld(t), keyOf(t, "g", "bb70c1434b394493883275ce01bde338", 1)
	w.now = time.UnixMilli(0x1a2cfe51a78)
	w.serve(initialize, key, Update{StateEpoch: 3, StartOffset: Unset})
	w.serve(read, key, Update{LeaderEpoch: 2})
	w.serve(write, key, Update{3, 2, 10, 5, []Batch{{10, 14, Available, 1}, {15, 19, Acknowledged, 1}}})
	w.serve(kmsg.DeleteShareGroupState, key, Update{})
	const (
		stored = "000167bb70c1434b394493883275ce01bde33800000001 "
		unread = "01914e0400000001" // where Kafka has 00, for no tags
	)
	want := []string{
		"0000" + stored + "0000000000000000000300000000ffffffffffffffff000001a2cfe51a78000001a2cfe51a7801" + unread,
		"0001" + stored + "00000000000000000002ffffffffffffffff0100",
		"0001" + stored + "00000000000000000002000000000000000a03000000000000000a000000000000000e00000100" +
			"000000000000000f00000000000000130200010001000400000005",
		"0000" + stored,
	}
	var got []string
	var codecs batch.Codecs
	for _, b := range w.log {
		if err := codecs.Walk(b, func(r batch.Record) error {
			got = append(got, fmt.Sprintf("%x %x", r.Key, r.Value))
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The partitions are where Kafka 4.4 stored these keys, of three.
func TestKeysGoWhereKafkaPutsThem(t *testing.T) {
	for want, key := range []Key{
		keyOf(t, "ottla-compat-bugosskr-g", "b753e14c695b4613adf4f1da0d864e6e", 0),
		keyOf(t, "ottla-compat-bugosskr-g", "b753e14c695b4613adf4f1da0d864e6e", 1),
		keyOf(t, "ottla-compat-a5acikb7-g", "bb70c1434b394493883275ce01bde338", 0),
	} {
		if got := coordinator.PartitionFor(key.String(), 3); got != int32(want) {
			t.Errorf("%v goes to %d, want %d", key, got, want)
		}
		if parsed, err := ParseKey(key.String()); parsed != key {
			t.Errorf("%v reads back as %v: %v", key, parsed, err)
		}
	}
}
