package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// addOffsetsToTxn serves AddOffsetsToTxn v0-4, which adds a group's partition
// of __consumer_offsets. v2 adds PRODUCER_FENCED.
func (h *Handler) addOffsetsToTxn(ctx context.Context, req *kmsg.AddOffsetsToTxnRequest) *kmsg.AddOffsetsToTxnResponse {
	// A partition that the coordinator does not know of would be taken for deleted, and get no marker.
	h.autoCreate(ctx, []string{protocol.ConsumerOffsetsTopic})
	var err error = kerr.CoordinatorNotAvailable
	if topic := h.image().Topic(protocol.ConsumerOffsetsTopic); topic != nil {
		producer := txn.Producer{TransactionalID: req.TransactionalID, ID: req.ProducerID, Epoch: req.ProducerEpoch}
		partition := txn.Partition{Topic: topic.Name, Index: group.PartitionFor(req.Group, int32(len(topic.Partitions)))}
		err = h.transactions.Add(ctx, producer, txn.Classic, []txn.Partition{partition})
	}
	resp := kmsg.NewPtrAddOffsetsToTxnResponse()
	resp.ErrorCode = protocol.Code(fencedSince(2, req.Version, err))
	return resp
}
