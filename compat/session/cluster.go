package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

// Home is the id of the broker that holds the session's topics.
func (s *Session) Home() int32 { return s.home }

// Brokers is the number of brokers in the cluster.
func (s *Session) Brokers() int { return len(s.brokers) }

// ClusterID is the cluster's id.
func (s *Session) ClusterID() string { return s.names.cluster }

// Topic returns the full name of one of the session's topics. It creates nothing.
func (s *Session) Topic(name string) string {
	s.topics[s.prefix+name] = true
	return s.prefix + name
}

// Group returns the full name of one of the session's groups.
func (s *Session) Group(name string) string {
	s.groups[s.prefix+name] = true
	return s.prefix + name
}

// Prefix starts the names of the session's topics and groups.
func (s *Session) Prefix() string { return s.prefix }

// Owns reports whether a topic or a group is the session's own.
func (s *Session) Owns(name string) bool { return strings.HasPrefix(name, s.prefix) }

// TopicID returns the id that a response last gave for a topic's full name, or zero.
func (s *Session) TopicID(topic string) [16]byte { return s.names.topicIDs[topic] }

func (s *Session) discover(bootstrap string) {
	req := kmsg.NewPtrMetadataRequest()
	req.Version, req.Topics = 4, []kmsg.MetadataRequestTopic{}
	resp, err := req.RequestWith(s.ctx, s.dial(bootstrap))
	s.Check(err)
	if len(resp.Brokers) == 0 || resp.ClusterID == nil {
		s.Check(fmt.Errorf("%s names no broker or no cluster", bootstrap))
	}
	for _, b := range resp.Brokers {
		s.brokers[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	s.home, s.names = slices.Min(slices.Collect(maps.Keys(s.brokers))), newNames(*resp.ClusterID)
}

// Until asks again and again for a change that a broker makes known late.
func (s *Session) Until(what string, done func() bool) {
	deadline := time.Now().Add(wire.Timeout)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			s.Check(fmt.Errorf("waited %s for %s", wire.Timeout, what))
		}
		time.Sleep(pause)
	}
}

// route sends a request about a group to its coordinator, and any other home.
func (s *Session) route(req kmsg.Request) int32 {
	switch req := req.(type) {
	case *kmsg.DescribeShareGroupOffsetsRequest:
		if len(req.Groups) > 0 {
			return s.Coordinator(req.Groups[0].GroupID)
		}
	case *kmsg.OffsetFetchRequest:
		if len(req.Groups) > 0 {
			return s.Coordinator(req.Groups[0].Group)
		}
	case kmsg.GroupCoordinatorRequest, *kmsg.ConsumerGroupDescribeRequest:
	default:
		return s.home
	}
	fields := reflect.ValueOf(req).Elem()
	for _, name := range []string{"Group", "GroupID", "Groups", "GroupIDs"} {
		switch field := fields.FieldByName(name); {
		case field.Kind() == reflect.String:
			return s.Coordinator(field.String())
		case field.Kind() == reflect.Slice && field.Len() > 0:
			return s.Coordinator(field.Index(0).String())
		}
	}
	return s.home
}

// Coordinator returns the broker that coordinates a group, once it has loaded it.
func (s *Session) Coordinator(group string) int32 {
	if node, ok := s.coordinators[group]; ok {
		return node
	}
	find, probe := kmsg.NewPtrFindCoordinatorRequest(), kmsg.NewPtrOffsetFetchRequest()
	find.CoordinatorKey, probe.Version, probe.Group = group, 2, group
	s.Until("a group's coordinator", func() bool {
		found := s.AskNode(s.home, find).(*kmsg.FindCoordinatorResponse)
		s.coordinators[group] = found.NodeID
		return found.ErrorCode == 0 &&
			!kerr.IsRetriable(kerr.ErrorForCode(s.AskNode(found.NodeID, probe).(*kmsg.OffsetFetchResponse).ErrorCode))
	})
	return s.coordinators[group]
}

// Nodes returns every broker's id.
func (s *Session) Nodes() []int32 { return slices.Sorted(maps.Keys(s.brokers)) }

// AskNode is Ask of a given broker.
func (s *Session) AskNode(node int32, req kmsg.Request) kmsg.Response {
	resp, _ := s.SendTo(node, req).receive()
	if resp == nil {
		s.Check(fmt.Errorf("the broker closed the connection on %s", kmsg.NameForKey(req.Key())))
	}
	return resp
}

// CreateTopic makes a topic on the home broker, and returns its full name once it
// can be used. Configs are "name=value". It keeps old records unless they say otherwise.
func (s *Session) CreateTopic(name string, partitions int32, configs ...string) string {
	t := kmsg.NewCreateTopicsRequestTopic()
	t.Topic, t.NumPartitions, t.ReplicationFactor = s.Topic(name), -1, -1
	for partition := range partitions {
		a := kmsg.NewCreateTopicsRequestTopicReplicaAssignment()
		a.Partition, a.Replicas = partition, []int32{s.home}
		t.ReplicaAssignment = append(t.ReplicaAssignment, a)
	}
	if !slices.ContainsFunc(configs, func(c string) bool { return strings.HasPrefix(c, "retention.ms=") }) {
		configs = append(slices.Clip(configs), "retention.ms=-1")
	}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		c := kmsg.NewCreateTopicsRequestTopicConfig()
		c.Name, c.Value = key, &value
		t.Configs = append(t.Configs, c)
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Version, req.Topics = 4, append(req.Topics, t)
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode))
	s.AwaitTopic(t.Topic, int(partitions))
	return t.Topic
}

