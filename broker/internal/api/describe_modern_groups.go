package api

import (
	"context"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// consumerGroupDescribe serves ConsumerGroupDescribe v0-1.
//
//	v1  each member's protocol (KIP-1099)
func (h *Handler) consumerGroupDescribe(ctx context.Context, from conn.Client, req *kmsg.ConsumerGroupDescribeRequest) *kmsg.ConsumerGroupDescribeResponse {
	resp, image := kmsg.NewPtrConsumerGroupDescribeResponse(), h.image()
	describe := func(ids []string) []group.Result[group.ModernDescription] {
		return h.groups.DescribeConsumerGroups(ctx, ids)
	}
	for _, d := range h.describeModern(from, image, req.Groups, req.IncludeAuthorizedOperations, h.checkConsumerProtocol(), describe) {
		g := kmsg.NewConsumerGroupDescribeResponseGroup()
		g.Group, g.ErrorCode, g.ErrorMessage, g.AuthorizedOperations = d.id, protocol.Code(d.err), protocol.Message(d.err), d.operations
		g.State, g.Epoch, g.AssignmentEpoch, g.AssignorName = string(d.State), d.Epoch, d.AssignmentEpoch, d.Assignor
		for _, m := range d.Members {
			member := kmsg.NewConsumerGroupDescribeResponseGroupMember()
			member.MemberID, member.InstanceID, member.RackID, member.MemberEpoch = m.MemberID, m.InstanceID, m.RackID, m.Epoch
			member.ClientID, member.ClientHost, member.SubscribedTopics, member.SubscribedTopicRegex = m.ClientID, m.ClientHost, m.Topics, &m.Regex
			member.Assignment.TopicPartitions, member.TargetAssignment.TopicPartitions = namedAssignment(image, m.Assignment), namedAssignment(image, m.Target)
			if member.MemberType = 1; m.IsClassic {
				member.MemberType = 0
			}
			g.Members = append(g.Members, member)
		}
		resp.Groups = append(resp.Groups, g)
	}
	return resp
}

// shareGroupDescribe serves ShareGroupDescribe v1.
func (h *Handler) shareGroupDescribe(ctx context.Context, from conn.Client, req *kmsg.ShareGroupDescribeRequest) *kmsg.ShareGroupDescribeResponse {
	resp, image := kmsg.NewPtrShareGroupDescribeResponse(), h.image()
	describe := func(ids []string) []group.Result[group.ModernDescription] {
		return h.groups.DescribeShareGroups(ctx, ids)
	}
	for _, d := range h.describeModern(from, image, req.GroupIDs, req.IncludeAuthorizedOperations, h.checkShareProtocol(), describe) {
		g := kmsg.NewShareGroupDescribeResponseGroup()
		g.GroupID, g.ErrorCode, g.ErrorMessage, g.AuthorizedOperations = d.id, protocol.Code(d.err), protocol.Message(d.err), d.operations
		g.GroupState, g.GroupEpoch, g.AssignmentEpoch, g.Assignor = string(d.State), d.Epoch, d.AssignmentEpoch, d.Assignor
		for _, m := range d.Members {
			member := kmsg.NewShareGroupDescribeResponseGroupMember()
			member.MemberID, member.RackID, member.MemberEpoch = m.MemberID, m.RackID, m.Epoch
			member.ClientID, member.ClientHost, member.SubscribedTopicNames = m.ClientID, m.ClientHost, m.Topics
			for _, topic := range namedAssignment(image, m.Assignment) {
				member.Assignment.TopicPartitions = append(member.Assignment.TopicPartitions, kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition(topic))
			}
			g.Members = append(g.Members, member)
		}
		resp.Groups = append(resp.Groups, g)
	}
	return resp
}

type modernAnswer struct {
	group.ModernDescription
	id         string
	err        error
	operations int32
}

// describeModern answers for the groups that are refused, and then for the others.
func (h *Handler) describeModern(from conn.Client, image *metadata.Image, ids []string, withOperations bool, refusal error,
	describe func([]string) []group.Result[group.ModernDescription],
) (answers []modernAnswer) {
	refuse := func(id string, err error) {
		answers = append(answers, modernAnswer{id: id, err: err, operations: math.MinInt32})
	}
	ids = sift(ids, func(id string) error {
		if refusal != nil {
			return refusal
		}
		return h.check(from, auth.Describe, auth.Group(id))
	}, refuse)
	ids = sift(ids, func(id string) error {
		if id == "" {
			return kerr.InvalidGroupID
		}
		return nil
	}, refuse)
	for i, result := range describe(ids) {
		switch {
		case result.Err != nil:
			refuse(ids[i], result.Err)
		case !h.mayDescribeAssignments(from, image, result.Value.Members):
			refuse(ids[i], protocol.Errorf(kerr.TopicAuthorizationFailed, "the group reads a topic that this client may not describe"))
		case withOperations:
			answers = append(answers, modernAnswer{result.Value, ids[i], nil, h.authorizer.Operations(from.Identity, auth.Group(ids[i]))})
		default:
			answers = append(answers, modernAnswer{result.Value, ids[i], nil, math.MinInt32})
		}
	}
	return answers
}

func (h *Handler) mayDescribeAssignments(from conn.Client, image *metadata.Image, members []group.ModernMemberInfo) bool {
	for _, m := range members {
		for _, topic := range namedAssignment(image, slices.Concat(m.Assignment, m.Target)) {
			if !h.allows(from, auth.Describe, auth.Topic(topic.Topic)) {
				return false
			}
		}
	}
	return true
}

// namedAssignment leaves out topics that are gone.
func namedAssignment(image *metadata.Image, partitions []protocol.PartitionID) (topics []kmsg.AssignmentTopicPartition) {
	for _, t := range group.ByTopic(partitions) {
		if known := image.TopicByID(t.ID); known != nil {
			topic := kmsg.NewAssignmentTopicPartition()
			topic.TopicID, topic.Topic, topic.Partitions = t.ID, known.Name, t.Indexes
			topics = append(topics, topic)
		}
	}
	return topics
}
