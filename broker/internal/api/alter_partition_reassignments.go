package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// alterPartitionReassignments serves v0-1. v1 can forbid a change of the replication factor.
func (h *Handler) alterPartitionReassignments(ctx context.Context, req *kmsg.AlterPartitionAssignmentsRequest) *kmsg.AlterPartitionAssignmentsResponse {
	resp := h.controller.AlterReassignments(ctx, req)
	h.awaitImage(ctx)
	return resp
}
