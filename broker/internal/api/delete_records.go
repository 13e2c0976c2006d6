package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// DeleteRecords v0-2 (KIP-107). The versions differ only in encoding.

func (h *Handler) deleteRecords(ctx context.Context, from conn.Client, req *kmsg.DeleteRecordsRequest) *kmsg.DeleteRecordsResponse {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(req.TimeoutMillis)*time.Millisecond)
	defer cancel()
	resp := req.ResponseKind().(*kmsg.DeleteRecordsResponse)
	image := h.image()
	for _, asked := range mergeTopics(req.Topics, trimmedTopic) {
		t := kmsg.NewDeleteRecordsResponseTopic()
		t.Topic = asked.Topic
		refusal := h.check(from, auth.Delete, auth.Topic(asked.Topic))
		last := map[int32]int{} // of a partition's mentions, only this one counts
		for i, p := range asked.Partitions {
			last[p.Partition] = i
		}
		for i, p := range asked.Partitions {
			if i != last[p.Partition] {
				continue
			}
			start, err := protocol.NoOffset, refusal
			if err == nil {
				start, err = h.deleteBefore(ctx, image.Topic(asked.Topic), p.Partition, protocol.Offset(p.Offset))
			}
			if err != nil {
				start = protocol.NoOffset
			}
			r := kmsg.NewDeleteRecordsResponseTopicPartition()
			r.Partition, r.LowWatermark, r.ErrorCode = p.Partition, int64(start), protocol.Code(err)
			t.Partitions = append(t.Partitions, r)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

func trimmedTopic(t *kmsg.DeleteRecordsRequestTopic) (string, *[]kmsg.DeleteRecordsRequestTopicPartition) {
	return t.Topic, &t.Partitions
}

func (h *Handler) deleteBefore(ctx context.Context, topic *metadata.Topic, index int32, offset protocol.Offset) (protocol.Offset, error) {
	if topic.HasPartition(index) && protocol.IsInternalTopic(topic.Name) {
		return 0, kerr.InvalidTopicException
	}
	leader, err := h.replicas.Lead(topic, index, protocol.NoLeaderEpoch)
	if err != nil {
		return 0, err
	}
	start, err := leader.DeleteRecords(offset)
	if err != nil {
		return 0, err
	}
	return start, leader.AwaitStart(ctx, start)
}
