package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
)

// createPartitions serves v0 and up, which differ only in encoding and throttling.
func (h *Handler) createPartitions(ctx context.Context, _ conn.Client, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	resp := h.controller.CreatePartitions(ctx, req)
	h.awaitImage(ctx)
	return resp
}
