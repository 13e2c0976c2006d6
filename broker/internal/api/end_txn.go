package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// endTxn serves EndTxn v0-5.
//
//	v2  PRODUCER_FENCED
//	v5  raises the producer's epoch, and returns it (KIP-890)
func (h *Handler) endTxn(ctx context.Context, from conn.Client, req *kmsg.EndTxnRequest) *kmsg.EndTxnResponse {
	resp := kmsg.NewPtrEndTxnResponse()
	if resp.ErrorCode = protocol.Code(h.check(from, auth.Write, auth.TransactionalID(req.TransactionalID))); resp.ErrorCode != 0 {
		return resp
	}
	producer := txn.Producer{TransactionalID: req.TransactionalID, ID: req.ProducerID, Epoch: req.ProducerEpoch}
	next, err := h.transactions.End(ctx, producer, bumpsSince(5, req.Version), req.Commit)
	resp.ErrorCode = protocol.Code(fencedSince(2, req.Version, err))
	if err == nil {
		resp.ProducerID, resp.ProducerEpoch = next.ID, next.Epoch
	}
	return resp
}
