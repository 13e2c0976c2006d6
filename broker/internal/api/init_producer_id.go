package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// initProducerID serves InitProducerId v0-5.
//
//	v3  the producer's current id and epoch (KIP-360); without a transactional id it still gets a new id
//	v4  PRODUCER_FENCED
func (h *Handler) initProducerID(ctx context.Context, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	var (
		producer txn.Producer
		err      error
	)
	switch {
	case (req.ProducerID == -1) != (req.ProducerEpoch == -1):
		err = kerr.InvalidRequest
	case req.TransactionalID == nil:
		producer.ID, err = h.producerIDs.Next(ctx)
	default:
		producer = txn.Producer{TransactionalID: *req.TransactionalID, ID: req.ProducerID, Epoch: req.ProducerEpoch}
		producer, err = h.transactions.InitProducer(ctx, producer, req.TransactionTimeoutMillis)
	}
	resp := req.ResponseKind().(*kmsg.InitProducerIDResponse)
	resp.ProducerID, resp.ProducerEpoch = producer.ID, producer.Epoch
	if err != nil {
		resp.ErrorCode, resp.ProducerID, resp.ProducerEpoch = protocol.Code(fencedSince(4, req.Version, err)), -1, -1
	}
	return resp
}
