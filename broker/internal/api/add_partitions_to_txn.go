package api

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// addPartitionsToTxn serves AddPartitionsToTxn v0-5.
//
//	v2  PRODUCER_FENCED
//	v4  for brokers only: many transactions, each of which may just be verified (KIP-890)
func (h *Handler) addPartitionsToTxn(ctx context.Context, from conn.Client, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	if req.Version < 4 {
		resp.Topics = h.addForClient(ctx, from, req)
	}
	for _, t := range req.Transactions {
		resp.Transactions = append(resp.Transactions, h.addOrVerify(ctx, from, req.Version, t))
	}
	return resp
}

// addForClient translates to and from the form that brokers use.
func (h *Handler) addForClient(ctx context.Context, from conn.Client, req *kmsg.AddPartitionsToTxnRequest) (topics []kmsg.AddPartitionsToTxnResponseTopic) {
	t := kmsg.NewAddPartitionsToTxnRequestTransaction()
	t.TransactionalID, t.ProducerID, t.ProducerEpoch = req.TransactionalID, req.ProducerID, req.ProducerEpoch
	for _, topic := range req.Topics {
		t.Topics = append(t.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(topic))
	}
	for _, result := range h.addOrVerify(ctx, from, req.Version, t).Topics {
		topic := kmsg.NewAddPartitionsToTxnResponseTopic()
		topic.Topic = result.Topic
		for _, p := range result.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition(p))
		}
		topics = append(topics, topic)
	}
	return topics
}

// addOrVerify answers an add in the shape of its request, and all else for each partition once.
func (h *Handler) addOrVerify(ctx context.Context, from conn.Client, version int16, t kmsg.AddPartitionsToTxnRequestTransaction) kmsg.AddPartitionsToTxnResponseTransaction {
	var partitions []txn.Partition
	for _, topic := range t.Topics {
		partitions = txn.AppendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	partitions = txn.Distinct(partitions)
	producer := txn.Producer{TransactionalID: t.TransactionalID, ID: t.ProducerID, Epoch: t.ProducerEpoch}
	result := kmsg.NewAddPartitionsToTxnResponseTransaction()
	result.TransactionalID = t.TransactionalID

	var refusal error
	if version < 4 {
		refusal = h.check(from, auth.Write, auth.TransactionalID(t.TransactionalID))
	}
	var errs []error
	if refusal == nil {
		errs = h.refusePartitions(from, partitions, version >= 4)
	}
	if errs == nil && t.VerifyOnly {
		errs = h.transactions.Verify(ctx, producer, partitions)
	}
	if errs != nil {
		result.Topics = txn.ByTopic(partitions, func(name string, indexes []int32) kmsg.AddPartitionsToTxnResponseTransactionTopic {
			own := errs[:len(indexes)]
			errs = errs[len(indexes):]
			return addedTopic(name, indexes, func(i int) error { return own[i] })
		})
		return result
	}
	err := refusal
	if err == nil {
		err = fencedSince(2, version, h.transactions.Add(ctx, producer, bumpsSince(4, version), partitions))
	}
	for _, topic := range t.Topics {
		result.Topics = append(result.Topics, addedTopic(topic.Topic, topic.Partitions, func(int) error { return err }))
	}
	return result
}

func addedTopic(name string, indexes []int32, errorOf func(i int) error) kmsg.AddPartitionsToTxnResponseTransactionTopic {
	topic := kmsg.NewAddPartitionsToTxnResponseTransactionTopic()
	topic.Topic = name
	for i, index := range indexes {
		p := kmsg.NewAddPartitionsToTxnResponseTransactionTopicPartition()
		p.Partition, p.ErrorCode = index, protocol.Code(errorOf(i))
		topic.Partitions = append(topic.Partitions, p)
	}
	return topic
}

// refusePartitions returns nil if a transaction may take them all.
func (h *Handler) refusePartitions(from conn.Client, partitions []txn.Partition, fromBroker bool) []error {
	image, errs, refused := h.image(), txn.ForAll(partitions, kerr.OperationNotAttempted), false
	for i, p := range partitions {
		if !fromBroker && (protocol.IsInternalTopic(p.Topic) || h.check(from, auth.Write, auth.Topic(p.Topic)) != nil) {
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

// verifyTransaction asks the producer's coordinator, wherever it is, whether the
// partitions are in its open transaction, or has it add them (KIP-890). It
// returns an error or nil for each. One that is not in it gets TRANSACTION_ABORTABLE.
func (h *Handler) verifyTransaction(ctx context.Context, producer txn.Producer, add bool, partitions []txn.Partition) (errs []error) {
	image := h.image()
	switch id := leaderFor(image, protocol.TransactionStateTopic, producer.TransactionalID); {
	case id == h.config.NodeID && add:
		errs = txn.ForAll(partitions, h.transactions.Add(ctx, producer, txn.EpochBump, partitions))
	case id == h.config.NodeID:
		errs = h.transactions.Verify(ctx, producer, partitions)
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

// bumpsSince returns the transaction version that a request's version stands for.
func bumpsSince(first, version int16) txn.Version {
	if version < first {
		return txn.Classic
	}
	return txn.EpochBump
}
