package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// deleteTopics serves v0 and up. v3 adds TOPIC_DELETION_DISABLED, v5 error
// messages, and v6 deletion by topic id (KIP-516).
func (h *Handler) deleteTopics(ctx context.Context, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	resp := h.controller.DeleteTopics(ctx, req)
	h.awaitImage(ctx)
	return resp
}
