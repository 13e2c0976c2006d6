package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// txnOffsetCommit serves TxnOffsetCommit v0-6. Every error is per partition.
//
//	v2  leader epochs; the client can take COORDINATOR_LOAD_IN_PROGRESS
//	v3  the consumer's identity and generation (KIP-447)
//	v4  TRANSACTION_ABORTABLE
//	v5  adds the group's partition to the transaction (KIP-890)
//	v6  topic ids; GROUP_ID_NOT_FOUND and STALE_MEMBER_EPOCH, where there was ILLEGAL_GENERATION
func (h *Handler) txnOffsetCommit(ctx context.Context, from conn.Client, req *kmsg.TxnOffsetCommitRequest) *kmsg.TxnOffsetCommitResponse {
	commits, outcomes := h.screenOffsetCommits(from, asOffsetCommitTopics(req.Topics), req.Version >= 6, h.checkGroupInTransaction(from, req.TransactionalID, req.Group))
	var errs []error
	var err error
	if len(commits) > 0 {
		errs, err = h.commitInTransaction(ctx, req, commits)
	}
	switch {
	case req.Version < 4 && errors.Is(err, kerr.TransactionAbortable):
		err = kerr.InvalidTxnState
	case req.Version < 2 && errors.Is(err, kerr.CoordinatorLoadInProgress):
		err = kerr.CoordinatorNotAvailable
	}

	resp := kmsg.NewPtrTxnOffsetCommitResponse()
	for _, outcome := range outcomes.settle(wholeOrEach(err, errs)) {
		topic := kmsg.NewTxnOffsetCommitResponseTopic()
		topic.Topic, topic.TopicID = outcome.ref.name, outcome.ref.id
		for _, p := range outcome.partitions {
			partition := kmsg.NewTxnOffsetCommitResponseTopicPartition()
			partition.Partition, partition.ErrorCode = p.index, p.code
			topic.Partitions = append(topic.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func (h *Handler) commitInTransaction(ctx context.Context, req *kmsg.TxnOffsetCommitRequest, commits []group.Commit) ([]error, error) {
	if req.Group == "" {
		return nil, kerr.InvalidGroupID
	}
	guard, err := h.verifyOffsetsPartition(ctx, req)
	if err != nil {
		return nil, coordinator.ClientError(err)
	}
	return h.groups.CommitTxnOffsets(ctx, group.CommitRequest{
		Group:       req.Group,
		Identity:    group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID},
		Generation:  req.Generation,
		RetentionMs: -1,
		Commits:     commits,

		PredatesEpochs: req.Version < 6,
	}, group.Transaction{ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch, Guard: guard})
}

// verifyOffsetsPartition makes sure that a marker will reach the group's partition.
func (h *Handler) verifyOffsetsPartition(ctx context.Context, req *kmsg.TxnOffsetCommitRequest) (logdir.Guard, error) {
	topic := h.image().Topic(protocol.ConsumerOffsetsTopic)
	if topic == nil {
		return logdir.Guard{}, kerr.NotCoordinator
	}
	index := group.PartitionFor(req.Group, int32(len(topic.Partitions)))
	leader, err := h.replicas.Lead(topic, index, protocol.NoLeaderEpoch)
	if err != nil {
		return logdir.Guard{}, err
	}
	adds := req.Version >= 5
	guard, err := leader.BeginVerification(logdir.Claim{ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch, Sequence: batch.NoSequence, Adds: adds})
	if err != nil || !guard.Pending() {
		return guard, err
	}
	producer := txn.Producer{TransactionalID: req.TransactionalID, ID: req.ProducerID, Epoch: req.ProducerEpoch}
	err = h.verifyTransaction(ctx, producer, adds, []txn.Partition{{Topic: topic.Name, Index: index}})[0]
	if errors.Is(err, kerr.NetworkException) {
		err = kerr.CoordinatorLoadInProgress // which every client retries, and without a new lookup
	}
	return guard, err
}

func asOffsetCommitTopics(topics []kmsg.TxnOffsetCommitRequestTopic) (plain []kmsg.OffsetCommitRequestTopic) {
	for _, asked := range topics {
		topic := kmsg.NewOffsetCommitRequestTopic()
		topic.Topic, topic.TopicID = asked.Topic, asked.TopicID
		for _, p := range asked.Partitions {
			partition := kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.LeaderEpoch, partition.Metadata = p.Partition, p.Offset, p.LeaderEpoch, p.Metadata
			topic.Partitions = append(topic.Partitions, partition)
		}
		plain = append(plain, topic)
	}
	return plain
}
