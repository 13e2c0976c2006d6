package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const (
	latencyInterval = time.Second / 10_000
	p50, p99        = "Produce to consume, median", "Produce to consume, p99"
)

func latencyLoad() load {
	return load{
		name: "latency", brokers: 1, contenders: atBothDurabilities(), run: latency,
		targets: slices.Concat(likeForLike(p99, 0, 0.5), likeForLike(p50, 0, 0)),
	}
}

// latency counts from when each record was due, so that a stalled producer hides nothing.
func latency(ctx context.Context, t *trial) error {
	const lead = 50 * time.Millisecond // for both sides to connect
	to, err := t.newTopic(ctx, 1, nil)
	if err == nil {
		err = to.fill(ctx, newBatch(1, smallRecordBytes), 1) // makes the partition's files
	}
	if err != nil {
		return err
	}
	delays, began := make([]time.Duration, 2*t.config.Duration/latencyInterval), time.Now().Add(lead)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		return connect(ctx, to.leaders[0], func(conn *wire.Conn) error { return offer(ctx, conn, to, began, len(delays)) })
	})
	both.Go(func() error {
		next := 0
		return to.walk(ctx, 1, int64(len(delays))+1, func(offset int64, r batch.Record) error {
			if len(r.Value) != smallRecordBytes || binary.BigEndian.Uint64(r.Value) != uint64(next) {
				return fmt.Errorf("offset %d came back wrong", offset)
			}
			delays[next] = time.Since(began) - time.Duration(next)*latencyInterval
			next++
			return nil
		})
	})
	if err := both.Wait(); err != nil {
		return err
	}
	slices.Sort(delays)
	t.record(p50, "ms", milliseconds(delays[len(delays)/2]))
	t.record(p99, "ms", milliseconds(delays[len(delays)*99/100]))
	return nil
}

// offer sends all the records that are due in one batch, as a client without lingering does.
func offer(ctx context.Context, conn *wire.Conn, to topic, began time.Time, count int) error {
	const maxRecords = 1000
	values, records := make([]byte, maxRecords*smallRecordBytes), make([]batch.Record, 0, maxRecords)
	var frame []byte
	var sent int
	wait := func() time.Duration { return time.Duration(sent)*latencyInterval - time.Since(began) }
	return pipeline(ctx, conn, func() []byte {
		if sent == count {
			return nil
		}
		for wait() > 0 {
			pause(wait())
		}
		for records = records[:0]; sent < count && len(records) < maxRecords && wait() <= 0; sent++ {
			value := values[len(records)*smallRecordBytes:][:smallRecordBytes]
			binary.BigEndian.PutUint64(value, uint64(sent))
			records = append(records, batch.Record{Timestamp: began.UnixMilli(), Value: value})
		}
		frame = conn.Frame(frame[:0], wire.Produce(to.name, 0, acksAll, batch.Build(records...)))
		return frame
	})
}
