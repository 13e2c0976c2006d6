package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// describeShareGroupOffsets serves DescribeShareGroupOffsets v0-1. Null topics mean all that the group has state in.
//
//	v1  the lag (KIP-1226)
func (h *Handler) describeShareGroupOffsets(ctx context.Context, from conn.Client, req *kmsg.DescribeShareGroupOffsetsRequest) *kmsg.DescribeShareGroupOffsetsResponse {
	ctx, cancel := context.WithTimeout(ctx, h.config.ShareState.WriteTimeout)
	defer cancel()
	resp, image := kmsg.NewPtrDescribeShareGroupOffsetsResponse(), h.image()
	for _, asked := range req.Groups {
		g := kmsg.NewDescribeShareGroupOffsetsResponseGroup()
		err := h.checkShareGroup(from, auth.Describe, asked.GroupID)
		if err == nil && asked.Topics == nil {
			asked.Topics, err = h.sharedTopics(ctx, from, image, asked.GroupID)
		}
		if g.GroupID = asked.GroupID; err == nil {
			g.Topics = h.shareOffsets(ctx, from, image, asked)
		}
		g.ErrorCode, g.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Groups = append(resp.Groups, g)
	}
	return resp
}

// sharedTopics returns those that the client may know of.
func (h *Handler) sharedTopics(ctx context.Context, from conn.Client, image *metadata.Image, groupID string) (topics []kmsg.DescribeShareGroupOffsetsRequestGroupTopic, err error) {
	partitions, err := h.groups.SharePartitions(ctx, groupID)
	for _, t := range group.ByTopic(partitions) {
		if known := image.TopicByID(t.ID); known != nil && h.allows(from, auth.Describe, auth.Topic(known.Name)) {
			topic := kmsg.NewDescribeShareGroupOffsetsRequestGroupTopic()
			topic.Topic, topic.Partitions = known.Name, t.Indexes
			topics = append(topics, topic)
		}
	}
	return topics, err
}

// shareOffsets answers for the topics that exist, then those that do not, then those that are refused.
func (h *Handler) shareOffsets(ctx context.Context, from conn.Client, image *metadata.Image, asked kmsg.DescribeShareGroupOffsetsRequestGroup) []kmsg.DescribeShareGroupOffsetsResponseGroupTopic {
	var found, unknown, refused []kmsg.DescribeShareGroupOffsetsResponseGroupTopic
	var keys []sharestate.Key
	var answers []*kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition // one for each key
	topics := mergeRepeats(asked.Topics, func(t kmsg.DescribeShareGroupOffsetsRequestGroupTopic) string { return t.Topic },
		func(first *kmsg.DescribeShareGroupOffsetsRequestGroupTopic, next kmsg.DescribeShareGroupOffsetsRequestGroupTopic) {
			first.Partitions = append(first.Partitions, next.Partitions...)
		})
	for _, t := range topics {
		t.Partitions = mergeRepeats(t.Partitions, func(index int32) int32 { return index }, nil)
		err, known := h.check(from, auth.Describe, auth.Topic(t.Topic)), image.Topic(t.Topic)
		topic := kmsg.NewDescribeShareGroupOffsetsResponseGroupTopic()
		topic.Topic = t.Topic
		for _, index := range t.Partitions {
			p := kmsg.NewDescribeShareGroupOffsetsResponseGroupTopicPartition()
			p.Partition, p.StartOffset, p.ErrorCode, p.ErrorMessage = index, int64(protocol.NoOffset), protocol.Code(err), protocol.Message(err)
			topic.Partitions = append(topic.Partitions, p)
		}
		switch {
		case err != nil:
			refused = append(refused, topic)
		case known == nil:
			unknown = append(unknown, topic)
		default:
			topic.TopicID = known.ID
			found = append(found, topic)
			for i, index := range t.Partitions {
				keys, answers = append(keys, sharestate.Key{Group: asked.GroupID, TopicID: known.ID, Partition: index}), append(answers, &topic.Partitions[i])
			}
		}
	}
	h.fillShareOffsets(ctx, image, keys, answers)
	return append(append(found, unknown...), refused...)
}

func (h *Handler) fillShareOffsets(ctx context.Context, image *metadata.Image, keys []sharestate.Key, answers []*kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition) {
	summaries := h.shareStore.Summaries(ctx, keys)
	var started []protocol.PartitionID
	var positions []int
	for i, s := range summaries {
		switch p := answers[i]; {
		case errors.Is(s.Err, kerr.CoordinatorNotAvailable): // no start offset would pass for a group that has read nothing
			p.ErrorCode, p.ErrorMessage = protocol.Code(s.Err), protocol.Message(s.Err)
		case s.Err == nil:
			p.StartOffset, p.LeaderEpoch = int64(s.StartOffset), int32(s.LeaderEpoch)
			if s.StartOffset != sharestate.Unset && s.DeliveryComplete != sharestate.Unset {
				started, positions = append(started, protocol.PartitionID{Topic: keys[i].TopicID, Index: keys[i].Partition}), append(positions, i)
			}
		}
	}
	ends := h.latestOffsets(ctx, image, started)
	for n, i := range positions {
		end, p := ends[started[n]], answers[i]
		if p.ErrorCode, p.ErrorMessage = protocol.Code(end.err), protocol.Message(end.err); end.err == nil {
			p.Lag = int64(end.offset-summaries[i].StartOffset) - int64(summaries[i].DeliveryComplete)
		}
	}
}
