package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// RunSoak keeps three brokers as busy as the machine allows, and counts the
// elections that this alone causes. Retention bounds the disk that it takes.
func RunSoak(ctx context.Context, c *Config, duration time.Duration, report func(*Results) error) error {
	t := &trial{config: c, who: ottla, results: &Results{Load: "soak"}}
	if err := t.drill(ctx, map[string]string{"log.retention.check.interval.ms": "2000"}, func(d *drill) error { return d.soak(ctx, duration) }); err != nil {
		return err
	}
	return report(t.results)
}

func (t *drill) soak(ctx context.Context, duration time.Duration) error {
	var topics []string
	for leader := range int32(clusterSize) {
		w, err := t.newWriter(ctx, leader+1, "retention.bytes", "536870912", "segment.bytes", "134217728")
		if err != nil {
			return err
		}
		topics = append(topics, w.topic)
	}
	_, firstTerm, err := t.quorum(ctx)
	if err != nil {
		return err
	}
	t.config.Progress("soak")
	var written atomic.Int64
	loads, loading := errgroup.WithContext(ctx)
	for _, name := range topics {
		loads.Go(func() error { return t.flood(loading, name, time.Now().Add(duration), &written) })
	}
	if err := loads.Wait(); err != nil {
		return err
	}
	_, term, quorumErr := t.quorum(ctx)
	described, err := kadm.NewClient(t.client).ListTopics(ctx, topics...)
	var elections int32
	described.EachPartition(func(p kadm.PartitionDetail) { elections += p.LeaderEpoch })
	suffix := fmt.Sprint(" in ", duration, " at full load")
	t.record("Records replicated and read back"+suffix, "million", float64(written.Load())/1e6)
	t.record("Partition elections"+suffix, "count", float64(elections))
	t.record("Raft elections"+suffix, "count", float64(term-firstTerm))
	return errors.Join(quorumErr, err)
}

// flood writes 1 KiB records as fast as they are taken, and reads each back.
func (t *drill) flood(ctx context.Context, topic string, until time.Time, written *atomic.Int64) error {
	const burst, ahead = 5000, 8
	client, err := kgo.NewClient(kgo.SeedBrokers(t.Addresses()...), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(1)}}))
	if err != nil {
		return err
	}
	defer client.Close()
	bursts := make(chan struct{}, ahead) // keeps the reader within what retention keeps
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(bursts)
		for value := make([]byte, bulkRecordBytes); time.Now().Before(until); written.Add(burst) {
			records := make([]*kgo.Record, burst)
			for i := range records {
				records[i] = kgo.SliceRecord(value)
			}
			if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
				return err
			}
			select {
			case bursts <- struct{}{}:
			case <-ctx.Done():
			}
		}
		return nil
	})
	both.Go(func() error {
		next, end := int64(1), int64(1)
		for range bursts {
			for end += burst; next < end; {
				fetches := client.PollFetches(ctx)
				if err := fetches.Err(); err != nil {
					return err
				}
				for r := range fetches.RecordsAll() {
					if r.Offset != next || len(r.Value) != bulkRecordBytes {
						return fmt.Errorf("offset %d of %s came where %d was due", r.Offset, topic, next)
					}
					next++
				}
			}
		}
		return nil
	})
	return both.Wait()
}
