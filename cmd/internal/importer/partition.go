package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// anyEpoch passes every log's fence: no leader has begun one yet.
const anyEpoch = math.MaxInt32

// A partitionCopy fills all the replicas of one partition alike.
type partitionCopy struct {
	*partition
	job      *job
	replicas []int32
	logs     []*logdir.Log
	now      time.Time

	advance func(offsets int64)
	shown   protocol.Offset

	// resumed is where an earlier run had got to, and fetched sums up what came after.
	resumed protocol.Offset
	fetched tally
	// These are known after the verification.
	stored         tally
	lastProducerID int64
}

func (c *partitionCopy) run(ctx context.Context) error {
	if err := c.resume(ctx); err != nil {
		return err
	}
	if err := c.transfer(ctx); err != nil {
		return err
	}
	for _, log := range c.logs {
		if err := c.verify(ctx, log); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return errors.Join(fmt.Errorf("the copy is wrong, and the next run makes it anew: %w", err), c.job.seed.Discard(c.id, c.replicas))
		}
	}
	return nil
}

// resume keeps what an earlier run left if the source carries on from it, and otherwise starts over.
func (c *partitionCopy) resume(ctx context.Context) error {
	c.logs = c.job.seed.Logs(c.id, c.topic.name, c.replicas)
	kept, sound := c.align(ctx)
	if sound && kept.End > 0 {
		// Compaction may since have taken the tombstone or marker for a record that was kept.
		incomplete := kept.End < c.end && c.job.Config.Topic(c.topic.configs, len(c.replicas)).Compact
		if sound = kept.Start <= c.start && c.start < kept.End && kept.End <= c.end && !incomplete; sound {
			theirs, err := c.job.source.fetch(ctx, c.partition, kept.End-1)
			if err != nil {
				return err
			}
			sound = c.logs[0].Scan(kept.End-1, func(ours batch.Batch) error {
				if !bytes.HasPrefix(theirs, ours) {
					return errors.New("the logs differ")
				}
				return nil
			}) == nil
		}
	}
	if err := ctx.Err(); err != nil { // which says nothing against the logs
		return err
	} else if !sound {
		if err := c.job.seed.Discard(c.id, c.replicas); err != nil {
			return err
		}
		c.logs, kept = c.job.seed.Logs(c.id, c.topic.name, c.replicas), logdir.Offsets{}
	}
	c.resumed = kept.End
	c.show(c.resumed)
	return nil
}

// align cuts the replicas to the shortest, and reports whether they then agree and are undamaged.
func (c *partitionCopy) align(ctx context.Context) (kept logdir.Offsets, sound bool) {
	end := protocol.Offset(math.MaxInt64)
	for _, log := range c.logs {
		offsets, _ := log.Offsets() // Truncate fails for the same cause
		end = min(end, offsets.End)
	}
	for i, log := range c.logs {
		err := log.Truncate(end, anyEpoch)
		offsets, _ := log.Offsets()
		if err == nil {
			err = log.Scan(offsets.Start, func(batch.Batch) error { return ctx.Err() })
		}
		if err != nil || i > 0 && (offsets.Start != kept.Start || offsets.End != kept.End) {
			return kept, false
		}
		kept = offsets
	}
	return kept, true
}

func (c *partitionCopy) show(offset protocol.Offset) {
	if offset = min(offset, c.end); offset > c.shown {
		c.advance(int64(offset - c.shown))
		c.shown = offset
	}
}

