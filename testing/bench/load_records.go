package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const produceSmall, consumeSmall = "Produce", "Consume"

// recordsLoad is what an application sees through a whole client library.
func recordsLoad() load {
	return load{
		name: "records", brokers: 1, contenders: atBothDurabilities(), run: smallRecords,
		targets: slices.Concat(likeForLike(produceSmall, 0, 0), likeForLike(consumeSmall, 0, 0)),
	}
}

func smallRecords(ctx context.Context, t *trial) error {
	to, err := t.newTopic(ctx, 1, nil)
	if err != nil {
		return err
	}
	for _, phase := range []struct {
		name string
		run  func(context.Context, string, int) error
	}{{produceSmall, t.produceRecords}, {consumeSmall, t.consumeRecords}} {
		took, err := t.measure(func() error { return phase.run(ctx, to.name, t.config.Records) })
		if err != nil {
			return err
		}
		t.record(phase.name, "million/s", float64(t.config.Records)/took.elapsed/1e6)
		if took.broker > 0 {
			t.record(phase.name+brokerCPU, "% of a core", 100*took.broker/took.elapsed)
		}
		t.record(phase.name+clientCPU, "% of a core", 100*took.client/took.elapsed)
	}
	return nil
}

// produceRecords numbers each record in its first bytes.
func (t *trial) produceRecords(ctx context.Context, topic string, count int) error {
	const buffered = 100_000
	client, err := t.newClient(kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(buffered))
	if err != nil {
		return err
	}
	defer client.Close()
	var failure atomic.Pointer[error]
	promise := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.Store(new(err))
		}
	}
	// One partition acknowledges in order, so a slot is free again when its turn comes.
	records, values := make([]kgo.Record, 2*buffered), make([]byte, 2*buffered*smallRecordBytes)
	for i := range count {
		slot := i % len(records)
		records[slot] = kgo.Record{Value: values[slot*smallRecordBytes:][:smallRecordBytes]}
		binary.BigEndian.PutUint64(records[slot].Value, uint64(i))
		client.Produce(ctx, &records[slot], promise)
	}
	if err := client.Flush(ctx); err != nil || failure.Load() == nil {
		return err
	}
	return *failure.Load()
}

// consumeRecords expects committed records that are numbered from 0.
func (t *trial) consumeRecords(ctx context.Context, topic string, count int) error {
	client, err := t.newClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()
	for next := 0; next < count; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("record %d of %d is missing: %w", next, count, err)
		}
		for r := range fetches.RecordsAll() {
			if len(r.Value) != smallRecordBytes || binary.BigEndian.Uint64(r.Value) != uint64(next) {
				return fmt.Errorf("record %d came back as %x", next, r.Value)
			}
			next++
		}
	}
	return nil
}

func numbered(n int) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, smallRecordBytes), uint64(n))[:smallRecordBytes]
}
