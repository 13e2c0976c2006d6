package controller

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

// An entry takes no further operation once it has this many, or this many new
// partitions.
const (
	maxEntryOperations = 1000
	maxEntryPartitions = 10_000
)

// An operation is a decision that waits for its turn.
type operation struct {
	decide func(*metadata.Image) []metadata.Record
	// then, if set, runs on the loop once the records are applied.
	then func() error
	done chan error // one slot
}

// submit runs a decision on the loop, and returns its reply once its records
// are applied. The error carries a Kafka code, and leaves the outcome unknown.
func submit[Reply any](ctx context.Context, c *Controller, decide func(*metadata.Image) ([]metadata.Record, Reply)) (Reply, error) {
	var reply, none Reply
	err := c.enqueue(ctx, &operation{decide: func(image *metadata.Image) (records []metadata.Record) {
		records, reply = decide(image)
		return records
	}})
	if err != nil {
		return none, err
	}
	return reply, nil
}

// onLoop runs a write to the quorum that is no entry of the metadata log.
func (c *Controller) onLoop(ctx context.Context, write func() error) error {
	return c.enqueue(ctx, &operation{decide: func(*metadata.Image) []metadata.Record { return nil }, then: write})
}

func (c *Controller) enqueue(ctx context.Context, op *operation) error {
	if ctx.Err() != nil {
		return timedOut(ctx)
	}
	op.done = make(chan error, 1)
	select {
	case c.operations <- op:
	case <-c.stopped:
		return errStopped
	case <-ctx.Done():
		return timedOut(ctx)
	}
	select {
	case err := <-op.done:
		return err
	case <-ctx.Done():
		return timedOut(ctx)
	}
}

var errStopped = protocol.Errorf(kerr.NotController, "the controller has stopped; try again once it is back")

func timedOut(ctx context.Context) error {
	return protocol.Errorf(kerr.RequestTimedOut, "the controller did not finish in time, and may yet make the change: %w", ctx.Err())
}

// withTimeout applies a request's timeout. Zero or less asked a ZooKeeper-era
// broker to make the change and not wait, so it must not cancel the change.
func withTimeout(ctx context.Context, timeoutMillis int32) (context.Context, context.CancelFunc) {
	if timeoutMillis <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(timeoutMillis)*time.Millisecond)
}

func (c *Controller) run(ctx context.Context) {
	defer close(c.stopped)
	for ctx.Err() == nil {
		select {
		case first := <-c.operations:
			c.serve(ctx, first)
		case <-ctx.Done():
		}
	}
}

// serve commits one entry, for first and for whoever else is waiting. If that
// fails, so do the operations without records: they may have seen the others'.
func (c *Controller) serve(ctx context.Context, first *operation) {
	// Only a leader that has applied its whole log may decide.
	err := c.quorum.Lead(ctx)
	batch := newBatch(c.Image())
	if err == nil && batch.image.ClusterID == "" {
		batch.add(&operation{done: make(chan error, 1), decide: c.formCluster})
	}
	for op := first; op != nil; op = c.nextFor(batch) {
		if err != nil {
			batch.operations = append(batch.operations, op)
		} else {
			batch.add(op)
		}
	}
	if len(batch.entry.Records) > 0 {
		err = c.quorum.Propose(batch.entry.Encode())
	}
	err = explain(err)
	for _, op := range batch.operations {
		if err == nil && op.then != nil {
			op.done <- explain(op.then())
		} else {
			op.done <- err
		}
	}
}

// nextFor returns a waiting operation if the batch has room for one.
func (c *Controller) nextFor(b *batch) *operation {
	if len(b.operations) >= maxEntryOperations || b.partitions >= maxEntryPartitions {
		return nil
	}
	select {
	case op := <-c.operations:
		return op
	default:
		return nil
	}
}

// explain gives the quorum's errors codes on which clients try again.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*quorum.WriteError](err); ok {
		return protocol.Errorf(kerr.KafkaStorageError, "%w; free some space on that disk, or repair it, and try again", err)
	}
	return protocol.Errorf(kerr.NotController, "the controller could not commit the change; try again: %w", err)
}

// A batch is the next entry and the operations that wait for it.
type batch struct {
	entry      metadata.Entry
	operations []*operation
	image      *metadata.Image // as the entry will leave it, but for the version
	partitions int
}

func newBatch(image *metadata.Image) *batch {
	return &batch{entry: metadata.Entry{Base: image.Version}, image: image}
}

func (b *batch) add(op *operation) {
	if records := op.decide(b.image); len(records) > 0 {
		next, err := b.image.Apply(metadata.Entry{Base: b.image.Version, Records: records})
		if err != nil {
			// In the log, these records would halt every node that read them.
			op.done <- protocol.Errorf(kerr.UnknownServerError, "the controller's decision does not apply: %w", err)
			return
		}
		b.image = next
		b.entry.Records = append(b.entry.Records, records...)
		b.partitions += countNewPartitions(records)
	}
	b.operations = append(b.operations, op)
}

func countNewPartitions(records []metadata.Record) (count int) {
	for _, record := range records {
		switch {
		case record.CreateTopic != nil:
			count += len(record.CreateTopic.Partitions)
		case record.AddPartitions != nil:
			count += len(record.AddPartitions.Partitions)
		}
	}
	return count
}
