package scenarios

import "github.com/twmb/franz-go/pkg/kmsg"

func consumerStaticScenarios() []Scenario {
	return []Scenario{
		modernScenario("consumer-static-members/a-restart-keeps-the-partitions", 2, func(s modernScript) {
			a, b := s.staticConsumer("a", "i").join("t"), s.staticConsumer("b", "j").join("t")
			s.settle(a, b)
			a.leave(leaveForAWhile)
			s.describe()
			b.beat()
			s.Note("the member that is away")
			a.leave(leaveForAWhile)
			a.beat()
			s.staticConsumer("z", "i").join("t")
			b.beat()
			s.describe()
			s.Note("the member that was replaced")
			a.beat()
			a.leave(leaveForAWhile)
			a.leave(leaveForGood)
			a.instance = nil
			a.beat()
		}),
		modernScenario("consumer-static-members/an-instance-id-in-use", 2, func(s modernScript) {
			a := s.staticConsumer("a", "i").join("t")
			s.staticConsumer("b", "i").join("t")
			s.Note("by the same member")
			a.join("t")
			s.Note("an unknown instance id")
			other := s.staticConsumer("a", "j").at(a.epoch)
			other.beat()
			other.leave(leaveForAWhile)
			other.leave(leaveForGood)
			s.describe()
			a.leave(leaveForGood)
			s.staticConsumer("b", "i").join("t")
		}),
		modernScenario("consumer-static-members/back-with-the-same-id-and-other-topics", 2, func(s modernScript) {
			s.createTopic("u", 1)
			a := s.staticConsumer("a", "i").join("t")
			a.leave(leaveForAWhile)
			a.join("t").leave(leaveForAWhile)
			s.staticConsumer("b", "i").join("u").acknowledge()
			s.describe()
		}),
		modernScenario("consumer-static-members/a-member-takes-an-instance-id", 2, func(s modernScript) {
			s.consumer("a").join("t")
			a := s.staticConsumer("a", "i").join("t")
			s.describe()
			s.Note("it need not repeat it")
			a.instance = nil
			a.beat()
			a.leave(leaveForGood)
			s.staticConsumer("b", "i").join("t")
		}),
		modernScenario("consumer-static-members/away-during-a-revocation", 2, func(s modernScript) {
			a, b := s.staticConsumer("a", "i").join("t"), s.staticConsumer("b", "j").join("t")
			a.beat()
			a.leave(leaveForAWhile)
			s.describe()
			b.beat()
			s.staticConsumer("z", "i").join("t")
			s.describe()
		}),
		modernScenario("consumer-static-members/away-for-too-long", 2, func(s modernScript) {
			a := s.staticConsumer("a", "i").join("t")
			s.shortenSessions("consumer")
			a.beat()
			a.s = s.silently() // the session may be over already
			a.leave(leaveForAWhile)
			s.awaitMembers(0)
			s.describe()
		}),
		modernScenario("consumer-static-members/removed-by-an-administrator", 2, func(s modernScript) {
			s.staticConsumer("a", "i").join("t").leave(leaveForAWhile)
			s.staticConsumer("b", "j").join("t")
			s.consumer("c").join("t")
			s.consumer("d").join("t")
			for _, members := range [][]kmsg.LeaveGroupRequestMember{
				{{MemberID: "stranger"}, {InstanceID: new("k")}, {MemberID: "a", InstanceID: new("j")}, {}},
				{{InstanceID: new("i")}, {MemberID: "b", InstanceID: new("j")}, {MemberID: "c"}, {MemberID: "c"}},
			} {
				s.Do(new(with(kmsg.NewLeaveGroupRequest(), func(r *kmsg.LeaveGroupRequest) {
					r.Version, r.Group, r.Members = 5, s.group, members
				})))
				s.describe()
			}
			s.Do(new(with(kmsg.NewLeaveGroupRequest(), func(r *kmsg.LeaveGroupRequest) {
				r.Version, r.Group, r.MemberID = 2, s.group, "d"
			})))
			s.describe()
		}),
	}
}
