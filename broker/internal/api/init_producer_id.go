package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// initProducerID serves InitProducerId v0-5.
//
//	v3  the producer's current id and epoch (KIP-360); without a transactional id it still gets a new id
//	v4  PRODUCER_FENCED
func (h *Handler) initProducerID(ctx context.Context, from conn.Client, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	var producer txn.Producer
	err := h.checkProducer(from, req.TransactionalID)
	switch {
	case err != nil:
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

// checkProducer gives an idempotent producer an id if it may write anywhere (KIP-679).
func (h *Handler) checkProducer(from conn.Client, transactionalID *string) error {
	if transactionalID != nil {
		return h.check(from, auth.Write, auth.TransactionalID(*transactionalID))
	} else if h.allows(from, auth.IdempotentWrite, auth.Cluster()) || h.authorizer.AllowsSomeWrite(from.Identity) {
		return nil
	}
	return h.check(from, auth.IdempotentWrite, auth.Cluster())
}
