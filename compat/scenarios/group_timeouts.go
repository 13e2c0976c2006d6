package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

func groupTimeoutScenarios() []Scenario {
	const short, long = 50, 300_000
	return []Scenario{
		{Name: "join-group/member-that-never-syncs", Run: func(s *session.Session) {
			s.Do(impatientJoin(s, nil, short))
			awaitEmptyGroup(s)
		}},
		// A restart is how a member shortens its timeout without starting a clock.
		{Name: "static-members/absent-at-the-rebalance-timeout", Run: func(s *session.Session) {
			joined := s.Do(impatientJoin(s, new("i"), long)).(*kmsg.JoinGroupResponse)
			sync := kmsg.NewPtrSyncGroupRequest()
			sync.Group, sync.MemberID, sync.Generation = s.Group("g"), joined.MemberID, joined.Generation
			s.Do(sync)
			s.Do(impatientJoin(s, new("i"), short))
			s.Note("the absent member keeps its place, and the newcomer leads")
			s.Do(impatientJoin(s, new("j"), short))
			awaitEmptyGroup(s)
		}},
	}
}

// impatientJoin is a first contact that needs no second request.
func impatientJoin(s *session.Session, instance *string, rebalanceTimeoutMs int32) *kmsg.JoinGroupRequest {
	p, req := kmsg.NewJoinGroupRequestProtocol(), kmsg.NewPtrJoinGroupRequest()
	p.Name, req.Version = "p", 3
	if instance != nil {
		req.Version, req.InstanceID = 9, instance
	}
	req.Group, req.ProtocolType, req.Protocols = s.Group("g"), "other", append(req.Protocols, p)
	req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = 300_000, rebalanceTimeoutMs
	return req
}

func awaitEmptyGroup(s *session.Session) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{s.Group("g")}
	s.Until("members that did not sync to be removed", func() bool {
		return s.Ask(req).(*kmsg.DescribeGroupsResponse).Groups[0].State == "Empty"
	})
	s.Do(req)
}
