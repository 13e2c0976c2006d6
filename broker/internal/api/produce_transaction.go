package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// The versions of Produce that came with KIP-890.
const (
	produceKnowsAbortable = 11
	produceAddsPartitions = 12
)

// An admission is what a transactional batch is appended with, or why it is not.
type admission struct {
	leader replica.Leader
	guard  logdir.Guard
	err    error
}

// A transactionalBatch is one that has passed the screen.
type transactionalBatch struct {
	batch.Batch
	topic *metadata.Topic
	index int32
}

// admit asks the coordinator, in one call, about the partitions where the request
// begins its transaction. The connection reads nothing meanwhile, so the
// producer's later requests cannot overtake this one.
func (p *production) admit(ctx context.Context, image *metadata.Image, topics []kmsg.ProduceRequestTopic) error {
	batches := p.transactionalBatches(image, topics)
	if len(batches) == 0 {
		return nil
	}
	producer := txn.Producer{TransactionalID: *p.req.TransactionID, ID: batches[0].ProducerID(), Epoch: batches[0].ProducerEpoch()}
	for _, b := range batches {
		if b.ProducerID() != producer.ID || b.ProducerEpoch() != producer.Epoch {
			return protocol.Errorf(kerr.InvalidProducerIDMapping, "the transactional batches are from more than one producer")
		}
	}
	adds := p.req.Version >= produceAddsPartitions
	p.admissions = make(map[txn.Partition]*admission, len(batches))
	var pending []txn.Partition
	for _, b := range batches {
		partition, a := txn.Partition{Topic: b.topic.Name, Index: b.index}, &admission{}
		if p.admissions[partition] != nil {
			continue
		}
		p.admissions[partition] = a
		if a.leader, a.err = p.replicas.Lead(b.topic, b.index, protocol.NoLeaderEpoch); a.err == nil {
			a.guard, a.err = a.leader.BeginVerification(logdir.Claim{
				ProducerID: producer.ID, ProducerEpoch: producer.Epoch, Sequence: b.BaseSequence(), Adds: adds,
			})
		}
		if a.guard.Pending() {
			pending = append(pending, partition)
		}
	}
	if len(pending) > 0 {
		for i, err := range p.verifyTransaction(ctx, producer, adds, pending) {
			p.admissions[pending[i]].err = unverifiedProduce(err, p.req.Version)
		}
	}
	return nil
}

func (p *production) transactionalBatches(image *metadata.Image, topics []kmsg.ProduceRequestTopic) (all []transactionalBatch) {
	for _, asked := range topics {
		topic, _ := p.findTopic(image, &asked)
		for _, data := range asked.Partitions {
			if b, err := p.screen(topic, data.Partition, data.Records); err == nil && b.IsTransactional() && b.ProducerID() >= 0 {
				all = append(all, transactionalBatch{b, topic, data.Partition})
			}
		}
	}
	return all
}

// unverifiedProduce turns the coordinator's answer into one that a producer acts
// on rightly. NOT_ENOUGH_REPLICAS is what every client retries as it is.
func unverifiedProduce(err error, version int16) error {
	switch code := protocol.Code(err); {
	case code == kerr.TransactionAbortable.Code && version < produceKnowsAbortable:
		return protocol.Errorf(kerr.InvalidTxnState, "the partition was not added to the transaction")
	case code == kerr.ConcurrentTransactions.Code && version < produceAddsPartitions,
		code == kerr.NetworkException.Code, code == kerr.NotCoordinator.Code,
		code == kerr.CoordinatorNotAvailable.Code, code == kerr.CoordinatorLoadInProgress.Code:
		return protocol.Errorf(kerr.NotEnoughReplicas, "cannot yet verify that the partition is in the transaction: %w", err)
	}
	return err
}
