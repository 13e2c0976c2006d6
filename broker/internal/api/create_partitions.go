package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// createPartitions serves v0 and up, which differ only in encoding and throttling.
func (h *Handler) createPartitions(ctx context.Context, from conn.Client, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	var refused []kmsg.CreatePartitionsResponseTopic
	req.Topics = siftOnce(req.Topics, func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic },
		func(t kmsg.CreatePartitionsRequestTopic) error { return h.check(from, auth.Alter, auth.Topic(t.Topic)) },
		func(t kmsg.CreatePartitionsRequestTopic, err error) {
			result := kmsg.NewCreatePartitionsResponseTopic()
			result.Topic, result.ErrorCode, result.ErrorMessage = t.Topic, protocol.Code(err), protocol.Message(err)
			refused = append(refused, result)
		})
	resp := h.controller.CreatePartitions(ctx, req)
	resp.Topics = append(refused, resp.Topics...)
	h.awaitImage(ctx)
	return resp
}
