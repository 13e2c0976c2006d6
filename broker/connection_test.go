package broker_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/kafkatest"
	"github.com/ottla/ottla/testing/wire"
)

func wantClosed(t *testing.T, conn *wire.Conn, why string) {
	t.Helper()
	if body, err := conn.ReceiveBody(kmsg.NewPtrProduceRequest()); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%s: got %q and %v, want a closed connection", why, body, err)
	}
}

func TestABadFrameClosesOnlyItsConnection(t *testing.T) {
	cluster := startDurable(t, 1)
	bystander := dial(t, cluster.Addr())
	oldProduce := wire.Produce("t", 0, 1, batchOf("old"))
	oldProduce.Version = 2
	garbled := bystander.Frame(nil, wire.Fetch("t", 0, 0, 1))
	copy(garbled[20:], strings.Repeat("\xff", len(garbled)))
	for why, frame := range map[string][]byte{
		"HTTP":                []byte("GET / HTTP/1.1\r\n\r\n"),
		"a negative length":   {0xff, 0xff, 0xff, 0xff},
		"no length":           {0, 0, 0, 0},
		"a huge heartbeat":    {0, 0x10, 0, 0, 0, 12, 0, 0},
		"an unknown key":      {0, 0, 0, 10, 0x7f, 0, 0, 0},
		"an old version":      bystander.Frame(nil, oldProduce),
		"a garbled body":      garbled,
		"a failure at acks=0": bystander.Frame(nil, wire.Produce("absent", 0, 0, batchOf("lost"))),
	} {
		conn := dial(t, cluster.Addr())
		must(0, conn.SendFrame(frame))
		wantClosed(t, conn, why)
	}
	if got := produce(t, bystander, "t", 0, batchOf("fine")); got.ErrorCode != 0 || got.BaseOffset != 0 {
		t.Errorf("the bystander got %+v", got)
	}
}

func TestAPromisedLengthTakesNoMemory(t *testing.T) {
	cluster := startDurable(t, 1)
	promise := append(binary.BigEndian.AppendUint32(nil, 100<<20), 0, 0, 0, 9, 1, 2, 3)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 20 {
		conn := dial(t, cluster.Addr())
		must(0, conn.SendFrame(promise))
		must(0, conn.Conn.(*net.TCPConn).CloseWrite())
		must(io.ReadAll(conn))
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 50<<20 {
		t.Errorf("20 promises of 100 MiB allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	cluster := kafkatest.Start(t, kafkatest.Setting("connections.max.idle.ms", "20"))
	wantClosed(t, dial(t, cluster.Addr()), "idle")
}

func TestEveryAdvertisedVersionIsAnswered(t *testing.T) {
	conn := dial(t, startDurable(t, 1).Addr())
	for api := range protocol.APIs() {
		for version := api.Min; version <= api.Max; version++ {
			req := api.Key.Request()
			switch api.Key {
			case kmsg.Produce:
				req = wire.Produce("t", 0, 1, batchOf("v"))
			case kmsg.DescribeACLs: // an empty one is refused, as on Kafka
				req = wire.Filled(api.Key, version, 1)
			}
			req.SetVersion(version)
			must(0, conn.Send(req))
			body, resp := must(conn.ReceiveBody(req)), req.ResponseKind()
			if err := resp.ReadFrom(body); err != nil || len(resp.AppendTo(nil)) != len(body) {
				t.Fatalf("%s v%d is answered in another layout: %v", api.Key.Name(), version, err)
			}
		}
	}
}

func TestPipelinedProducesShareASyncAndAreAnsweredInOrder(t *testing.T) {
	const count = 20
	disk := faultfs.New()
	conn := dial(t, addressOf(must(newNode().start(t, disk.Mount()))))
	var writes sync.WaitGroup
	var syncs atomic.Int32
	writes.Add(count)
	disk.SetHook(func(step faultfs.Step) error {
		switch {
		case !strings.HasSuffix(step.Name, ".log"):
		case step.Op == "write":
			writes.Done()
		case step.Op == "sync": // ends only if the broker reads on while replies wait
			syncs.Add(1)
			writes.Wait()
		}
		return nil
	})
	for i := range count {
		must(0, conn.Send(wire.Produce("t", 0, int16(i%2*2-1), batchOf(fmt.Sprint(i)))))
	}
	fetch := wire.Fetch("t", 0, 0, 1<<20)
	must(0, conn.Send(fetch))
	for i := range int64(count) {
		got := must(conn.Receive(wire.Produce("t", 0, 1, nil))).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		if got.BaseOffset != i || got.ErrorCode != 0 {
			t.Fatalf("reply %d is %+v", i, got)
		}
	}
	// The last produce had acks=1, so only it may be missing.
	if got := must(conn.Receive(fetch)).(*kmsg.FetchResponse).Topics[0].Partitions[0]; got.HighWatermark < count-1 || syncs.Load() > 3 {
		t.Errorf("the fetch saw %d records, after %d syncs", got.HighWatermark, syncs.Load())
	}
}

func TestRequestsInOneWriteSurviveTheFirstLargeOne(t *testing.T) {
	cluster := startDurable(t, 1)
	large := kmsg.NewPtrDescribeGroupsRequest()
	large.Groups = []string{strings.Repeat("g", 1000)}
	for _, turn := range []kmsg.Request{large, wire.Produce("t", 0, 1, batchOf("v"))} {
		for before := range 40 {
			conn := dial(t, cluster.Addr())
			small := slices.Repeat([]kmsg.Request{kmsg.NewPtrApiVersionsRequest()}, before)
			requests := slices.Concat(small, []kmsg.Request{turn}, small)
			var frames []byte
			for _, req := range requests {
				frames = append(frames, conn.Frame(nil, req)...)
			}
			must(0, conn.SendFrame(frames))
			for i, req := range requests {
				if _, err := conn.Receive(req); err != nil {
					t.Fatalf("with %d small requests first, reply %d: %v", before, i, err)
				}
			}
		}
	}
}
