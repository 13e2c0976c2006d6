package chaos

import (
	"math/rand/v2"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The epochs with which a member leaves (KIP-848).
const (
	leaveForGood = -1
	leaveForNow  = -2
)

// heartbeat is one round of the consumer protocol. It reports whether the connection is still of use.
func (m *member) heartbeat() bool {
	req, sent := m.heartbeatRequest(), m.history.now()
	resp, ok := only[*kmsg.ConsumerGroupHeartbeatResponse](m.exchange(req))
	switch {
	case !ok && m.epoch == 0: // a late join would revoke all that this id has by then
		m.startOver()
		return false
	case !ok:
		m.disowned[0] |= everyPartition &^ m.owned
		return false
	}
	switch resp.ErrorCode {
	case 0:
	case kerr.FencedMemberEpoch.Code, kerr.UnknownMemberID.Code, kerr.GroupIDNotFound.Code:
		m.history.did("members: fencings")
		m.revoke(everyPartition)
		m.epoch, m.revoked, m.former = 0, claim{}, claim{}
		return false
	case kerr.FencedInstanceID.Code, kerr.UnreleasedInstanceID.Code: // an earlier life has the instance id
		m.startOver()
		return true
	default:
		m.expectRetriable(req, m.id, resp.ErrorCode)
		return false
	}
	if resp.Assignment == nil {
		m.history.complain("%s sent a full heartbeat, and was not told its assignment", m.id)
		return false
	}
	var assigned partitionSet
	for _, t := range resp.Assignment.Topics {
		assigned |= setOf(m.topicName(t.TopicID), t.Partitions...)
	}
	if !m.reconcile(resp.MemberEpoch, assigned) {
		return true
	}
	return m.confirm(sent + memberSession)
}

// reconcile reports whether the member had nothing to revoke, so that no time to revoke is running.
func (m *member) reconcile(epoch int32, assigned partitionSet) (settled bool) {
	if epoch > m.epoch {
		m.disowned = [2]partitionSet{0, m.disowned[0]}
	}
	m.epoch = epoch
	if lost := m.owned &^ assigned; lost != 0 {
		if rand.N(3) > 0 { // or it dawdles, and goes on listing them
			m.revoked = m.held
			m.revoked.partitions &= lost
			m.revoke(lost)
		}
		return false
	}
	// A commit in the current epoch is good for any partition, so a claim is void only once its epoch is past.
	if m.revoked.partitions &^= assigned; m.revoked.partitions != 0 && epoch > m.revoked.epoch {
		m.former, m.revoked = m.revoked, claim{}
	}
	m.owned = assigned
	return true
}

// heartbeatRequest is always a full one, so that a lost response hides no change.
func (m *member) heartbeatRequest() *kmsg.ConsumerGroupHeartbeatRequest {
	req := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	req.Version, req.Group, req.MemberID, req.MemberEpoch, req.InstanceID = 1, consumerGroup, m.id, m.epoch, m.instance
	req.RebalanceTimeoutMillis = int32(memberSession.Milliseconds())
	req.SubscribedTopicNames, req.SubscribedTopicRegex = m.topics, new("")
	if m.byRegex {
		req.SubscribedTopicNames, req.SubscribedTopicRegex = []string{}, new(strings.Join(m.topics, "|"))
	}
	if m.lives%3 == 0 {
		req.ServerAssignor = new("range")
	}
	req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	for name, indexes := range m.owned.byTopic() {
		t := kmsg.NewConsumerGroupHeartbeatRequestTopic()
		t.TopicID, t.Partitions = m.topicIDs[name], indexes
		req.Topics = append(req.Topics, t)
	}
	return req
}

func (m *member) leaveRequest() kmsg.Request {
	if m.classic {
		req := kmsg.NewPtrLeaveGroupRequest()
		req.Version, req.Group, req.MemberID = 2, consumerGroup, m.id
		return req
	}
	req := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	req.Version, req.Group, req.MemberID, req.MemberEpoch, req.InstanceID = 1, consumerGroup, m.id, leaveForGood, m.instance
	if m.instance != nil && rand.N(2) == 0 {
		req.MemberEpoch = leaveForNow
	}
	return req
}
