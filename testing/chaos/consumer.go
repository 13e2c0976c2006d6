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
	c := w.leaderClient(partition)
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

// readToEnd is the final read of a partition. It has patience of its own, since
// it may show the loss that has left other clients stuck.
func (w *workload) readToEnd(partition int32) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c := (&workload{history: w.history, brokers: w.brokers, dial: w.dial, running: ctx}).leaderClient(partition)
	defer c.close()
	var log []sighting
	for c.connect() {
		end, ok := c.latest(partition)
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

func (c *client) fetch(partition int32, from int64) (seen []sighting, ok bool) {
	req := wire.Fetch(topic, partition, from, 1<<20)
	req.MaxWaitMillis = brokerTimeoutMs / 2
	resp, ok := only[*kmsg.FetchResponse](c.exchange(req))
	if !ok || resp.ErrorCode != 0 || resp.Topics[0].Partitions[0].ErrorCode != 0 {
		return nil, false
	}
	err := eachBatch(resp.Topics[0].Partitions[0].RecordBatches, func(b batch.Batch) error {
		return c.codecs.Walk(b, func(r batch.Record) error {
			s := sighting{place: place{partition, int64(b.BaseOffset()) + int64(r.OffsetDelta)}, at: c.history.now()}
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
