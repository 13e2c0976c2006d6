package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// createPartitions serves v0 and up, which differ only in encoding and throttling.
func (h *Handler) createPartitions(ctx context.Context, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	resp := h.controller.CreatePartitions(ctx, req)
	h.awaitImage(ctx)
	return resp
}
