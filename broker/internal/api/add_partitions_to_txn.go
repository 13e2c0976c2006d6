package api

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// addPartitionsToTxn serves AddPartitionsToTxn v0-5.
//
//	v2  PRODUCER_FENCED
//	v4  for brokers only: many transactions, each of which may just be verified (KIP-890)
func (h *Handler) addPartitionsToTxn(ctx context.Context, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	if req.Version < 4 {
		resp.Topics = h.addForClient(ctx, req)
	}
	for _, t := range req.Transactions {
		resp.Transactions = append(resp.Transactions, h.addForBroker(ctx, t))
	}
	return resp
}

func (h *Handler) addForClient(ctx context.Context, req *kmsg.AddPartitionsToTxnRequest) []kmsg.AddPartitionsToTxnResponseTopic {
	var partitions []txn.Partition
	for _, topic := range req.Topics {
		partitions = txn.AppendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	partitions = txn.Distinct(partitions)
	errs := h.refusePartitions(partitions, false)
	if errs == nil {
		producer := txn.Producer{TransactionalID: req.TransactionalID, ID: req.ProducerID, Epoch: req.ProducerEpoch}
		errs = txn.ForAll(partitions, h.transactions.Add(ctx, producer, txn.Classic, partitions))
	}
	return txn.ByTopic(partitions, func(name string, indexes []int32) kmsg.AddPartitionsToTxnResponseTopic {
		topic := kmsg.NewAddPartitionsToTxnResponseTopic()
		topic.Topic = name
		for _, index := range indexes {
			p := kmsg.NewAddPartitionsToTxnResponseTopicPartition()
			p.Partition, p.ErrorCode = index, protocol.Code(fencedSince(2, req.Version, errs[0]))
			topic.Partitions, errs = append(topic.Partitions, p), errs[1:]
		}
		return topic
	})
}

func (h *Handler) addForBroker(ctx context.Context, t kmsg.AddPartitionsToTxnRequestTransaction) kmsg.AddPartitionsToTxnResponseTransaction {
	var partitions []txn.Partition
	for _, topic := range t.Topics {
		partitions = txn.AppendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	partitions = txn.Distinct(partitions)
	errs := h.refusePartitions(partitions, true)
	if errs == nil {
		producer := txn.Producer{TransactionalID: t.TransactionalID, ID: t.ProducerID, Epoch: t.ProducerEpoch}
		errs = h.verifyHere(ctx, producer, !t.VerifyOnly, partitions)
	}
	result := kmsg.NewAddPartitionsToTxnResponseTransaction()
	result.TransactionalID = t.TransactionalID
	result.Topics = txn.ByTopic(partitions, func(name string, indexes []int32) kmsg.AddPartitionsToTxnResponseTransactionTopic {
		topic := kmsg.NewAddPartitionsToTxnResponseTransactionTopic()
		topic.Topic = name
		for _, index := range indexes {
			p := kmsg.NewAddPartitionsToTxnResponseTransactionTopicPartition()
			p.Partition, p.ErrorCode = index, protocol.Code(errs[0])
			topic.Partitions, errs = append(topic.Partitions, p), errs[1:]
		}
		return topic
	})
	return result
}

// refusePartitions returns nil if a transaction may take them all.
func (h *Handler) refusePartitions(partitions []txn.Partition, allowInternal bool) []error {
	image, errs, refused := h.image(), txn.ForAll(partitions, kerr.OperationNotAttempted), false
	for i, p := range partitions {
		if !allowInternal && protocol.IsInternalTopic(p.Topic) {
			errs[i], refused = kerr.TopicAuthorizationFailed, true
		} else if !image.Topic(p.Topic).HasPartition(p.Index) {
			errs[i], refused = kerr.UnknownTopicOrPartition, true
		}
	}
	if !refused {
		return nil
	}
	return errs
}

func (h *Handler) verifyHere(ctx context.Context, producer txn.Producer, add bool, partitions []txn.Partition) []error {
	if add {
		return txn.ForAll(partitions, h.transactions.Add(ctx, producer, txn.EpochBump, partitions))
	}
	return h.transactions.Verify(ctx, producer, partitions)
}

// verifyTransaction asks the producer's coordinator, wherever it is, whether the
// partitions are in its open transaction, or has it add them (KIP-890). It
// returns an error or nil for each. One that is not in it gets TRANSACTION_ABORTABLE.
func (h *Handler) verifyTransaction(ctx context.Context, producer txn.Producer, add bool, partitions []txn.Partition) (errs []error) {
	image := h.image()
	switch id := leaderFor(image, protocol.TransactionStateTopic, producer.TransactionalID); {
	case id == h.config.NodeID:
		errs = h.verifyHere(ctx, producer, add, partitions)
	case image.Broker(id).IsLive():
		errs = h.coordinators.VerifyOrAdd(ctx, id, producer, add, partitions)
	default:
		errs = txn.ForAll(partitions, kerr.CoordinatorNotAvailable)
	}
	// The coordinator's image lacks a partition that this broker's has, which will pass.
	if slices.Contains(errs, error(kerr.OperationNotAttempted)) {
		return txn.ForAll(partitions, kerr.CoordinatorNotAvailable)
	}
	for i, err := range errs {
		if errors.Is(err, kerr.ProducerFenced) {
			errs[i] = kerr.InvalidProducerEpoch
		}
	}
	return errs
}

// fencedSince replaces PRODUCER_FENCED for the versions that are older than it (KIP-588).
func fencedSince(first, version int16, err error) error {
	if version < first && errors.Is(err, kerr.ProducerFenced) {
		return kerr.InvalidProducerEpoch
	}
	return err
}
