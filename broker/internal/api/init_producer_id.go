package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// InitProducerId v0-5. v3 carries the producer's current id and epoch (KIP-360),
// which matter only to transactions: an idempotent producer always gets a new id.

// producerIDs is what is left of the block that the controller last gave out.
type producerIDs struct {
	lock      chan struct{} // held while the controller is asked
	next, end int64
}

func (h *Handler) initProducerID(ctx context.Context, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	resp := req.ResponseKind().(*kmsg.InitProducerIDResponse)
	var err error
	switch {
	case (req.ProducerID == -1) != (req.ProducerEpoch == -1), req.TransactionalID != nil && *req.TransactionalID == "":
		err = kerr.InvalidRequest
	case req.TransactionalID != nil:
		err = errNoTransactions
	default:
		resp.ProducerID, err = h.nextProducerID(ctx)
	}
	if err != nil {
		resp.ErrorCode, resp.ProducerID, resp.ProducerEpoch = protocol.Code(err), -1, -1
	}
	return resp
}

// ReserveProducerIDs takes a block unless ids are left, so that new producers can
// start later without a quorum. It must come before Handle or under the ids' lock.
func (h *Handler) ReserveProducerIDs(ctx context.Context) error {
	ids, life := &h.producerIDs, h.replicas.Life()
	if ids.next < ids.end {
		return nil
	}
	first, count, err := h.controller.AllocateProducerIDs(ctx, life.ID, life.Epoch)
	if err == nil {
		ids.next, ids.end = first, first+int64(count)
	}
	return err
}

func (h *Handler) nextProducerID(ctx context.Context) (int64, error) {
	ids := &h.producerIDs
	ids.lock <- struct{}{}
	defer func() { <-ids.lock }()
	if h.ReserveProducerIDs(ctx) != nil {
		return 0, kerr.CoordinatorLoadInProgress // the one error that every client retries here
	}
	ids.next++
	return ids.next - 1, nil
}
