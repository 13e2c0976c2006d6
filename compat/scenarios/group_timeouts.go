package scenarios

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

const (
	shortMs           = 50
	shortestSessionMs = 6_000 // group.min.session.timeout.ms
	longMs            = 300_000
)

func groupTimeoutScenarios() []Scenario {
	return []Scenario{
		{Name: "join-group/member-that-never-syncs", Run: func(s *session.Session) {
			s.Do(impatientJoin(s, nil, shortMs))
			awaitEmptyGroup(s)
		}},
		// A restart is how a member shortens its timeout without starting a clock.
		{Name: "static-members/absent-at-the-rebalance-timeout", Run: func(s *session.Session) {
			joinAndSync(s, impatientJoin(s, new("i"), longMs))
			s.Do(impatientJoin(s, new("i"), shortMs))
			s.Note("the absent member keeps its place, and the newcomer leads")
			s.Do(impatientJoin(s, new("j"), shortMs))
			awaitEmptyGroup(s)
		}},
		{Name: "join-group/an-unused-id-lapses", Run: unusedIDLapses},
		{Name: "join-group/v0-rebalances-within-the-session-timeout", Run: rebalanceAtV0},
		{Name: "heartbeat/a-session-expires", Run: func(s *session.Session) {
			join, began := impatientJoin(s, nil, longMs), time.Now()
			join.SessionTimeoutMillis = shortestSessionMs
			joined := joinAndSync(s, join)
			awaitEmptyGroup(s)
			noteSessionLength(s, began)
			s.Do(heartbeatOf(s, joined))
		}},
	}
}

// The id holds the leader's rebalance open until it lapses.
func unusedIDLapses(s *session.Session) {
	leader, newcomer := impatientJoin(s, nil, longMs), impatientJoin(s, nil, longMs)
	leader.MemberID = joinAndSync(s, leader).MemberID
	newcomer.Version, newcomer.SessionTimeoutMillis = 4, shortestSessionMs
	began := time.Now()
	newcomer.MemberID = s.Do(newcomer).(*kmsg.JoinGroupResponse).MemberID
	s.Do(leader)
	noteSessionLength(s, began)
	s.Do(newcomer)
}

// The first member keeps its session alive, so only the rebalance can remove it.
func rebalanceAtV0(s *session.Session) {
	join := impatientJoin(s, nil, longMs)
	join.Version, join.SessionTimeoutMillis = 0, shortestSessionMs
	heartbeat := heartbeatOf(s, joinAndSync(s, join))
	began, second := time.Now(), s.Send(join)
	s.Until("the member that does not rejoin to be removed", func() bool {
		return s.Ask(heartbeat).(*kmsg.HeartbeatResponse).ErrorCode == kerr.UnknownMemberID.Code
	})
	noteSessionLength(s, began)
	second.Await()
}

// noteSessionLength allows for a broker's coarser clock. Waits have their own upper bound.
func noteSessionLength(s *session.Session, began time.Time) {
	s.Note("that took the session timeout: %t", time.Since(began).Milliseconds() > shortestSessionMs-500)
}

func joinAndSync(s *session.Session, join *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	joined := s.Do(join).(*kmsg.JoinGroupResponse)
	s.Do(syncOf(s, joined))
	return joined
}

func syncOf(s *session.Session, joined *kmsg.JoinGroupResponse) *kmsg.SyncGroupRequest {
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.Generation = s.Group("g"), joined.MemberID, joined.Generation
	return req
}

func heartbeatOf(s *session.Session, joined *kmsg.JoinGroupResponse) *kmsg.HeartbeatRequest {
	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.MemberID, req.Generation = s.Group("g"), joined.MemberID, joined.Generation
	return req
}

// impatientJoin is a first contact that needs no second request.
func impatientJoin(s *session.Session, instance *string, rebalanceTimeoutMs int32) *kmsg.JoinGroupRequest {
	p, req := kmsg.NewJoinGroupRequestProtocol(), kmsg.NewPtrJoinGroupRequest()
	p.Name, req.Version = "p", 3
	if instance != nil {
		req.Version, req.InstanceID = 9, instance
	}
	req.Group, req.ProtocolType, req.Protocols = s.Group("g"), "other", append(req.Protocols, p)
	req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = longMs, rebalanceTimeoutMs
	return req
}

func awaitEmptyGroup(s *session.Session) { s.Do(awaitGroupState(s, "Empty")) }

// awaitGroupState returns the request that showed the state.
func awaitGroupState(s *session.Session, state string) *kmsg.DescribeGroupsRequest {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{s.Group("g")}
	s.Until("the group to be "+state, func() bool { return s.Ask(req).(*kmsg.DescribeGroupsResponse).Groups[0].State == state })
	return req
}
