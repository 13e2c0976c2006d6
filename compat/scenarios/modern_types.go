package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func groupTypeScenarios() []Scenario {
	return []Scenario{
		modernScenario("group-types/a-classic-group-is-no-other", 1, func(s modernScript) {
			m := s.classic().join()
			for range 2 { // with a member, and empty
				s.consumer(m.id).at(1).beat()
				s.consumer(m.id).leave(leaveForGood)
				s.describe()
				s.tryAsShareGroup()
				s.describeClassic()
				m.leave()
			}
		}),
		modernScenario("group-types/a-consumer-group-is-no-other", 1, func(s modernScript) {
			c := s.consumer("a").join("t")
			for range 2 {
				s.tryAsShareGroup()
				s.Do(new(with(kmsg.NewDescribeGroupsRequest(), func(r *kmsg.DescribeGroupsRequest) {
					r.Version, r.Groups = 5, []string{s.group}
				})))
				s.describeClassic()
				s.describe()
				s.deleteGroup()
				c.leave(leaveForGood)
			}
			s.list(nil, nil)
		}),
		modernScenario("group-types/a-share-group-is-no-other", 1, func(s modernScript) {
			m := s.sharer("a").joinAndAwait("t")
			for range 2 {
				s.tryAsConsumerOrClassicGroup(m.id, m.epoch)
				s.describeShare()
				s.deleteGroup()
				m.leave()
			}
			s.consumer("a").join("t")
		}),
		txnScenario("group-types/transactional-commits-to-a-share-group", func(txn txnScript) {
			s := newModernScript(txn.Session)
			s.AwaitCoordinators()
			s.sharer("a").joinAndAwait("t")
			p := txn.producer(0)
			p.addOffsets(3)
			for version := range logVersions(2, 6) {
				p.commitOffsets(version, "t:0", 5)
			}
		}),
		modernScenario("group-types/deleted-together", 1, func(s modernScript) {
			c, m, old := s.consumer("a").join("t"), s.in("BB").sharer("a").joinAndAwait("t"), s.in("C#").classic().join()
			all := kmsg.NewPtrDeleteGroupsRequest()
			all.Version, all.Groups = 2, []string{s.group, s.Group("BB"), s.Group("C#")}
			s.Do(all)
			c.leave(leaveForGood)
			m.leave()
			old.leave()
			s.Do(all)
			s.list(nil, nil)
		}),
		// On the secured broker, where no client is in a group meanwhile.
		securedScenario("group-types/switched-off", func(own securedScript) { switchedOff(newModernScript(own.Session)) }),
		modernScenario("group-types/listed-by-type-and-state", 2, listedByTypeAndState),
	}
}

func switchedOff(s modernScript) {
	set := func(level int16, kind int8) {
		s.run(updateFeatures{v: 2, updates: []featureUpdate{{"group.version", level, kind}, {"share.version", level, kind}}})
		s.AwaitCoordinators()
	}
	s.createTopic("t", 1)
	c := s.consumer("a").join("t")
	set(0, safeDowngrade)
	c.beat()
	s.describe()
	s.in("BB").tryAsShareGroup()
	s.list(nil, nil)
	set(1, upgrade)
	c.beat()
}

func (s modernScript) tryAsShareGroup() {
	m := s.sharer("a")
	m.join("t")
	m.at(2).beat()
	m.leave()
	s.describeShare()
	s.shareOffsets(1, "*")
	s.alterShareOffsets("t:0", 0)
	s.deleteShareOffsets("t")
}

func (s modernScript) tryAsConsumerOrClassicGroup(member string, epoch int32) {
	c := s.consumer(member)
	c.join("t")
	c.at(epoch).beat()
	c.leave(leaveForGood)
	s.describe()
	s.classic().join()
	m := classicMember{s, member, nil, epoch}
	m.join().sync()
	m.beat()
	m.leave()
	s.describeClassic()
	for _, version := range []int16{8, 9} {
		s.commit(version, member, epoch, "t:0", 5)
		s.commit(version, "", -1, "t:0", 5)
		s.fetchOffsets(version, nil, -1)
	}
	s.deleteOffsets("t:0")
}

func listedByTypeAndState(s modernScript) {
	a := s.consumer("a").join("t")
	s.in("BB").sharer("a").joinAndAwait("t")
	s.in("C#").classic().join()
	for version := range logVersions(0, 5) {
		s.SendTo(s.Coordinator(s.group), new(with(kmsg.NewListGroupsRequest(), func(r *kmsg.ListGroupsRequest) { r.Version = version }))).Await()
	}
	for _, types := range [][]string{{"consumer"}, {"SHARE"}, {"Classic", "share"}, {"streams"}, {"no-such-type"}, {" consumer"}} {
		s.Note("types %q", types)
		s.list(nil, types)
	}
	byState := func() {
		for _, state := range []string{"stable", " Reconciling ", "ASSIGNING", "Empty"} {
			s.Note("state %q", state)
			s.list([]string{state}, nil)
		}
	}
	s.list([]string{"Stable"}, []string{"share", "classic"})
	b := s.consumer("b").join("t")
	byState()
	b.leave(leaveForGood)
	byState()
	a.leave(leaveForGood)
	s.in("BB").sharer("a").leave()
	byState()
}
