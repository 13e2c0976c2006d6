package bench

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// The bulk load sends one prepared batch over and over, so that the client
// takes little of the machine, and is the same for the broker and the bare loop.
const (
	bulkRecordBytes = 1 << 10
	bulkRecords     = 960 // just under the 1 MiB that clients allow a batch and a fetch
	bulkFetchBytes  = 1 << 20
	inFlight        = 5
	// fetchPasses lifts a fetch's CPU time well above the 10 ms that it is counted in.
	fetchPasses = 4
	gib         = 1 << 30
)

func bulkBatch() batch.Batch {
	values := make([]byte, bulkRecords*bulkRecordBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	records := make([]batch.Record, bulkRecords)
	for i := range records {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: values[i*bulkRecordBytes:][:bulkRecordBytes]}
	}
	return batch.Build(records...)
}

func bulk(ctx context.Context, c *Config, results *Results) error {
	b := bulkBatch()
	count := int(c.BulkBytes) / len(b)
	size := float64(count*len(b)) / gib
	var produce, fetch [3]cost
	const bare, unsynced, synced = 0, 1, 2
	for i, start := range []func() (*server, error){
		bare:     func() (*server, error) { return c.start(ctx, c.Bare) },
		unsynced: func() (*server, error) { return c.startOttla(ctx, "--topic", topic, "--no-fsync") },
		synced:   func() (*server, error) { return c.startOttla(ctx, "--topic", topic) },
	} {
		s, err := start()
		if err != nil {
			return err
		}
		produce[i], fetch[i], err = bulkRoundTrip(ctx, s, b, count)
		if s.stop(); err != nil {
			return err
		}
	}
	for _, side := range []struct {
		name  string
		costs [3]cost
		gib   float64
	}{{"Bulk produce", produce, size}, {"Bulk fetch", fetch, size * fetchPasses}} {
		for i, who := range []string{bare: "bare loop", unsynced: "--no-fsync", synced: "defaults"} {
			results.add(side.name+" CPU, "+who, "ms/GiB", 1000*side.costs[i].cpu/side.gib)
		}
		results.add(side.name+" CPU, --no-fsync over bare loop", "ratio", side.costs[unsynced].cpu/side.costs[bare].cpu)
		results.add(side.name+" throughput, defaults", "GiB/s", side.gib/side.costs[synced].elapsed)
	}
	return nil
}

func bulkRoundTrip(ctx context.Context, s *server, b batch.Batch, count int) (produce, fetch cost, err error) {
	conn, err := wire.Dial(ctx, s.address, "bench")
	if err != nil {
		return produce, fetch, err
	}
	defer func() { _ = conn.Close() }()
	if produce, err = s.measure(func() error { return produceBulk(ctx, conn, b, count) }); err != nil {
		return produce, fetch, err
	}
	fetch, err = s.measure(func() error { return fetchBulk(ctx, conn, b, count) })
	return produce, fetch, err
}

func produceBulk(ctx context.Context, conn *wire.Conn, b batch.Batch, count int) error {
	req := wire.Produce(topic, 0, -1, b)
	frame, window := conn.Frame(nil, req), make(chan struct{}, inFlight)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		for i := 0; i < count && err == nil; i++ {
			select {
			case window <- struct{}{}:
				err = conn.SendFrame(frame)
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return err
	})
	both.Go(func() error {
		for range count {
			resp, err := conn.Receive(req)
			if err == nil {
				err = kerr.ErrorForCode(resp.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
			}
			if err != nil {
				return err
			}
			<-window
		}
		return nil
	})
	return both.Wait()
}

func fetchBulk(ctx context.Context, conn *wire.Conn, b batch.Batch, count int) error {
	for i := range count * fetchPasses {
		offset := int64(i % count * bulkRecords)
		resp, err := wire.Fetch(topic, 0, offset, bulkFetchBytes).RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		got := batch.Batch(resp.Topics[0].Partitions[0].RecordBatches)
		if len(got) != len(b) || int64(got.BaseOffset()) != offset || !bytes.Equal(got[batch.HeaderSize:], b[batch.HeaderSize:]) {
			return fmt.Errorf("offset %d came back wrong, with error code %d", offset, resp.Topics[0].Partitions[0].ErrorCode)
		}
	}
	return nil
}
