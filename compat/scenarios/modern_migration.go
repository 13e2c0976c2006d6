package scenarios

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The range assignor sorts members by id, and "~" follows any that a broker draws.
const lastID = "~"

func migrationScenarios() []Scenario {
	return []Scenario{
		modernScenario("migration/up-and-down-again", 2, func(s modernScript) {
			old := s.classic().join().lead(s.classicAssignment(nil, 0, 1))
			s.commit(8, old.id, old.generation, "t:0", 5)
			c := s.consumer(lastID).join("t")
			s.describe()
			s.describeClassic()
			old.beat()
			old.sync()
			old.join(0, 1).sync()
			old.beat()
			c.beat()
			old.join(0).sync()
			old.beat()
			c.beat()
			s.describe()
			c.leave(leaveForGood)
			s.describe()
			s.describeClassic()
			old.beat()
			old.join(0).lead(s.classicAssignment(nil, 0, 1))
			s.fetchOffsets(9, nil, -1)
			s.list(nil, nil)
		}),
		modernScenario("migration/the-last-classic-member-leaves", 2, func(s modernScript) {
			old := s.classic().join().lead(s.classicAssignment(nil, 0, 1))
			c := s.consumer(lastID).join("t")
			old.leave()
			c.beat()
			s.describe()
		}),
		modernScenario("migration/up-before-the-first-assignment", 2, func(s modernScript) {
			old := s.classic().join()
			s.consumer(lastID).join("t")
			old.lead(s.classicAssignment(nil, 0, 1))
			old.join().sync()
			s.describe()
		}),
		modernScenario("migration/up-while-a-join-waits", 3, func(s modernScript) {
			s.staticClassic("i").join().lead(s.classicAssignment(nil, 0, 1, 2))
			waiting := s.Send(s.staticClassic("j").joinRequest())
			describe := kmsg.NewPtrDescribeGroupsRequest()
			describe.Groups = []string{s.group}
			s.Until("a rebalance", func() bool {
				return s.Ask(describe).(*kmsg.DescribeGroupsResponse).Groups[0].State == "PreparingRebalance"
			})
			s.consumer(lastID).join("t")
			waiting.Await()
			s.describe()
		}),
		modernScenario("migration/groups-that-cannot-go-up", 1, groupsThatCannotGoUp),
		modernScenario("migration/empty-groups-change-type", 1, func(s modernScript) {
			s.classic().join().leave()
			s.commit(9, "", -1, "t:0", 5)
			s.consumer("a").join("t").leave(leaveForGood)
			s.list(nil, nil)
			s.classic().join()
			s.list(nil, nil)
			s.fetchOffsets(9, nil, -1)
		}),
		modernScenario("migration/a-static-member-changes-protocol", 2, func(s modernScript) {
			old := s.staticClassic("i").join().lead(s.classicAssignment(nil, 0, 1))
			c := s.staticConsumer("a", "i").join("t")
			s.describe()
			old.beat()
			old.sync()
			old.join()
			c.leave(leaveForAWhile)
			back := s.staticClassic("i").join()
			s.describeClassic()
			back.sync()
			back.beat()
		}),
		modernScenario("migration/classic-members-at-every-version", 2, func(s modernScript) {
			s.consumer(lastID).join()
			for version := range logVersions(0, 9) {
				m := s.classic()
				join := m.joinRequest()
				join.Version = version
				sync := m.send(join).syncRequest()
				sync.Version = min(version, 5)
				s.Do(sync)
				s.Do(new(with(kmsg.NewHeartbeatRequest(), func(r *kmsg.HeartbeatRequest) {
					r.Version, r.Group, r.MemberID, r.Generation = min(version, 4), s.group, m.id, m.generation
				})))
				s.Do(new(with(kmsg.NewLeaveGroupRequest(), func(r *kmsg.LeaveGroupRequest) {
					r.Version, r.Group, r.MemberID = min(version, 5), s.group, m.id
					r.Members = []kmsg.LeaveGroupRequestMember{{MemberID: m.id}}
				})))
			}
		}),
		modernScenario("migration/bad-classic-requests", 2, badClassicRequests),
		modernScenario("migration/a-classic-member-never-syncs", 2, func(s modernScript) {
			s.consumer(lastID).join("t")
			m, began := s.classic(), time.Now()
			join := m.joinRequest()
			join.RebalanceTimeoutMillis = shortSessionMs
			m.send(join)
			s.awaitMembers(1)
			s.noteWait(began, shortSessionMs)
			m.sync()
		}),
		modernScenario("migration/a-refused-join-to-an-empty-consumer-group", 1, func(s modernScript) {
			s.consumer("a").join("t").leave(leaveForGood)
			(&classicMember{s: s, id: "stranger"}).join()
			s.list(nil, nil)
			join := s.classic().joinRequest()
			join.SessionTimeoutMillis = 1
			s.Do(join)
			s.list(nil, nil)
		}),
		modernScenario("migration/down-before-a-revocation", 2, func(s modernScript) {
			s.classic().join().lead(s.classicAssignment(nil, 0, 1))
			s.consumer(lastID).join("t").leave(leaveForGood)
			s.describeClassic()
		}),
		modernScenario("migration/a-topic-grows-under-a-classic-member", 1, func(s modernScript) {
			c, m := s.consumer(lastID).join(), s.classic().join()
			m.sync()
			s.growTopic("t", 1, 2)
			m.beat()
			s.describe()
			c.beat()
			m.beat()
		}),
		modernScenario("migration/down-when-a-session-expires", 2, func(s modernScript) {
			c := s.consumer(lastID).join()
			m := s.classic().join()
			m.sync()
			s.shortenSessions("consumer")
			c.beat()
			s.awaitMembers(0)
			s.describeClassic()
			m.beat()
		}),
	}
}

