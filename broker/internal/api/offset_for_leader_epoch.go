package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// OffsetForLeaderEpoch v2-4. Consumers use it to notice truncation (KIP-320).

func (h *Handler) offsetForLeaderEpoch(req *kmsg.OffsetForLeaderEpochRequest) *kmsg.OffsetForLeaderEpochResponse {
	resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
	image := h.image()
	for _, asked := range req.Topics {
		t := kmsg.NewOffsetForLeaderEpochResponseTopic()
		t.Topic = asked.Topic
		for _, p := range asked.Partitions {
			r := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
			leader, err := h.replicas.Lead(image.Topic(asked.Topic), p.Partition, protocol.LeaderEpoch(p.CurrentLeaderEpoch))
			if r.Partition, r.ErrorCode = p.Partition, protocol.Code(err); err == nil {
				epoch, end := leader.EpochEnd(protocol.LeaderEpoch(p.LeaderEpoch))
				r.LeaderEpoch, r.EndOffset = int32(epoch), int64(end)
			}
			t.Partitions = append(t.Partitions, r)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}
