package group

import (
	"context"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A Log is a partition of __consumer_offsets, which takes part in transactions.
type Log interface {
	coordinator.Log

	// AppendGuarded is Append for a transactional batch. It refuses a fenced
	// producer, and a transaction that has ended since guard was made.
	AppendGuarded(b batch.Batch, guard logdir.Guard) (end protocol.Offset, err error)

	// AppendMarker is Append for the end of a transaction.
	AppendMarker(marker batch.Marker) (end protocol.Offset, err error)
}

// A Transaction is the open one of a producer, with the proof that the group's
// partition belongs to it (KIP-890).
type Transaction struct {
	ProducerID    int64
	ProducerEpoch int16
	Guard         logdir.Guard
}

// CommitTxnOffsets is like [Coordinator.CommitOffsets], but the commits are
// pending until the transaction's marker comes.
func (c *Coordinator) CommitTxnOffsets(ctx context.Context, req CommitRequest, txn Transaction) ([]error, error) {
	var errs []error
	err := coordinator.Attempt(ctx, c.runtime, c.partition(req.Group), func(s *shard, step *coordinator.Step, try coordinator.Try[Log]) (err error) {
		errs, err = s.commitTxnOffsets(step, req, txn.ProducerID, func(b batch.Batch) error {
			b.SetTransactional(txn.ProducerID, txn.ProducerEpoch, batch.NoSequence)
			return try(func(log Log) (protocol.Offset, error) { return log.AppendGuarded(b, txn.Guard) })
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return errs, nil
}

// EndTransaction writes a marker to a partition of __consumer_offsets, applies
// it, and waits until it is committed. No marker may get there any other way,
// or the shard would fall behind its log.
func (c *Coordinator) EndTransaction(ctx context.Context, partition int32, marker batch.Marker) error {
	if err := marker.Validate(); err != nil {
		return err // from the log it would pass for a failed write, which reloads the shard
	}
	return coordinator.Attempt(ctx, c.runtime, partition, func(s *shard, _ *coordinator.Step, try coordinator.Try[Log]) error {
		err := try(func(log Log) (protocol.Offset, error) { return log.AppendMarker(marker) })
		if err == nil {
			s.endTransaction(marker.ProducerID, marker.Commit)
		}
		return err
	})
}

func (s *shard) commitTxnOffsets(step *coordinator.Step, req CommitRequest, producerID int64, store func(batch.Batch) error) ([]error, error) {
	if err := s.checkTxnCommitter(&req); err != nil {
		return nil, err
	}
	write := func(records ...batch.Record) error {
		built, err := step.Build(records...)
		if err != nil {
			return err
		}
		return store(built)
	}
	return s.storeCommits(step, &req, write, func(groupID string, tp TopicPartition, offset storedOffset) {
		s.pending.put(producerID, offsetKey{groupID, tp}, offset)
	})
}

// checkTxnCommitter fences a producer whose consumer has lost its partitions
// (KIP-447). One that names no member is let through, as requests before v3
// cannot. The group's state does not matter, and this is no heartbeat.
func (s *shard) checkTxnCommitter(req *CommitRequest) error {
	if g := s.consumerGroups[req.Group]; g != nil {
		return g.checkCommitter(req, true)
	}
	g, err := s.committersGroup(req)
	if g == nil || req.Generation < 0 && (g.state == Empty || req.Identity == Identity{}) {
		return err
	}
	_, err = g.identifyCurrent(req.Identity, req.Generation)
	return err
}