func groupsThatCannotGoUp(s modernScript) {
	try := func(what string, assignment []byte, change func(*kmsg.JoinGroupRequest)) {
		s.Note("%s", what)
		m := s.silently().classic()
		join := m.joinRequest()
		change(join)
		m.send(join).lead(assignment)
		s.consumer("a").join("t")
		s.list(nil, nil)
		m.s = s
		m.beat()
		m.leave()
	}
	plain := s.classicAssignment(nil, 0)
	try("another protocol type", plain, func(req *kmsg.JoinGroupRequest) { req.ProtocolType = "connect" })
	try("a malformed subscription", plain, func(req *kmsg.JoinGroupRequest) { req.Protocols[0].Metadata = []byte{0} })
	try("a malformed assignment", []byte{0, 1, 2}, func(*kmsg.JoinGroupRequest) {})
	try("an assignor's own data", s.classicAssignment([]byte("x"), 0), func(*kmsg.JoinGroupRequest) {})
	s.Note("an invalid expression")
	m := s.classic().join().lead(plain)
	req := s.consumer("a").joinRequest("t")
	req.SubscribedTopicRegex = new("(")
	s.Do(req)
	s.list(nil, nil)
	m.beat()
}

func badClassicRequests(s modernScript) {
	c := s.consumer(lastID).join()
	m := s.staticClassic("i").join()
	m.sync()
	s.describe()
	s.Note("joins with another protocol type, another protocol, none, and a malformed subscription")
	for _, change := range []func(*kmsg.JoinGroupRequest){
		func(req *kmsg.JoinGroupRequest) { req.ProtocolType = "connect" },
		func(req *kmsg.JoinGroupRequest) { req.Protocols[0].Name = "roundrobin" },
		func(req *kmsg.JoinGroupRequest) { req.Protocols = nil },
		func(req *kmsg.JoinGroupRequest) { req.Protocols[0].Metadata = []byte{0} },
	} {
		req := s.staticClassic("j").joinRequest()
		change(req)
		s.Do(req)
	}
	s.Note("syncs with another protocol type, and another protocol")
	otherType, otherName := m.syncRequest(), m.syncRequest()
	otherType.ProtocolType, otherName.Protocol = new("connect"), new("roundrobin")
	s.Do(otherType)
	s.Do(otherName)
	s.Note("an older generation, a newer one, a stranger, a fenced member, an unknown instance, and a member of the new protocol")
	for _, wrong := range []classicMember{
		{s, m.id, nil, m.generation - 1}, {s, m.id, nil, m.generation + 1}, {s, "stranger", nil, m.generation},
		{s, "stranger", m.instance, m.generation}, {s, m.id, new("j"), m.generation}, {s, c.id, nil, c.epoch},
	} {
		wrong.beat()
		wrong.sync()
		s.commit(8, wrong.id, wrong.generation, "t:0", 5)
		s.fetchOffsets(9, &wrong.id, wrong.generation)
	}
	s.describe()
}
