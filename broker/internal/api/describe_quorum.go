package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// describeQuorum serves v0-2. v1 adds times, and v2 messages and the voters' addresses.
func (h *Handler) describeQuorum(ctx context.Context, req *kmsg.DescribeQuorumRequest) *kmsg.DescribeQuorumResponse {
	return h.controller.DescribeQuorum(ctx, req)
}
