package overload

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// A load is many clients that each misbehave on a connection, and again once it is closed.
type load struct {
	name    string
	clients int
	// misbehave calls did whenever it has done its harm.
	misbehave func(client int, socket net.Conn, did func())
	// secure tells whether a client goes to the TLS listener.
	secure func(client int) bool
}

func never(int) bool             { return false }
func everyOther(client int) bool { return client%2 == 1 }

func (l load) start(ctx context.Context, b *target, clients *sync.WaitGroup) *atomic.Int64 {
	const redialPause = 200 * time.Millisecond
	done := new(atomic.Int64)
	for client := range l.clients {
		address := b.plain
		if l.secure(client) {
			address = b.secure
		}
		clients.Go(func() {
			for pause(ctx, redialPause) {
				if socket, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
					_ = socket.(*net.TCPConn).SetLinger(0) // so that nothing is still on its way afterwards
					stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
					l.misbehave(client, socket, func() { done.Add(1) })
					stop()
					_ = socket.Close()
				}
			}
		})
	}
	return done
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func awaitClose(socket net.Conn) { _, _ = io.Copy(io.Discard, socket) }

// sendAndStall has the clients share the messages out.
func sendAndStall(messages ...[]byte) func(int, net.Conn, func()) {
	return func(client int, socket net.Conn, did func()) {
		if _, err := socket.Write(messages[client%len(messages)]); err == nil {
			did()
			awaitClose(socket)
		}
	}
}

func frameOf(req kmsg.Request) []byte { return wire.Over(nil, "rogue").Frame(nil, req) }

func loads(t *testing.T, b *target) []load {
	promise := append(binary.BigEndian.AppendUint32(nil, 100<<20), 0, 0, 0, 9, 0)
	mostly := append(slices.Clone(promise), make([]byte, 99<<20)...)
	return []load{
		{"stalled connections", 5000, sendAndStall(promise[:2], clientHello(b.trust)), everyOther},
		{"promises of 100 MiB", 1000, sendAndStall(promise), never},
		{"99 MiB of 100", 32, sendAndStall(mostly), never},
		{"decompression bombs", 20, sendBombs(t), never},
		{"huge counts", 40, sendAndStall(hugeCounts()...), never},
		{"consumers that never read", 400, fetchAndStall(b.trust), everyOther},
	}
}

// clientHello returns what leaves a server in the middle of its handshake.
func clientHello(config *tls.Config) []byte {
	ours, theirs := net.Pipe()
	go func() { _ = tls.Client(ours, config).Handshake() }() // fails once the pipe closes
	defer func() { _ = theirs.Close() }()
	hello := make([]byte, 16<<10)
	return hello[:must(theirs.Read(hello))]
}

