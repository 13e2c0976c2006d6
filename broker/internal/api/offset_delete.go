package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// offsetDelete serves OffsetDelete v0. An error of the group replaces all
// errors of partitions.
func (h *Handler) offsetDelete(ctx context.Context, req *kmsg.OffsetDeleteRequest) *kmsg.OffsetDeleteResponse {
	partitions, outcomes := h.screenOffsetDeletes(req)
	errs, err := h.groups.DeleteOffsets(ctx, req.Group, partitions)

	resp := kmsg.NewPtrOffsetDeleteResponse()
	if err != nil {
		resp.ErrorCode = protocol.Code(err)
		return resp
	}
	for _, outcome := range outcomes.settle(func(n int) error { return errs[n] }) {
		topic := kmsg.NewOffsetDeleteResponseTopic()
		topic.Topic = outcome.ref.name
		for _, p := range outcome.partitions {
			partition := kmsg.NewOffsetDeleteResponseTopicPartition()
			partition.Partition, partition.ErrorCode = p.index, p.code
			topic.Partitions = append(topic.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func (h *Handler) screenOffsetDeletes(req *kmsg.OffsetDeleteRequest) (partitions []group.TopicPartition, outcomes offsetOutcomes) {
	image := h.image()
	for _, asked := range req.Topics {
		ref := offsetTopicRef{name: asked.Topic}
		indexes := make([]int32, len(asked.Partitions))
		for i, p := range asked.Partitions {
			indexes[i] = p.Partition
		}
		topic := image.Topic(asked.Topic)
		if topic == nil {
			outcomes.refuseTopic(ref, indexes, kerr.UnknownTopicOrPartition)
			continue
		}
		outcomes.screen(ref, topic, indexes, func(i int) {
			partitions = append(partitions, group.TopicPartition{Topic: topic.Name, Partition: indexes[i]})
		})
	}
	return partitions, outcomes
}
