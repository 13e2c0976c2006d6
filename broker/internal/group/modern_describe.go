package group

import (
	"context"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

// A ModernDescription is a consumer group or a share group, with its members.
type ModernDescription struct {
	State                  State
	Epoch, AssignmentEpoch int32
	Assignor               string
	Members                []ModernMemberInfo
}

// A ModernMemberInfo is what the coordinator tells others about such a member.
type ModernMemberInfo struct {
	Identity
	Epoch                int32
	RackID               *string
	ClientID, ClientHost string
	Topics               []string
	Regex                string
	IsClassic            bool
	Assignment, Target   []protocol.PartitionID // sorted; Assignment includes what it has yet to give up
}

func (m *modernMember) info(s subscriber) ModernMemberInfo {
	return ModernMemberInfo{
		Identity: Identity{MemberID: m.id}, Epoch: m.epoch,
		RackID: s.rackID, ClientID: s.clientID, ClientHost: s.clientHost, Topics: s.topics,
	}
}

// DescribeConsumerGroups describes each group. One that is missing or of another type has GROUP_ID_NOT_FOUND.
func (c *Coordinator) DescribeConsumerGroups(ctx context.Context, groupIDs []string) []Result[ModernDescription] {
	return doEach(ctx, c, groupIDs, func(s *shard, _ *coordinator.Step, i int) (ModernDescription, error) {
		g, err := s.findConsumerGroup(groupIDs[i])
		if err != nil {
			return ModernDescription{}, err
		}
		return g.describe(), nil
	})
}

func (g *consumerGroup) describe() ModernDescription {
	d := ModernDescription{State: g.state(), Epoch: g.epoch, AssignmentEpoch: g.assignmentEpoch, Assignor: g.assignorName()}
	for _, m := range g.sortedMembers() {
		info := m.info(m.profile.subscriber)
		info.InstanceID, info.Regex, info.IsClassic = m.profile.instanceID, m.profile.regex, m.profile.classic != nil
		info.Assignment, info.Target = m.holding.all(), m.target
		d.Members = append(d.Members, info)
	}
	return d
}

// DescribeShareGroups is DescribeConsumerGroups for share groups, whose members show no target.
func (c *Coordinator) DescribeShareGroups(ctx context.Context, groupIDs []string) []Result[ModernDescription] {
	return doEach(ctx, c, groupIDs, func(s *shard, _ *coordinator.Step, i int) (ModernDescription, error) {
		g, err := s.findShareGroup(groupIDs[i])
		if err != nil {
			return ModernDescription{}, err
		}
		return g.describe(), nil
	})
}

func (g *shareGroup) describe() ModernDescription {
	d := ModernDescription{State: g.state(), Epoch: g.epoch, AssignmentEpoch: g.assignmentEpoch, Assignor: "simple"}
	for _, m := range inOrder(g.members) {
		info := m.info(m.profile)
		info.Assignment = m.assigned
		d.Members = append(d.Members, info)
	}
	return d
}