// sendBombs sends batches that fit max.message.bytes. So they reach 8 GiB in zstd and 1 GiB in
// gzip, but only 200 MiB in lz4, and in snappy 20 MiB, which is refused for its count.
func sendBombs(t *testing.T) func(int, net.Conn, func()) {
	zeros := func(codec batch.Codec, size int) []byte {
		return must(new(batch.Codecs).Rewrite(batch.Build(batch.Record{Value: make([]byte, size)}), codec))[batch.HeaderSize:]
	}
	misnumbered := kmsg.Record{OffsetDelta: 1, Value: make([]byte, batch.MaxDecompressedBytes-100)}
	misnumbered.Length = int32(len(misnumbered.AppendTo(nil)) - 1)
	bombs := []struct {
		records []byte
		want    *kerr.Error
	}{
		{batchAround(batch.Zstd, 1, bytes.Repeat(zeros(batch.Zstd, 4<<20), 2048)), kerr.MessageTooLarge},
		{batchAround(batch.Gzip, 1, bytes.Repeat(gzipped(make([]byte, 16<<20)), 64)), kerr.MessageTooLarge},
		{batchAround(batch.LZ4, 1, zeros(batch.LZ4, 200<<20)), kerr.MessageTooLarge},
		{batchAround(batch.Snappy, 2, zeros(batch.Snappy, 20<<20)), kerr.InvalidRecord},
		{batchAround(batch.Gzip, 1, gzipped(misnumbered.AppendTo(nil))), kerr.MessageTooLarge},
	}
	for i, bomb := range bombs {
		if len(bomb.records) > maxBatchBytes {
			t.Fatalf("bomb %d has %d bytes, and would be refused unopened", i, len(bomb.records))
		}
	}
	return func(client int, socket net.Conn, did func()) {
		bomb, conn := bombs[client%len(bombs)], wire.Over(socket, "rogue")
		for {
			resp, err := wire.Produce(backlogTopic, 0, 1, bomb.records).RequestWith(t.Context(), conn)
			if err != nil {
				return
			} else if code := resp.Topics[0].Partitions[0].ErrorCode; code != bomb.want.Code {
				t.Errorf("bomb %d got %v, want %v", client%len(bombs), kerr.ErrorForCode(code), bomb.want)
				return
			}
			did()
		}
	}
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestCompression))
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func batchAround(codec batch.Codec, count int32, records []byte) []byte {
	const atCRC, afterCRC, beforeLength = 17, 21, 12
	header := kmsg.RecordBatch{
		Length: int32(batch.HeaderSize - beforeLength + len(records)), Magic: 2, Attributes: int16(codec),
		LastOffsetDelta: count - 1, NumRecords: count, ProducerID: -1, Records: records,
	}
	b := header.AppendTo(nil)
	binary.BigEndian.PutUint32(b[atCRC:], crc32.Checksum(b[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

// hugeCounts are counts that lie, that are true and past the limit, and that are just within it.
func hugeCounts() [][]byte {
	ending := func(req kmsg.Request, cut int, tail ...byte) []byte {
		frame := frameOf(req)
		frame = append(frame[:len(frame)-cut], tail...)
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		return frame
	}
	producing := func(partitions int) []byte {
		req := wire.Produce("absent", 0, 1, nil)
		req.Topics[0].Partitions = slices.Repeat(req.Topics[0].Partitions, partitions)
		return frameOf(req)
	}
	tagging := func(tags uint32) []byte {
		req := &kmsg.MetadataRequest{Version: 12}
		for key := range tags {
			req.UnknownTags.Set(key, nil)
		}
		return frameOf(req)
	}
	fetch := wire.Fetch(backlogTopic, 0, 0, 1)
	for index := range int32(99_000) {
		fetch.Topics[0].Partitions = append(fetch.Topics[0].Partitions, kmsg.FetchRequestTopicPartition{Partition: index + 1})
	}
	const again = 4
	return [][]byte{
		ending(&kmsg.MetadataRequest{Version: 1}, 4, 0x7f, 0xff, 0xff, 0xff),
		ending(&kmsg.MetadataRequest{Version: 12}, 1, 0xff, 0xff, 0xff, 0xff, 0x0f),
		frameOf(&kmsg.DescribeGroupsRequest{Version: 5, Groups: make([]string, 8_000_000)}),
		producing(2_000_000), tagging(1_500_000),
		bytes.Repeat(producing(99_000), again), bytes.Repeat(tagging(99_000), again), bytes.Repeat(frameOf(fetch), again),
	}
}

// fetchAndStall asks for the whole backlog, and learns of a close only by writing.
func fetchAndStall(trust *tls.Config) func(int, net.Conn, func()) {
	frame := frameOf(wire.Fetch(backlogTopic, 0, 0, 50<<20))
	return func(client int, socket net.Conn, did func()) {
		_ = socket.(*net.TCPConn).SetReadBuffer(64 << 10)
		if everyOther(client) {
			socket = tls.Client(socket, trust)
		}
		did = sync.OnceFunc(did)
		for _, err := socket.Write(frame); err == nil; _, err = socket.Write(frame) {
			did()
			time.Sleep(200 * time.Millisecond)
		}
	}
}
