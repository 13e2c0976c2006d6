package session

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// leaveEpoch is the member epoch of a heartbeat that leaves its group.
const leaveEpoch = -1

// ConfigureGroup gives a group settings, each "name=value", and returns once they hold.
func (s *Session) ConfigureGroup(group string, configs ...string) {
	s.configure(group, configs...)
	s.AwaitCoordinators()
}

// AwaitCoordinators returns once group coordinators know of every topic and setting
// that brokers show. Kafka tells them a moment later, but before it shows the next change.
func (s *Session) AwaitCoordinators() {
	s.barriers++
	s.configure(s.prefix+"barrier", fmt.Sprint("consumer.session.timeout.ms=", 45_000+s.barriers))
}

func (s *Session) configure(name string, configs ...string) {
	alter, describe := kmsg.NewIncrementalAlterConfigsRequestResource(), kmsg.NewDescribeConfigsRequestResource()
	alter.ResourceType, alter.ResourceName = kmsg.ConfigResourceTypeGroupConfig, name
	describe.ResourceType, describe.ResourceName = alter.ResourceType, name
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		edit := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		edit.Name, edit.Value = key, &value
		alter.Configs = append(alter.Configs, edit)
		describe.ConfigNames = append(describe.ConfigNames, key)
	}
	s.alterGroupConfigs(alter)
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Version, req.Resources = 1, []kmsg.DescribeConfigsRequestResource{describe}
	for _, node := range s.Nodes() {
		s.Until("a group's settings", func() bool {
			shown := s.AskNode(node, req).(*kmsg.DescribeConfigsResponse).Resources[0].Configs
			return len(shown) == len(configs) && !slices.ContainsFunc(shown, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
				return c.Source != kmsg.ConfigSourceGroupConfig || !slices.Contains(configs, c.Name+"="+*c.Value)
			})
		})
	}
}

func (s *Session) alterGroupConfigs(resource kmsg.IncrementalAlterConfigsRequestResource) {
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources = []kmsg.IncrementalAlterConfigsRequestResource{resource}
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.IncrementalAlterConfigsResponse).Resources[0].ErrorCode))
}

// AwaitShareState waits until every broker knows the share coordinator, whose
// topic the first question makes.
func (s *Session) AwaitShareState() {
	find := kmsg.NewPtrFindCoordinatorRequest()
	find.Version, find.CoordinatorType, find.CoordinatorKeys = 6, 2, []string{s.prefix + ":AAAAAAAAAAAAAAAAAAAAAQ:0"}
	for _, node := range s.Nodes() {
		s.Until("a share coordinator", func() bool {
			return s.AskNode(node, find).(*kmsg.FindCoordinatorResponse).Coordinators[0].ErrorCode == 0
		})
	}
}

// JoinShareGroup joins a member, and returns its epoch once it has partitions, and
// each topic is assigned to some member. Only then has the group state for them.
func (s *Session) JoinShareGroup(group, member string, topics ...string) (epoch int32) {
	s.AwaitShareState()
	beat := kmsg.NewPtrShareGroupHeartbeatRequest()
	beat.Version, beat.GroupID, beat.MemberID, beat.SubscribedTopicNames = 1, group, member, topics
	describe := kmsg.NewPtrShareGroupDescribeRequest()
	describe.Version, describe.GroupIDs = 1, []string{group}
	s.Until("a share member's assignment", func() bool {
		resp := s.Ask(beat).(*kmsg.ShareGroupHeartbeatResponse)
		s.Check(kerr.ErrorForCode(resp.ErrorCode))
		beat.MemberEpoch, beat.SubscribedTopicNames = resp.MemberEpoch, nil
		missing, assigned := slices.Clone(topics), false
		for _, m := range s.Ask(describe).(*kmsg.ShareGroupDescribeResponse).Groups[0].Members {
			for _, t := range m.Assignment.TopicPartitions {
				missing = slices.DeleteFunc(missing, func(topic string) bool { return topic == t.Topic })
				assigned = assigned || m.MemberID == member
			}
		}
		return assigned && len(missing) == 0
	})
	return beat.MemberEpoch
}

// learnGroups notes what clean-up must undo. It sends the newer APIs only to a
// broker that has answered them.
func (s *Session) learnGroups(request kmsg.Request, response kmsg.Response) {
	switch req := request.(type) {
	case *kmsg.ConsumerGroupHeartbeatRequest:
		s.consumerGroups[req.Group] = true
		if id := response.(*kmsg.ConsumerGroupHeartbeatResponse).MemberID; id != nil && *id != "" && req.MemberID == "" {
			s.drawnIDs = append(s.drawnIDs, *id)
		}
	case *kmsg.ConsumerGroupDescribeRequest: // its members may have joined on a script's own connection
		for _, group := range req.Groups {
			s.consumerGroups[group] = true
		}
	case *kmsg.JoinGroupRequest:
		if id := response.(*kmsg.JoinGroupResponse).MemberID; req.MemberID == "" && id != "" && !memberSuffix.MatchString(id) {
			s.drawnIDs = append(s.drawnIDs, id)
		}
	case *kmsg.ShareGroupHeartbeatRequest:
		s.shareGroups[req.GroupID] = true
	case *kmsg.IncrementalAlterConfigsRequest:
		for _, answer := range response.(*kmsg.IncrementalAlterConfigsResponse).Resources {
			for _, r := range req.Resources {
				if r.ResourceType != kmsg.ConfigResourceTypeGroupConfig || r.ResourceName != answer.ResourceName || answer.ErrorCode != 0 || !s.Owns(r.ResourceName) {
					continue
				}
				for _, c := range r.Configs {
					s.groupConfigs[r.ResourceName] = append(s.groupConfigs[r.ResourceName], c.Name)
				}
			}
		}
	}
}

// evictByHeartbeat empties a consumer or share group.
func (s *Session) evictByHeartbeat(group string) {
	if s.consumerGroups[group] {
		describe := kmsg.NewPtrConsumerGroupDescribeRequest()
		describe.Groups = []string{group}
		for _, m := range s.Ask(describe).(*kmsg.ConsumerGroupDescribeResponse).Groups[0].Members {
			leave := kmsg.NewPtrConsumerGroupHeartbeatRequest()
			leave.Group, leave.MemberID, leave.MemberEpoch = group, m.MemberID, leaveEpoch
			s.Ask(leave)
		}
	}
	if s.shareGroups[group] {
		describe := kmsg.NewPtrShareGroupDescribeRequest()
		describe.Version, describe.GroupIDs = 1, []string{group}
		for _, m := range s.Ask(describe).(*kmsg.ShareGroupDescribeResponse).Groups[0].Members {
			leave := kmsg.NewPtrShareGroupHeartbeatRequest()
			leave.Version, leave.GroupID, leave.MemberID, leave.MemberEpoch = 1, group, m.MemberID, leaveEpoch
			s.Ask(leave)
		}
	}
}

// removeGroupConfigs is needed because a group's settings outlive it.
func (s *Session) removeGroupConfigs() {
	for group, keys := range maps.Clone(s.groupConfigs) {
		r := kmsg.NewIncrementalAlterConfigsRequestResource()
		r.ResourceType, r.ResourceName = kmsg.ConfigResourceTypeGroupConfig, group
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			edit := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
			edit.Name, edit.Op = key, kmsg.IncrementalAlterConfigOpDelete
			r.Configs = append(r.Configs, edit)
		}
		s.alterGroupConfigs(r)
	}
}
