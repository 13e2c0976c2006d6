package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// unregisterBroker serves v0.
func (h *Handler) unregisterBroker(ctx context.Context, req *kmsg.UnregisterBrokerRequest) *kmsg.UnregisterBrokerResponse {
	resp := h.controller.UnregisterBroker(ctx, req)
	h.awaitImage(ctx)
	return resp
}
