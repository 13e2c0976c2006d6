package chaos

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// consume follows a partition for as long as the run lasts.
func (w *workload) consume(partition int32) {
	c := w.leaderClient(topic, partition)
	defer c.close()
	for next := int64(0); c.connect(); {
		seen, ok := c.fetch(partition, next)
		if !ok {
			c.retreat()
			continue
		}
		if add(w.history, &w.history.consumed, seen...); len(seen) > 0 {
			next = seen[len(seen)-1].offset + 1
		}
		c.rest(4 * w.pace)
	}
}

// finalReader has patience of its own, since it may show the loss that has left other clients stuck.
func (w *workload) finalReader(of target) (c *client, done func()) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c = (&workload{history: w.history, brokers: w.brokers, dial: w.dial, running: ctx}).leaderClient(of.topic, of.partition)
	return c, func() { c.close(); cancel() }
}

// readToEnd is the final read of a partition.
func (w *workload) readToEnd(partition int32) {
	c, done := w.finalReader(target{topic, partition})
	defer done()
	var log []sighting
	for c.connect() {
		end, ok := c.latest(target{topic, partition})
		if ok && int64(len(log)) >= end.offset {
			w.history.final[partition] = log
			return
		}
		seen, _ := c.fetch(partition, int64(len(log)))
		if log = append(log, seen...); len(seen) == 0 {
			c.retreat()
		}
	}
	w.history.complain("no progress: partition %d cannot be read beyond offset %d", partition, len(log))
}

func (c *client) fetchPartition(from target, offset int64, isolation int8) (*kmsg.FetchResponseTopicPartition, bool) {
	req := wire.Fetch(from.topic, from.partition, offset, 1<<20)
	req.MaxWaitMillis, req.IsolationLevel = brokerTimeoutMs/2, isolation
	resp, ok := only[*kmsg.FetchResponse](c.exchange(req))
	if !ok || resp.ErrorCode != 0 {
		return nil, false
	}
	result := &resp.Topics[0].Partitions[0]
	return result, result.ErrorCode == 0
}

func (c *client) fetch(partition int32, from int64) (seen []sighting, ok bool) {
	result, ok := c.fetchPartition(target{topic, partition}, from, readUncommitted)
	if !ok {
		return nil, false
	}
	err := eachBatch(result.RecordBatches, func(b batch.Batch) error {
		return c.codecs.Walk(b, func(r batch.Record) error {
			s := sighting{place: place{partition, offsetOf(b, r)}, at: c.history.now()}
			_, err := fmt.Sscanf(string(r.Value), valueFormat, &s.producer, &s.number)
			if s.offset >= from {
				seen = append(seen, s)
			}
			return err
		})
	})
	if err != nil {
		c.history.complain("a fetch from offset %d of partition %d gave what nobody wrote: %v", from, partition, err)
		return nil, false
	}
	return seen, true
}

func offsetOf(b batch.Batch, r batch.Record) int64 {
	return int64(b.BaseOffset()) + int64(r.OffsetDelta)
}

// eachBatch ignores a fragment at the end.
func eachBatch(data []byte, visit func(batch.Batch) error) error {
	for {
		b, rest, err := batch.Cut(data)
		if b == nil || err != nil {
			return err
		}
		if !b.ChecksumValid() {
			return errors.New("a batch's checksum is wrong")
		}
		if err := visit(b); err != nil {
			return err
		}
		data = rest
	}
}
