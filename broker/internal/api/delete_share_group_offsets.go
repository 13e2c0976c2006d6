package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// deleteShareGroupOffsets serves DeleteShareGroupOffsets v0. It answers for the topics
// that the client may not read, then those that were deleted, then the rest.
func (h *Handler) deleteShareGroupOffsets(ctx context.Context, from conn.Client, req *kmsg.DeleteShareGroupOffsetsRequest) *kmsg.DeleteShareGroupOffsetsResponse {
	resp, image := kmsg.NewPtrDeleteShareGroupOffsetsResponse(), h.image()
	var allowed []kmsg.DeleteShareGroupOffsetsRequestTopic
	var ids []protocol.UUID
	var errs []error
	err := h.checkShareGroup(from, auth.Delete, req.GroupID)
	if err == nil {
		topics := mergeRepeats(req.Topics, func(t kmsg.DeleteShareGroupOffsetsRequestTopic) string { return t.Topic }, nil)
		allowed = sift(topics, func(t kmsg.DeleteShareGroupOffsetsRequestTopic) error {
			return h.check(from, auth.Read, auth.Topic(t.Topic))
		},
			func(t kmsg.DeleteShareGroupOffsetsRequestTopic, err error) {
				resp.Topics = append(resp.Topics, deletedShareOffsets(t.Topic, protocol.UUID{}, err))
			})
		for _, t := range allowed {
			if topic := image.Topic(t.Topic); topic != nil {
				ids = append(ids, topic.ID)
			}
		}
		errs, err = h.groups.DeleteShareOffsets(ctx, req.GroupID, ids)
	}
	if err != nil {
		resp.Topics, resp.ErrorCode, resp.ErrorMessage = nil, protocol.Code(err), protocol.Message(err)
		return resp
	}
	var failed []kmsg.DeleteShareGroupOffsetsResponseTopic
	for _, t := range allowed {
		var err error = kerr.UnknownTopicOrPartition
		topic := image.Topic(t.Topic)
		if topic != nil {
			err, errs = errs[0], errs[1:]
		}
		if err == nil {
			resp.Topics = append(resp.Topics, deletedShareOffsets(t.Topic, topic.ID, nil))
		} else {
			failed = append(failed, deletedShareOffsets(t.Topic, protocol.UUID{}, err))
		}
	}
	resp.Topics = append(resp.Topics, failed...)
	return resp
}

func deletedShareOffsets(name string, id protocol.UUID, err error) kmsg.DeleteShareGroupOffsetsResponseTopic {
	topic := kmsg.NewDeleteShareGroupOffsetsResponseTopic()
	topic.Topic, topic.TopicID, topic.ErrorCode, topic.ErrorMessage = name, id, protocol.Code(err), protocol.Message(err)
	return topic
}