// AwaitTopic waits until every broker shows the topic with that many partitions,
// and their leaders serve them. With none, it waits until the topic is gone.
func (s *Session) AwaitTopic(topic string, partitions int) {
	asked, req := kmsg.NewMetadataRequestTopic(), kmsg.NewPtrMetadataRequest()
	asked.Topic = &topic
	req.Version, req.Topics = 10, append(req.Topics, asked)
	var shown []kmsg.MetadataResponseTopicPartition
	for _, node := range s.Nodes() {
		s.Until("a topic's metadata", func() bool {
			shown = s.AskNode(node, req).(*kmsg.MetadataResponse).Topics[0].Partitions
			return len(shown) == partitions && !slices.ContainsFunc(shown, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
		})
	}
	for _, p := range shown {
		s.Until("a partition's leader", func() bool {
			resp := s.AskNode(p.Leader, wire.Fetch(topic, p.Partition, 1<<62, 0)).(*kmsg.FetchResponse)
			return resp.Topics[0].Partitions[0].ErrorCode == kerr.OffsetOutOfRange.Code
		})
	}
}

// AwaitWatermark waits until consumers can see all that a partition of the home
// broker holds. It returns at once if there is no such partition.
func (s *Session) AwaitWatermark(topic string, partition int32) {
	const consumer, debugger = -1, -2 // the second is told the log's end
	p, t, req := kmsg.NewListOffsetsRequestTopicPartition(), kmsg.NewListOffsetsRequestTopic(), kmsg.NewPtrListOffsetsRequest()
	p.Partition, p.Timestamp = partition, -1
	t.Topic, t.Partitions = topic, append(t.Partitions, p)
	req.Version, req.Topics = 1, append(req.Topics, t)
	latest := func(replica int32) int64 {
		req.ReplicaID = replica
		return s.Ask(req).(*kmsg.ListOffsetsResponse).Topics[0].Partitions[0].Offset
	}
	end := latest(debugger)
	s.Until("the high watermark", func() bool { return latest(consumer) >= end })
}

// cleanUp goes on after an interrupt, since it is what keeps a user's cluster tidy.
func (s *Session) cleanUp() {
	s.ctx = context.WithoutCancel(s.ctx)
	s.hangUp()
	var err error
	for group := range s.groups {
		err = errors.Join(err, try(func() { s.removeGroup(group) }))
	}
	err = errors.Join(err, try(s.removeGroupConfigs))
	for id := range s.fetchSessions { // a broker has room for only so many
		req := kmsg.NewPtrFetchRequest()
		req.Version, req.SessionID, req.SessionEpoch = 7, id, -1
		s.Ask(req)
	}
	if len(s.topics) > 0 {
		req := kmsg.NewPtrDeleteTopicsRequest()
		req.Version, req.TopicNames = 4, slices.Collect(maps.Keys(s.topics))
		for _, t := range s.Ask(req).(*kmsg.DeleteTopicsResponse).Topics {
			err = errors.Join(err, unlessAbsent("topic", *t.Topic, t.ErrorCode, kerr.UnknownTopicOrPartition, kerr.InvalidTopicException))
		}
	}
	s.Check(err)
}

// unlessAbsent is the error of a deletion, unless it says that there was nothing to delete.
func unlessAbsent(kind, name string, code int16, absent ...error) error {
	if err := kerr.ErrorForCode(code); err != nil && !slices.Contains(absent, err) {
		return fmt.Errorf("delete the %s %q: %w", kind, name, err)
	}
	return nil
}

// removeGroup tries again while the group is not empty, as a join may be under way.
func (s *Session) removeGroup(group string) {
	remove := kmsg.NewPtrDeleteGroupsRequest()
	remove.Groups = []string{group}
	var code int16
	s.Until("the group "+group+" to be empty", func() bool {
		s.evictByHeartbeat(group)
		s.evict(group)
		code = s.Ask(remove).(*kmsg.DeleteGroupsResponse).Groups[0].ErrorCode
		return code != kerr.NonEmptyGroup.Code
	})
	s.Check(unlessAbsent("group", group, code, kerr.GroupIDNotFound, kerr.InvalidGroupID))
}

// evict also gives back unused member ids, which would hold a rebalance open.
func (s *Session) evict(group string) {
	describe, leave := kmsg.NewPtrDescribeGroupsRequest(), kmsg.NewPtrLeaveGroupRequest()
	describe.Groups, leave.Version, leave.Group = []string{group}, 3, group
	ids := slices.Clone(s.offeredIDs[group])
	for _, member := range s.Ask(describe).(*kmsg.DescribeGroupsResponse).Groups[0].Members {
		ids = append(ids, member.MemberID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		m := kmsg.NewLeaveGroupRequestMember()
		m.MemberID = id
		leave.Members = append(leave.Members, m)
	}
	if len(leave.Members) > 0 {
		s.Ask(leave)
	}
}
