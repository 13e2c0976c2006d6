package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

// waitingScenarios show what becomes of a waiting request that can no longer succeed.
func waitingScenarios() []Scenario {
	return []Scenario{
		{Name: "join-group/sent-again-while-waiting", Run: func(s *session.Session) {
			leader, follower, first := startSecondJoin(s)
			second := s.Send(follower)
			first.AwaitWithin(patience)
			s.Do(leader)
			second.Await()
		}},
		{Name: "sync-group/sent-again-while-waiting", Run: func(s *session.Session) {
			sync, first := startFollowersSync(s)
			s.Send(sync)
			first.AwaitWithin(patience)
		}},
		{Name: "sync-group/removed-while-waiting", Run: func(s *session.Session) {
			sync, waiting := startFollowersSync(s)
			leave := kmsg.NewPtrLeaveGroupRequest()
			leave.Group, leave.MemberID = sync.Group, sync.MemberID
			s.Do(leave)
			waiting.AwaitWithin(patience)
		}},
	}
}

// startSecondJoin returns both members' joins, of which the follower's is waiting.
func startSecondJoin(s *session.Session) (leader, follower *kmsg.JoinGroupRequest, waiting *session.Pending) {
	leader, follower = impatientJoin(s, nil, longMs), impatientJoin(s, nil, longMs)
	leader.MemberID, follower.Version = joinAndSync(s, leader).MemberID, 4
	follower.MemberID = s.Do(follower).(*kmsg.JoinGroupResponse).MemberID
	waiting = s.Send(follower)
	awaitGroupState(s, "PreparingRebalance")
	return leader, follower, waiting
}

func startFollowersSync(s *session.Session) (*kmsg.SyncGroupRequest, *session.Pending) {
	leader, _, joining := startSecondJoin(s)
	s.Do(leader)
	sync := syncOf(s, joining.Await().(*kmsg.JoinGroupResponse))
	waiting := s.Send(sync)
	waiting.AwaitWithin(patience) // nothing else shows that it has arrived
	return sync, waiting
}
