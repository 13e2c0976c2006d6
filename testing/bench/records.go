package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The loads here use franz-go against a broker on its defaults, so every
// acknowledgement waits for the disk.

const (
	recordBytes = 100
	idleTime    = 2 * time.Second
)

func newClient(s *server, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.address), kgo.DefaultProduceTopic(topic),
		kgo.AllowAutoTopicCreation(), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
}

func startAndIdle(ctx context.Context, c *Config, results *Results) error {
	s, err := c.startOttla(ctx)
	if err != nil {
		return err
	}
	defer s.stop()
	client, err := newClient(s)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, kgo.StringRecord("first")).FirstErr(); err != nil {
		return err
	}
	results.add("Process start to first acknowledged record", "ms", milliseconds(time.Since(s.started)))
	time.Sleep(idleTime)
	stat, err := s.stat()
	results.add("Resident memory, idle", "MiB", float64(stat.ResidentMemory())/(1<<20))
	return err
}

func smallRecords(ctx context.Context, c *Config, results *Results) error {
	s, err := c.startOttla(ctx, "--topic", topic)
	if err != nil {
		return err
	}
	defer s.stop()
	for _, phase := range []struct {
		name string
		run  func(context.Context, *server, int) error
	}{{"Produce", produceRecords}, {"Consume", consumeRecords}} {
		took, err := s.measure(func() error { return phase.run(ctx, s, c.Records) })
		if err != nil {
			return err
		}
		results.add(phase.name+" 100-byte records", "million/s", float64(c.Records)/took.elapsed/1e6)
		results.add(phase.name+" 100-byte records, broker CPU", "% of a core", 100*took.cpu/took.elapsed)
	}
	return nil
}

// produceRecords numbers each record in its first bytes.
func produceRecords(ctx context.Context, s *server, count int) error {
	const buffered = 100_000
	client, err := newClient(s, kgo.MaxBufferedRecords(buffered))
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
	records, values := make([]kgo.Record, 2*buffered), make([]byte, 2*buffered*recordBytes)
	for i := range count {
		slot := i % len(records)
		records[slot] = kgo.Record{Value: values[slot*recordBytes:][:recordBytes]}
		binary.BigEndian.PutUint64(records[slot].Value, uint64(i))
		client.Produce(ctx, &records[slot], promise)
	}
	if err := client.Flush(ctx); err != nil || failure.Load() == nil {
		return err
	}
	return *failure.Load()
}

func consumeRecords(ctx context.Context, s *server, count int) error {
	client, err := newClient(s, kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for next := 0; next < count; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			if len(r.Value) != recordBytes || binary.BigEndian.Uint64(r.Value) != uint64(next) {
				return fmt.Errorf("record %d came back as %x", next, r.Value)
			}
			next++
		}
	}
	return nil
}
