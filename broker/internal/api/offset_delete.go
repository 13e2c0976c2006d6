package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// offsetDelete serves OffsetDelete v0. An error of the group replaces all
// errors of partitions.
func (h *Handler) offsetDelete(ctx context.Context, from conn.Client, req *kmsg.OffsetDeleteRequest) *kmsg.OffsetDeleteResponse {
	resp := kmsg.NewPtrOffsetDeleteResponse()
	if resp.ErrorCode = protocol.Code(h.check(from, auth.Delete, auth.Group(req.Group))); resp.ErrorCode != 0 {
		return resp
	}
	partitions, outcomes := h.screenOffsetDeletes(from, req)
	errs, err := h.groups.DeleteOffsets(ctx, req.Group, partitions)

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

func (h *Handler) screenOffsetDeletes(from conn.Client, req *kmsg.OffsetDeleteRequest) (partitions []group.TopicPartition, outcomes offsetOutcomes) {
	image := h.image()
	for _, asked := range req.Topics {
		ref := offsetTopicRef{name: asked.Topic}
		indexes := make([]int32, len(asked.Partitions))
		for i, p := range asked.Partitions {
			indexes[i] = p.Partition
		}
		topic, err := h.findCommittedTopic(from, image, ref, false)
		if err != nil {
			outcomes.refuseTopic(ref, indexes, err)
			continue
		}
		outcomes.screen(ref, topic, indexes, func(i int) {
			partitions = append(partitions, group.TopicPartition{Topic: topic.Name, Partition: indexes[i]})
		})
	}
	return partitions, outcomes
}
