package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// listPartitionReassignments serves v0. A move that it leaves out is over in Metadata too.
func (h *Handler) listPartitionReassignments(ctx context.Context, req *kmsg.ListPartitionReassignmentsRequest) *kmsg.ListPartitionReassignmentsResponse {
	resp := h.controller.ListReassignments(ctx, req)
	h.awaitImage(ctx)
	return resp
}
