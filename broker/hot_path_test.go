package broker_test

import (
	"encoding/binary"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

// These are values of ottla.http.listener.
const observed, unobserved = "localhost:0", "off"

type hotPath struct {
	name, fsync    string
	request        kmsg.Request
	maxAllocations float64
}

func hotPaths() []hotPath {
	small, bulk := batchOf(strings.Repeat("x", 100)), batchOf(strings.Repeat("x", 512<<10))
	return []hotPath{
		{"small produce", "false", wire.Produce("t", 0, -1, small), 7},
		{"small produce with sync", "true", wire.Produce("t", 0, -1, small), 24},
		{"bulk produce", "false", wire.Produce("t", 0, -1, bulk), 8},
		{"small fetch", "false", wire.Fetch("t", 0, 0, 1), 14},
		{"bulk fetch", "false", wire.Fetch("t", 0, 1, 1<<20), 22},
	}
}

// start returns one round trip, in which the client allocates nothing.
func (p hotPath) start(t testing.TB, http string) (roundTrip func()) {
	cluster := kafkatest.Start(t, kafkatest.Setting("ottla.fsync", p.fsync), kafkatest.Setting("ottla.http.listener", http), kafkatest.Topic("t", 1))
	conn := must(wire.Dial(t.Context(), cluster.Addr(), "test"))
	t.Cleanup(func() { _ = conn.Close() })
	for _, size := range []int{100, 512 << 10} {
		resp := must(wire.Produce("t", 0, -1, batchOf(strings.Repeat("x", size))).RequestWith(t.Context(), conn))
		if code := resp.Topics[0].Partitions[0].ErrorCode; code != 0 {
			t.Fatalf("the produce failed with code %d", code)
		}
	}
	frame, reply := conn.Frame(nil, p.request), make([]byte, 1<<20)
	return func() {
		must(0, conn.SendFrame(frame))
		must(io.ReadFull(conn, reply[:4]))
		must(io.ReadFull(conn, reply[:binary.BigEndian.Uint32(reply)]))
	}
}

func TestHotPathsAllocateLittle(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes pools drop their buffers")
	}
	for _, p := range hotPaths() {
		t.Run(p.name, func(t *testing.T) {
			got := testing.AllocsPerRun(100, p.start(t, observed))
			if got > p.maxAllocations {
				t.Errorf("a request takes %v allocations, and may take %v", got, p.maxAllocations)
			}
			if p.fsync == "true" { // its count varies with who wins a race, the sync or the reply
				return
			}
			if bare := testing.AllocsPerRun(100, p.start(t, unobserved)); got > bare {
				t.Errorf("a request takes %v allocations with metrics and timelines, and %v without", got, bare)
			}
		})
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for _, p := range hotPaths() {
		b.Run(p.name, func(b *testing.B) {
			roundTrip := p.start(b, observed)
			for b.ReportAllocs(); b.Loop(); {
				roundTrip()
			}
		})
	}
}
