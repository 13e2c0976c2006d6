package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// electLeaders serves v0-2. v1 adds unclean elections, and an error for the whole request.
func (h *Handler) electLeaders(ctx context.Context, req *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	resp := h.controller.ElectLeaders(ctx, req)
	h.awaitImage(ctx)
	return resp
}
