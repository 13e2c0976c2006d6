package bench

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// Most loads send one prepared batch over and over, so that the client takes
// little of the machine, and is the same for every server.
const (
	smallRecordBytes = 100
	bulkRecordBytes  = 1 << 10
	bulkRecords      = 960 // just under the 1 MiB that clients allow a request and a fetch
	fetchBytes       = 1 << 20
	inFlight         = 5
	acksAll          = -1
)

// newBatch returns records that do not compress.
func newBatch(count, size int) batch.Batch {
	values := make([]byte, count*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	records := make([]batch.Record, count)
	for i := range records {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: values[i*size:][:size]}
	}
	return batch.Build(records...)
}

// connect runs do on a connection, which closes if the context ends.
func connect(ctx context.Context, address string, do func(*wire.Conn) error) error {
	address, secured := strings.CutPrefix(address, tlsScheme)
	conn, err := wire.Dial(ctx, address, "bench")
	if err != nil {
		return err
	} else if secured { // by a certificate that the load has just made
		conn = wire.Over(tls.Client(conn.Conn, &tls.Config{InsecureSkipVerify: true}), "bench")
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() { _ = conn.Close() }()
	return do(conn)
}

// together runs do that many times at once, and stops all at the first error.
func together(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	all, ctx := errgroup.WithContext(ctx)
	for i := range count {
		all.Go(func() error { return do(ctx, i) })
	}
	return all.Wait()
}

// byLeader returns the partitions that each broker leads.
func (to topic) byLeader() (groups [][]int32) {
	at := map[string]int{}
	for p, address := range to.leaders {
		if _, seen := at[address]; !seen {
			at[address], groups = len(groups), append(groups, nil)
		}
		groups[at[address]] = append(groups[at[address]], int32(p))
	}
	return groups
}

// fill appends b to every partition count times, on a connection to each leader.
func (to topic) fill(ctx context.Context, b batch.Batch, count int) error {
	groups := to.byLeader()
	return together(ctx, len(groups), func(ctx context.Context, i int) error {
		req := wire.Produce(to.name, groups[i][0], acksAll, b)
		for _, p := range groups[i][1:] {
			req.Topics[0].Partitions = append(req.Topics[0].Partitions, wire.Produce(to.name, p, acksAll, b).Topics[0].Partitions...)
		}
		return connect(ctx, to.leaders[groups[i][0]], func(conn *wire.Conn) error {
			frame, left := conn.Frame(nil, req), count
			return pipeline(ctx, conn, func() []byte {
				if left--; left < 0 {
					return nil
				}
				return frame
			})
		})
	})
}

// pipeline sends the produce frames that next gives until nil, with as many in
// flight as clients allow. It asks for a frame only when it can be sent.
func pipeline(ctx context.Context, conn *wire.Conn, next func() []byte) error {
	slots, sent := make(chan struct{}, inFlight), make(chan struct{}, inFlight)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(sent)
		for {
			select {
			case slots <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
			frame := next()
			if frame == nil {
				return nil
			} else if err := conn.SendFrame(frame); err != nil {
				return err
			}
			sent <- struct{}{}
		}
	})
	both.Go(func() error {
		kind := wire.Produce("", 0, acksAll, nil)
		for range sent {
			if err := receiveAck(conn, kind); err != nil {
				return err
			}
			<-slots
		}
		return nil
	})
	return both.Wait()
}

func receiveAck(conn *wire.Conn, req *kmsg.ProduceRequest) error {
	resp, err := conn.Receive(req)
	if err != nil {
		return err
	}
	for _, p := range resp.(*kmsg.ProduceResponse).Topics[0].Partitions {
		if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
			return fmt.Errorf("produce: %w", err)
		}
	}
	return nil
}

// fetch returns at least one whole batch, and perhaps the start of another after the last.
func fetch(ctx context.Context, conn *wire.Conn, topic string, partition int32, offset int64, maxBytes int) ([]byte, error) {
	req := wire.Fetch(topic, partition, offset, int32(maxBytes))
	req.MaxWaitMillis = 10_000
	resp, err := req.RequestWith(ctx, conn)
	if err != nil {
		return nil, err
	}
	p := &resp.Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
		return nil, fmt.Errorf("fetch offset %d of %s-%d: %w", offset, topic, partition, err)
	} else if len(p.RecordBatches) == 0 {
		return nil, fmt.Errorf("offset %d of %s-%d is missing", offset, topic, partition)
	}
	return p.RecordBatches, nil
}

// expect fetches count copies of b, from the one with the number first, and compares each.
func expect(ctx context.Context, conn *wire.Conn, topic string, partition int32, b batch.Batch, first, count int) error {
	for next, end := first, first+count; next < end; {
		data, err := fetch(ctx, conn, topic, partition, int64(next)*int64(b.Count()), min(end-next, fetchBytes/len(b))*len(b))
		if err != nil {
			return err
		}
		for ; len(data) > 0; data, next = data[len(b):], next+1 {
			offset := int64(next) * int64(b.Count())
			if len(data) < len(b) || int64(batch.Batch(data).BaseOffset()) != offset || !bytes.Equal(data[batch.HeaderSize:len(b)], b[batch.HeaderSize:]) {
				return fmt.Errorf("offset %d of %s-%d came back wrong", offset, topic, partition)
			}
		}
	}
	return nil
}

// readBack expects count copies of b in a partition, from the one with the number first.
func (to topic) readBack(ctx context.Context, partition int, b batch.Batch, first, count int) error {
	return connect(ctx, to.leaders[partition], func(conn *wire.Conn) error {
		return expect(ctx, conn, to.name, int32(partition), b, first, count)
	})
}

// readWhole expects count copies of b in a partition, and nothing after them.
func (to topic) readWhole(ctx context.Context, partition int, b batch.Batch, count int) error {
	return connect(ctx, to.leaders[partition], func(conn *wire.Conn) error {
		if err := expect(ctx, conn, to.name, int32(partition), b, 0, count); err != nil {
			return err
		}
		resp, err := wire.Fetch(to.name, int32(partition), 0, int32(len(b))).RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		if got, want := resp.Topics[0].Partitions[0].HighWatermark, int64(count)*int64(b.Count()); got != want {
			return fmt.Errorf("%s-%d has %d records, and %d were written", to.name, partition, got, want)
		}
		return nil
	})
}

// readAll is readWhole for every partition.
func (to topic) readAll(ctx context.Context, b batch.Batch, count int) error {
	return together(ctx, len(to.leaders), func(ctx context.Context, p int) error { return to.readWhole(ctx, p, b, count) })
}

// walk visits the records of the first partition, from offset until end.
func (to topic) walk(ctx context.Context, offset, end int64, visit func(offset int64, r batch.Record) error) error {
	var codecs batch.Codecs
	return connect(ctx, to.leaders[0], func(conn *wire.Conn) error {
		for offset < end {
			data, err := fetch(ctx, conn, to.name, 0, offset, fetchBytes)
			if err != nil {
				return err
			}
			for b, rest, _ := batch.Cut(data); b != nil && offset < end; b, rest, _ = batch.Cut(rest) {
				offset = int64(b.NextOffset())
				if err := codecs.Walk(b, func(r batch.Record) error { return visit(int64(b.BaseOffset())+int64(r.OffsetDelta), r) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
