package chaos

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// classicRebalance is a classic member's time to rejoin. A join that waits so long is still answered in time.
const classicRebalance = time.Second

// classicStep is one round of the classic protocol, with eager revocation. It
// reports whether the connection is still of use.
func (m *member) classicStep() bool {
	if m.epoch == 0 {
		if usable := m.join(); m.epoch == 0 {
			return usable
		}
	}
	req, sent := kmsg.NewPtrHeartbeatRequest(), m.history.now()
	req.Version, req.Group, req.MemberID, req.Generation = 4, consumerGroup, m.id, m.epoch
	resp, ok := only[*kmsg.HeartbeatResponse](m.exchange(req))
	if !ok {
		return false
	} else if resp.ErrorCode != 0 {
		return m.classicRefusal(req, resp.ErrorCode)
	}
	return m.confirm(sent + classicRebalance)
}

func (m *member) classicRefusal(req kmsg.Request, code int16) (usable bool) {
	switch code {
	case kerr.RebalanceInProgress.Code, kerr.IllegalGeneration.Code:
		m.revoke(everyPartition)
		m.epoch = 0
		return true
	case kerr.UnknownMemberID.Code:
		m.startOver()
	default:
		m.expectRetriable(req, m.id, code)
	}
	return false
}

// join sets the member's epoch if it succeeds.
func (m *member) join() (usable bool) {
	req, strategy, subscription := kmsg.NewPtrJoinGroupRequest(), kmsg.NewJoinGroupRequestProtocol(), kmsg.NewConsumerMemberMetadata()
	subscription.Version, subscription.Topics = 3, clientTopics()
	strategy.Name, strategy.Metadata = "roundrobin", subscription.AppendTo(nil)
	req.Version, req.Group, req.MemberID, req.ProtocolType = 9, consumerGroup, m.id, "consumer"
	req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = int32(memberSession.Milliseconds()), int32(classicRebalance.Milliseconds())
	req.Protocols = append(req.Protocols, strategy)
	joined, ok := only[*kmsg.JoinGroupResponse](m.exchange(req))
	switch {
	case !ok: // a late join would revoke all that this id has by then
		m.startOver()
		return false
	case joined.ErrorCode == kerr.MemberIDRequired.Code && m.id == "" && joined.MemberID != "":
		m.id = joined.MemberID
		return m.join()
	case joined.ErrorCode != 0:
		return m.classicRefusal(req, joined.ErrorCode)
	}
	return m.sync(joined)
}

func (m *member) sync(joined *kmsg.JoinGroupResponse) (usable bool) {
	req := kmsg.NewPtrSyncGroupRequest()
	req.Version, req.Group, req.MemberID, req.Generation = 4, consumerGroup, m.id, joined.Generation
	if req.GroupAssignment = assignInTurn(joined.Members); len(joined.Members) > 0 {
		m.history.did("members: classic generations led")
	}
	resp, ok := only[*kmsg.SyncGroupResponse](m.exchange(req))
	if !ok {
		return false
	} else if resp.ErrorCode != 0 {
		return m.classicRefusal(req, resp.ErrorCode)
	}
	assignment := kmsg.NewConsumerMemberAssignment()
	if err := assignment.ReadFrom(resp.MemberAssignment); err != nil && len(resp.MemberAssignment) > 0 {
		m.history.complain("%s cannot read its assignment: %v", m.id, err)
	}
	for _, t := range assignment.Topics {
		m.owned |= setOf(t.Topic, t.Partitions...)
	}
	m.epoch = joined.Generation
	m.history.did("members: classic joins")
	return true
}

// assignInTurn is the leader's job, while the group is a classic one.
func assignInTurn(members []kmsg.JoinGroupResponseMember) (assignments []kmsg.SyncGroupRequestGroupAssignment) {
	for i, member := range members {
		var share partitionSet
		for bit := i; bit < len(clientPartitions()); bit += len(members) {
			share |= 1 << bit
		}
		assignment, a := kmsg.NewConsumerMemberAssignment(), kmsg.NewSyncGroupRequestGroupAssignment()
		for name, indexes := range share.byTopic() {
			t := kmsg.NewConsumerMemberAssignmentTopic()
			t.Topic, t.Partitions = name, indexes
			assignment.Topics = append(assignment.Topics, t)
		}
		a.MemberID, a.MemberAssignment = member.MemberID, assignment.AppendTo(nil)
		assignments = append(assignments, a)
	}
	return assignments
}
