package api

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// OffsetForLeaderEpoch v2-4. Consumers use it to notice truncation (KIP-320).

func (h *Handler) offsetForLeaderEpoch(from conn.Client, req *kmsg.OffsetForLeaderEpochRequest) *kmsg.OffsetForLeaderEpochResponse {
	resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
	var refused []kmsg.OffsetForLeaderEpochResponseTopic
	for _, asked := range req.Topics {
		var refusal error
		if !h.allows(from, auth.ClusterAction, auth.Cluster()) {
			refusal = h.check(from, auth.Describe, auth.Topic(asked.Topic))
		}
		if t := h.epochEnds(asked, refusal); refusal != nil {
			refused = append(refused, t)
		} else {
			resp.Topics = append(resp.Topics, t)
		}
	}
	resp.Topics = append(resp.Topics, refused...)
	return resp
}

func (h *Handler) epochEnds(asked kmsg.OffsetForLeaderEpochRequestTopic, refusal error) kmsg.OffsetForLeaderEpochResponseTopic {
	t, topic := kmsg.NewOffsetForLeaderEpochResponseTopic(), h.image().Topic(asked.Topic)
	t.Topic = asked.Topic
	for _, p := range asked.Partitions {
		r := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
		leader, err := h.replicas.Lead(topic, p.Partition, protocol.LeaderEpoch(p.CurrentLeaderEpoch))
		if r.Partition, r.ErrorCode = p.Partition, protocol.Code(cmp.Or(refusal, err)); r.ErrorCode == 0 {
			epoch, end := leader.EpochEnd(protocol.LeaderEpoch(p.LeaderEpoch))
			r.LeaderEpoch, r.EndOffset = int32(epoch), int64(end)
		}
		t.Partitions = append(t.Partitions, r)
	}
	return t
}
