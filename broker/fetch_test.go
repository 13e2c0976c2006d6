package broker_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/wire"
)

// meteredFS counts the bytes that leave its files by each way.
type meteredFS struct {
	vfs.FS
	read, sent, open atomic.Int64
}

type meteredFile struct {
	vfs.File
	fs *meteredFS
}

func (m *meteredFS) Create(name string) (vfs.File, error) {
	f, err := m.FS.Create(name)
	m.open.Add(1)
	return meteredFile{f, m}, err
}

func (f meteredFile) Close() error {
	f.fs.open.Add(-1)
	return f.File.Close()
}

func (f meteredFile) ReadAt(p []byte, at int64) (int, error) {
	f.fs.read.Add(int64(len(p)))
	return f.File.ReadAt(p, at)
}

func (f meteredFile) Send(socket syscall.RawConn, at, size int64) error {
	f.fs.sent.Add(size)
	return f.File.(vfs.Sender).Send(socket, at, size)
}

func backlogValue(offset int) string {
	return strings.Repeat(fmt.Sprintf("%08d", offset), 1000+offset%7*900)
}

func fillBacklog(t *testing.T, address string, count int) (bytes int64) {
	conn := dial(t, address)
	for i := range count {
		b := batchOf(backlogValue(i))
		produce(t, conn, "t", 0, b)
		bytes += b.Size()
	}
	return bytes
}

func TestABacklogLeavesBySendfile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows copies")
	}
	dir := must(vfs.OpenOS(t.TempDir()))
	t.Cleanup(func() { _ = dir.Close() })
	fs := &meteredFS{FS: dir}
	b := must(newNode("ottla.fsync=false").start(t, fs))
	address := addressOf(b)
	size := fillBacklog(t, address, 500)
	for i, value := range readAll(t, dial(t, address)) {
		if value != backlogValue(i) {
			t.Fatalf("record %d is wrong", i)
		}
	}
	if fs.sent.Load() < size*99/100 || fs.read.Load() > size/50 {
		t.Errorf("of %d bytes, sendfile took %d and the broker read %d", size, fs.sent.Load(), fs.read.Load())
	}
	if must(0, b.Close()); fs.open.Load() != 0 {
		t.Errorf("%d files stayed open", fs.open.Load())
	}
}

func TestConcurrentFetchesOfOneSegmentGetTheirOwnBytes(t *testing.T) {
	for name, fs := range map[string]vfs.FS{"sendfile": nil, "copying": faultfs.New().Mount()} {
		t.Run(name, func(t *testing.T) {
			const count = 300
			address := addressOf(must(newNode("ottla.fsync=false", "log.dirs="+t.TempDir()).start(t, fs)))
			fillBacklog(t, address, count)
			// One consumer asks for everything and never reads, which must hold up nobody.
			must(0, dial(t, address).Send(wire.Fetch("t", 0, 0, 50<<20)))
			var consumers sync.WaitGroup
			for seed := range uint64(32) {
				conn, random := dial(t, address), rand.New(rand.NewPCG(seed, 0))
				consumers.Go(func() {
					for range 25 {
						offset := random.IntN(count)
						resp := must(wire.Fetch("t", 0, int64(offset), random.Int32N(600_000)).RequestWith(t.Context(), conn))
						values := valuesOf(resp.Topics[0].Partitions[0].RecordBatches)
						for i := range max(1, len(values)) {
							if len(values) == 0 || values[i] != backlogValue(offset+i) {
								t.Errorf("a fetch from %d got a wrong record %d", offset, offset+i)
								return
							}
						}
					}
				})
			}
			consumers.Wait()
		})
	}
}

func TestAWaitingFetchIsAnsweredOnceMinBytesArrive(t *testing.T) {
	cluster := startDurable(t, 1)
	producer, consumer := dial(t, cluster.Addr()), dial(t, cluster.Addr())
	req := wire.Fetch("t", 0, 0, 1<<20)
	req.MinBytes, req.MaxWaitMillis = 3*int32(len(batchOf("a"))), 3_600_000
	must(0, consumer.Send(req))
	for _, value := range []string{"a", "b", "c"} {
		produce(t, producer, "t", 0, batchOf(value))
	}
	got := valuesOf(must(consumer.Receive(req)).(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches)
	if !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q", got)
	}
	// Deleting the topic ends a wait too.
	req.Topics[0].Partitions[0].FetchOffset = 3
	must(0, consumer.Send(req))
	deletion := kmsg.NewPtrDeleteTopicsRequest()
	deletion.TopicNames = []string{"t"}
	must(deletion.RequestWith(t.Context(), producer))
	if code := must(consumer.Receive(req)).(*kmsg.FetchResponse).Topics[0].Partitions[0].ErrorCode; code != kerr.UnknownTopicOrPartition.Code {
		t.Errorf("got code %d", code)
	}
}

func TestASessionReportsOnlyNewsAndStarvesNoPartition(t *testing.T) {
	conn := dial(t, startDurable(t, 3).Addr())
	req := wire.Fetch("t", 0, 0, 1<<20)
	for partition := int32(1); partition < 3; partition++ {
		req.Topics = append(req.Topics, wire.Fetch("t", partition, 0, 1<<20).Topics...)
	}
	req.SessionEpoch, req.MaxBytes = 0, 1
	next := func(want string) {
		t.Helper()
		resp, got := must(req.RequestWith(t.Context(), conn)), ""
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				got += fmt.Sprint(p.Partition, valuesOf(p.RecordBatches))
			}
		}
		if got != want || resp.ErrorCode != 0 {
			t.Fatalf("epoch %d got %q with code %d, want %q", req.SessionEpoch, got, resp.ErrorCode, want)
		}
		req.Topics, req.SessionID, req.SessionEpoch = nil, resp.SessionID, req.SessionEpoch+1
	}
	next("0 []1 []2 []")
	next("")
	produce(t, conn, "t", 1, batchOf("one"))
	produce(t, conn, "t", 2, batchOf("two"))
	next("1 [one]2 []")
	next("2 [two]")
	next("1 [one]")
	req.SessionEpoch--
	if resp := must(req.RequestWith(t.Context(), conn)); resp.ErrorCode != kerr.InvalidFetchSessionEpoch.Code {
		t.Errorf("a repeated epoch got code %d", resp.ErrorCode)
	}
}
