package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// consumerGroupHeartbeat serves ConsumerGroupHeartbeat v0-1 (KIP-848).
//
//	v1  regular expressions; the member chooses its own id (KIP-1082)
func (h *Handler) consumerGroupHeartbeat(ctx context.Context, from conn.Client, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	resp := kmsg.NewPtrConsumerGroupHeartbeatResponse()
	err := h.checkConsumerProtocol()
	if err == nil {
		err = h.checkSubscriber(from, req.Group, req.SubscribedTopicNames)
	}
	var result group.Membership
	if err == nil {
		result, err = h.groups.ConsumerHeartbeat(ctx, h.consumerHeartbeatOf(from, req))
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return resp
	}
	resp.MemberID, resp.MemberEpoch, resp.HeartbeatIntervalMillis = &result.MemberID, result.Epoch, int32(result.HeartbeatInterval.Milliseconds())
	if result.Assignment != nil {
		resp.Assignment = new(kmsg.NewConsumerGroupHeartbeatResponseAssignment())
		for _, t := range group.ByTopic(result.Assignment) {
			topic := kmsg.NewConsumerGroupHeartbeatResponseAssignmentTopic()
			topic.TopicID, topic.Partitions = t.ID, t.Indexes
			resp.Assignment.Topics = append(resp.Assignment.Topics, topic)
		}
	}
	return resp
}

func (h *Handler) consumerHeartbeatOf(from conn.Client, req *kmsg.ConsumerGroupHeartbeatRequest) group.ConsumerHeartbeat {
	heartbeat := group.ConsumerHeartbeat{
		Heartbeat: group.Heartbeat{
			Group: req.Group, MemberID: req.MemberID, Epoch: req.MemberEpoch, RackID: req.RackID,
			ClientID: from.ID, ClientHost: memberHost(from.Address), Topics: req.SubscribedTopicNames,
		},
		InstanceID: req.InstanceID, RebalanceTimeoutMs: req.RebalanceTimeoutMillis, ListsOwnedTopics: len(req.Topics) > 0,
		Regex: req.SubscribedTopicRegex, Assignor: req.ServerAssignor, NamesItself: req.Version >= 1,
		MayDescribe: h.authorizer.TopicFilter(from.Identity, auth.Describe),
	}
	if req.Topics != nil {
		heartbeat.Owned = []protocol.PartitionID{}
	}
	for _, t := range req.Topics {
		for _, index := range t.Partitions {
			heartbeat.Owned = append(heartbeat.Owned, protocol.PartitionID{Topic: t.TopicID, Index: index})
		}
	}
	return heartbeat
}

func (h *Handler) checkConsumerProtocol() error {
	if !h.config.Groups.ConsumerProtocol || h.image().FeatureLevel(metadata.GroupVersion) < 1 {
		return protocol.Errorf(kerr.UnsupportedVersion, "consumer groups are off; see group.coordinator.rebalance.protocols and the feature group.version")
	}
	return nil
}

// checkSubscriber checks the rights that a heartbeat of either new protocol needs.
func (h *Handler) checkSubscriber(from conn.Client, groupID string, topics []string) error {
	err := h.check(from, auth.Read, auth.Group(groupID))
	for i := 0; err == nil && i < len(topics); i++ {
		err = h.check(from, auth.Describe, auth.Topic(topics[i]))
	}
	return err
}
