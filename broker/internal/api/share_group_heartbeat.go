package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// shareGroupHeartbeat serves ShareGroupHeartbeat v1 (KIP-932).
func (h *Handler) shareGroupHeartbeat(ctx context.Context, from conn.Client, req *kmsg.ShareGroupHeartbeatRequest) *kmsg.ShareGroupHeartbeatResponse {
	resp := kmsg.NewPtrShareGroupHeartbeatResponse()
	_, err := h.shareMember(from, &req.GroupID, &req.MemberID)
	if err == nil {
		err = h.checkSubscriber(from, req.GroupID, req.SubscribedTopicNames)
	}
	var result group.Membership
	if err == nil {
		result, err = h.groups.ShareHeartbeat(ctx, group.Heartbeat{
			Group: req.GroupID, MemberID: req.MemberID, Epoch: req.MemberEpoch, RackID: req.RackID,
			ClientID: from.ID, ClientHost: memberHost(from.Address), Topics: req.SubscribedTopicNames,
		})
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return resp
	}
	resp.MemberID, resp.MemberEpoch, resp.HeartbeatIntervalMillis = &result.MemberID, result.Epoch, int32(result.HeartbeatInterval.Milliseconds())
	if result.Assignment != nil {
		resp.Assignment = new(kmsg.NewShareGroupHeartbeatResponseAssignment())
		for _, t := range group.ByTopic(result.Assignment) {
			topic := kmsg.NewShareGroupHeartbeatResponseAssignmentTopicPartition()
			topic.TopicID, topic.Partitions = t.ID, t.Indexes
			resp.Assignment.TopicPartitions = append(resp.Assignment.TopicPartitions, topic)
		}
	}
	return resp
}
