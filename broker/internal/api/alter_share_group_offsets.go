package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

// alterShareGroupOffsets serves AlterShareGroupOffsets v0. Topics that are refused whole come first.
func (h *Handler) alterShareGroupOffsets(ctx context.Context, from conn.Client, req *kmsg.AlterShareGroupOffsetsRequest) *kmsg.AlterShareGroupOffsetsResponse {
	resp, image := kmsg.NewPtrAlterShareGroupOffsetsResponse(), h.image()
	answer := func(asked kmsg.AlterShareGroupOffsetsRequestTopic, errorOf func(index int32) error) {
		topic := kmsg.NewAlterShareGroupOffsetsResponseTopic()
		topic.Topic = asked.Topic
		if known := image.Topic(asked.Topic); known != nil && h.allows(from, auth.Describe, auth.Topic(known.Name)) {
			topic.TopicID = known.ID
		}
		for _, p := range asked.Partitions {
			partition, err := kmsg.NewAlterShareGroupOffsetsResponseTopicPartition(), errorOf(p.Partition)
			partition.Partition, partition.ErrorCode, partition.ErrorMessage = p.Partition, protocol.Code(err), protocol.Message(err)
			topic.Partitions = append(topic.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	err := h.checkShareGroup(from, auth.Read, req.GroupID)
	var errs []error
	var allowed []kmsg.AlterShareGroupOffsetsRequestTopic
	var starts []sharestate.Start
	positions := make(map[protocol.PartitionID]int) // in starts, where the last mention wins
	if err == nil {
		topics := mergeRepeats(req.Topics, func(t kmsg.AlterShareGroupOffsetsRequestTopic) string { return t.Topic },
			func(first *kmsg.AlterShareGroupOffsetsRequestTopic, next kmsg.AlterShareGroupOffsetsRequestTopic) {
				first.Partitions = append(first.Partitions, next.Partitions...)
			})
		allowed = sift(topics, func(t kmsg.AlterShareGroupOffsetsRequestTopic) error {
			_, err := h.findCommittedTopic(from, image, offsetTopicRef{name: t.Topic}, false)
			return err
		}, func(t kmsg.AlterShareGroupOffsetsRequestTopic, err error) {
			answer(t, func(int32) error { return err })
		})
		for _, t := range allowed {
			topic := image.Topic(t.Topic)
			for _, p := range t.Partitions {
				id := protocol.PartitionID{Topic: topic.ID, Index: p.Partition}
				start := sharestate.Start{Key: sharestate.Key{Group: req.GroupID, TopicID: topic.ID, Partition: p.Partition}, Offset: protocol.Offset(p.StartOffset)}
				if i, seen := positions[id]; seen {
					starts[i] = start
				} else if topic.HasPartition(p.Partition) {
					positions[id], starts = len(starts), append(starts, start)
				}
			}
		}
		errs, err = h.groups.AlterShareOffsets(ctx, req.GroupID, starts)
	}
	if err != nil {
		resp.Topics, resp.ErrorCode, resp.ErrorMessage = nil, protocol.Code(err), protocol.Message(err)
		return resp
	}
	for _, t := range allowed {
		answer(t, func(index int32) error {
			if i, exists := positions[protocol.PartitionID{Topic: image.Topic(t.Topic).ID, Index: index}]; exists {
				return errs[i]
			}
			return kerr.UnknownTopicOrPartition
		})
	}
	return resp
}

// checkShareGroup checks what every request on a share group's offsets begins with.
func (h *Handler) checkShareGroup(from conn.Client, operation kmsg.ACLOperation, groupID string) error {
	if err := h.checkShareProtocol(); err != nil {
		return err
	}
	return h.check(from, operation, auth.Group(groupID))
}
