package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// addOffsetsToTxn serves AddOffsetsToTxn v0-4, which adds a group's partition
// of __consumer_offsets. v2 adds PRODUCER_FENCED.
func (h *Handler) addOffsetsToTxn(ctx context.Context, from conn.Client, req *kmsg.AddOffsetsToTxnRequest) *kmsg.AddOffsetsToTxnResponse {
	resp := kmsg.NewPtrAddOffsetsToTxnResponse()
	if resp.ErrorCode = protocol.Code(h.checkGroupInTransaction(from, req.TransactionalID, req.Group)); resp.ErrorCode != 0 {
		return resp
	}
	// A partition that the coordinator does not know of would be taken for deleted, and get no marker.
	h.autoCreate(ctx, from, []string{protocol.ConsumerOffsetsTopic})
	var err error = kerr.CoordinatorNotAvailable
	if topic := h.image().Topic(protocol.ConsumerOffsetsTopic); topic != nil {
		producer := txn.Producer{TransactionalID: req.TransactionalID, ID: req.ProducerID, Epoch: req.ProducerEpoch}
		partition := txn.Partition{Topic: topic.Name, Index: group.PartitionFor(req.Group, int32(len(topic.Partitions)))}
		err = h.transactions.Add(ctx, producer, txn.Classic, []txn.Partition{partition})
	}
	resp.ErrorCode = protocol.Code(fencedSince(2, req.Version, err))
	return resp
}

func (h *Handler) checkGroupInTransaction(from conn.Client, transactionalID, groupID string) error {
	if err := h.check(from, auth.Write, auth.TransactionalID(transactionalID)); err != nil {
		return err
	}
	return h.check(from, auth.Read, auth.Group(groupID))
}
