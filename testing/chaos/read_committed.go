package chaos

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
)

// The isolation levels of a fetch.
const (
	readUncommitted = 0
	readCommitted   = 1
)

type visitor func(batch.Batch, batch.Record) error

// consumeCopies follows a partition of copiesTopic for as long as the run lasts.
func (w *workload) consumeCopies(partition int32) {
	c := w.leaderClient(copiesTopic, partition)
	defer c.close()
	note := w.copyVisitor(partition, func(s copySighting) { add(w.history, &w.history.consumedCopies, s) })
	for next := int64(0); c.connect(); {
		var ok bool
		if next, ok = c.fetchCommitted(target{copiesTopic, partition}, next, note); ok {
			c.rest(2 * w.pace)
		} else {
			c.retreat()
		}
	}
}

// readCopies is the final read of a partition of copiesTopic.
func (w *workload) readCopies(partition int32) {
	var log []copySighting
	if _, ok := w.readCommittedToEnd(target{copiesTopic, partition}, w.copyVisitor(partition, func(s copySighting) { log = append(log, s) })); ok {
		w.history.finalCopies[partition] = log
	}
}

func (w *workload) copyVisitor(partition int32, take func(copySighting)) visitor {
	return func(b batch.Batch, r batch.Record) error {
		s := copySighting{sighting: sighting{place: place{partition, offsetOf(b, r)}, at: w.history.now()}}
		_, err := fmt.Sscanf(string(r.Value), copyFormat, &s.in.copier, &s.in.serial, &s.producer, &s.number)
		take(s)
		return err
	}
}

// readCommittedToEnd reads up to the high watermark, so every transaction must have ended.
func (w *workload) readCommittedToEnd(from target, visit visitor) (next int64, ok bool) {
	c, done := w.finalReader(from)
	defer done()
	for c.connect() {
		end, ok := c.latest(from)
		if ok && next >= end.offset {
			return next, true
		}
		before := next
		if next, _ = c.fetchCommitted(from, next, visit); next == before {
			c.retreat()
		}
	}
	add(w.history, &w.history.hanging, fmt.Sprintf("read_committed gets no further than offset %d of %s", next, partitionName(from.topic, from.partition)))
	return next, false
}

// fetchCommitted drops aborted records as a consumer does, by the list in the response.
func (c *client) fetchCommitted(from target, offset int64, visit visitor) (next int64, ok bool) {
	result, ok := c.fetchPartition(from, offset, readCommitted)
	if !ok {
		return offset, false
	}
	aborted := slices.SortedFunc(slices.Values(result.AbortedTransactions), func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	next, dropping := offset, map[int64]bool{}
	err := eachBatch(result.RecordBatches, func(b batch.Batch) error {
		for next = int64(b.NextOffset()); len(aborted) > 0 && aborted[0].FirstOffset < next; aborted = aborted[1:] {
			dropping[aborted[0].ProducerID] = true
		}
		if marker, ok := b.Marker(); ok && !marker.Commit {
			delete(dropping, marker.ProducerID)
		}
		if b.IsControl() || b.IsTransactional() && dropping[b.ProducerID()] {
			return nil
		}
		return c.codecs.Walk(b, func(r batch.Record) error { return visit(b, r) })
	})
	if err != nil {
		c.history.complain("a fetch from offset %d of %v gave what nobody wrote: %v", offset, from, err)
	}
	return next, err == nil
}
