package scenarios

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A classicMember is a consumer of "t" that speaks the classic protocol.
type classicMember struct {
	s          modernScript
	id         string
	instance   *string
	generation int32
}

func (s modernScript) classic() *classicMember { return &classicMember{s: s} }

func (s modernScript) staticClassic(instance string) *classicMember {
	return &classicMember{s: s, instance: &instance}
}

func (m *classicMember) joinRequest(owned ...int32) *kmsg.JoinGroupRequest {
	subscription := kmsg.NewConsumerMemberMetadata()
	subscription.Version, subscription.Topics, subscription.Generation, subscription.Rack = 3, m.s.topics("t"), -1, new("r")
	if len(owned) > 0 {
		subscription.OwnedPartitions = []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: m.s.Topic("t"), Partitions: owned}}
	}
	req := kmsg.NewPtrJoinGroupRequest()
	req.Version, req.Group, req.MemberID, req.InstanceID, req.ProtocolType = 9, m.s.group, m.id, m.instance, "consumer"
	req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = longMs, longMs
	req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	return req
}

// send asks again with the member id that it is given.
func (m *classicMember) send(req *kmsg.JoinGroupRequest) *classicMember {
	switch resp := m.s.do(req).(*kmsg.JoinGroupResponse); resp.ErrorCode {
	case kerr.MemberIDRequired.Code:
		req.MemberID = resp.MemberID
		return m.send(req)
	case 0:
		m.id, m.generation = resp.MemberID, resp.Generation
	}
	return m
}

func (m *classicMember) join(owned ...int32) *classicMember { return m.send(m.joinRequest(owned...)) }

func (m *classicMember) syncRequest() *kmsg.SyncGroupRequest {
	req := kmsg.NewPtrSyncGroupRequest()
	req.Version, req.Group, req.MemberID, req.InstanceID, req.Generation = 5, m.s.group, m.id, m.instance, m.generation
	req.ProtocolType, req.Protocol = new("consumer"), new("range")
	return req
}

func (m *classicMember) sync() { m.s.do(m.syncRequest()) }

// lead syncs as a leader that gives itself the assignment.
func (m *classicMember) lead(assignment []byte) *classicMember {
	req := m.syncRequest()
	req.Version = 4 // which names no protocol
	req.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: m.id, MemberAssignment: assignment}}
	m.s.do(req)
	return m
}

func (s modernScript) classicAssignment(userData []byte, partitions ...int32) []byte {
	assignment := kmsg.NewConsumerMemberAssignment()
	assignment.Version, assignment.UserData = 3, userData
	assignment.Topics = []kmsg.ConsumerMemberAssignmentTopic{{Topic: s.Topic("t"), Partitions: partitions}}
	return assignment.AppendTo(nil)
}

func (m *classicMember) beat() {
	m.s.do(new(with(kmsg.NewHeartbeatRequest(), func(r *kmsg.HeartbeatRequest) {
		r.Version, r.Group, r.MemberID, r.InstanceID, r.Generation = 4, m.s.group, m.id, m.instance, m.generation
	})))
}

func (m *classicMember) leave() {
	m.s.do(new(with(kmsg.NewLeaveGroupRequest(), func(r *kmsg.LeaveGroupRequest) {
		r.Version, r.Group = 5, m.s.group
		r.Members = []kmsg.LeaveGroupRequestMember{{MemberID: m.id, InstanceID: m.instance}}
	})))
}

func (s modernScript) describeClassic() {
	s.do(new(with(kmsg.NewDescribeGroupsRequest(), func(r *kmsg.DescribeGroupsRequest) {
		r.Version, r.Groups = 6, []string{s.group}
	})))
}