// transfer fetches the next batches while it stores the last.
func (c *partitionCopy) transfer(ctx context.Context) error {
	both, ctx := errgroup.WithContext(ctx)
	chunks := make(chan []byte, 1)
	both.Go(func() error {
		defer close(chunks)
		for next := max(c.resumed, c.start); next < c.end; {
			records, err := c.job.source.fetch(ctx, c.partition, next)
			if err == nil {
				records, next, err = wholeBatches(records, next, c.end)
			}
			if err != nil {
				return err
			}
			select {
			case chunks <- records:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	both.Go(func() error {
		for records := range chunks {
			if err := c.store(records); err != nil {
				return err
			}
		}
		return nil
	})
	if err := both.Wait(); err != nil {
		return err
	}
	return c.eachLog(func(log *logdir.Log) error {
		if offsets, _ := log.Offsets(); offsets.End == 0 && c.start > 0 {
			return log.Reset(c.start, anyEpoch)
		}
		return log.DeleteBefore(c.start) // the last sync runs beside the verification, and conclude waits for it
	})
}

// wholeBatches returns those of a fetch from offset that begin below end, and the offset after them.
func wholeBatches(fetched []byte, offset, end protocol.Offset) ([]byte, protocol.Offset, error) {
	const atMagic = 16
	size, next := 0, offset
	for next < end {
		if rest := fetched[size:]; len(rest) > atMagic && rest[atMagic] < 2 {
			return nil, 0, fmt.Errorf("offset %d is in message format v%d, and Ottla stores only v2 (Kafka 0.11 and later); delete the old records on the source, or add --skip-topic", next, rest[atMagic])
		}
		b, _, err := batch.Cut(fetched[size:])
		switch {
		case err != nil:
			return nil, 0, fmt.Errorf("offset %d: %w", next, err)
		case b == nil && size > 0, b != nil && size > 0 && b.BaseOffset() >= end:
			return fetched[:size], next, nil
		case b == nil && len(fetched) > 0:
			return nil, 0, fmt.Errorf("the source sends only a part of the batch at offset %d", next)
		case b == nil || b.BaseOffset() >= end:
			// Compaction has left nothing up to the end, which an empty batch keeps in place.
			empty := batch.Build(batch.Record{Timestamp: protocol.NoTimestamp}).Placeholder()
			empty.Stamp(end-1, protocol.NoLeaderEpoch)
			return empty, end, nil
		case !b.HeaderValid() || b.NextOffset() <= next:
			return nil, 0, fmt.Errorf("the source's batch at offset %d is damaged", next)
		}
		size, next = size+len(b), b.NextOffset()
	}
	return fetched[:size], next, nil
}

func (c *partitionCopy) store(records []byte) error {
	first, epoch := batch.Batch(records).BaseOffset(), max(c.logs[0].LastEpoch(), 0)
	for rest := batch.Batch(records); len(rest) > 0; rest = rest[rest.Size():] {
		b := rest[:rest.Size()]
		if !b.ChecksumValid() {
			return fmt.Errorf("the source's batch at offset %d is damaged: its CRC does not match", b.BaseOffset())
		}
		// A log's epochs never fall, though an old broker may have written none.
		epoch = max(epoch, b.LeaderEpoch())
		b.Stamp(b.BaseOffset(), epoch)
		c.fetched.add(b)
	}
	err := c.eachLog(func(log *logdir.Log) error {
		// The log's start may lie inside its first batch, or in a gap before it.
		if offsets, _ := log.Offsets(); offsets.End == 0 && min(first, c.start) > 0 {
			if err := log.Reset(min(first, c.start), anyEpoch); err != nil {
				return err
			}
		}
		defer log.ExpireProducers(c.now.Add(-c.job.Config.ProducerIDExpiration).UnixMilli())
		return log.Import(records, c.end, c.now.UnixMilli())
	})
	c.show(c.fetched.next)
	return err
}

func (c *partitionCopy) eachLog(do func(*logdir.Log) error) error {
	for _, log := range c.logs {
		if err := do(log); err != nil {
			return err
		}
	}
	return nil
}

// conclude aborts the open transactions, whose coordinator stays behind, and adds the partition to the report.
func (c *partitionCopy) conclude(report *Report) error {
	report.Records, report.Bytes = report.Records+c.stored.records, report.Bytes+c.stored.bytes
	report.ResumedBytes += c.stored.bytes - c.fetched.bytes
	epoch, end := c.logs[0].LastEpoch(), c.end
	c.epoch = max(c.epoch, epoch)
	var markers []byte
	for _, p := range c.logs[0].Producers() {
		if p.TransactionStart != protocol.NoOffset {
			marker := batch.Marker{ProducerID: p.ID, ProducerEpoch: p.Epoch, CoordinatorEpoch: max(p.CoordinatorEpoch, 0)}.Batch(c.now.UnixMilli())
			marker.Stamp(end, epoch)
			markers, end = append(markers, marker...), end+1
			report.note("The open transaction of producer %d, from offset %d of %s, is aborted.", p.ID, p.TransactionStart, c)
		}
	}
	return c.eachLog(func(log *logdir.Log) error {
		defer log.SetHighWatermark(end)
		return errors.Join(log.Import(markers, 0, c.now.UnixMilli()), log.Sync())
	})
}
