package scenarios

import (
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type shareBeat = kmsg.ShareGroupHeartbeatRequest

// A sharer is what a member of a share group believes.
type sharer struct {
	s     modernScript
	id    string
	epoch int32
}

func (s modernScript) sharer(id string) *sharer {
	s.AwaitShareState()
	return &sharer{s: s, id: id}
}

func (m *sharer) at(epoch int32) *sharer { return &sharer{m.s, m.id, epoch} }

func (m *sharer) request() *shareBeat {
	return &shareBeat{Version: 1, GroupID: m.s.group, MemberID: m.id, MemberEpoch: m.epoch}
}

func (m *sharer) send(req *shareBeat) *sharer {
	if resp := m.s.do(req).(*kmsg.ShareGroupHeartbeatResponse); resp.ErrorCode == 0 {
		m.epoch = resp.MemberEpoch
	}
	return m
}

func (m *sharer) subscribe(topics ...string) *sharer {
	req := m.request()
	req.SubscribedTopicNames = m.s.topics(topics...)
	return m.send(req)
}

func (m *sharer) join(topics ...string) *sharer {
	m.epoch = 0
	return m.subscribe(topics...)
}

func (m *sharer) beat() { m.send(m.request()) }

func (m *sharer) leave() { m.at(leaveForGood).beat() }

// await returns once the state of new partitions is made, which the next epoch shows.
func (m *sharer) await() *sharer {
	silent := &sharer{m.s.silently(), m.id, m.epoch}
	m.s.Until("a share member's next epoch", func() bool { return silent.send(silent.request()).epoch != m.epoch })
	m.epoch = silent.epoch
	return m
}

// joinAndAwait leaves no line. The topics must be new to the group.
func (m *sharer) joinAndAwait(topics ...string) *sharer {
	m.epoch = m.s.JoinShareGroup(m.s.group, m.id, m.s.topics(topics...)...)
	return m
}

func (s modernScript) describeShareRequest() *kmsg.ShareGroupDescribeRequest {
	req := kmsg.NewPtrShareGroupDescribeRequest()
	req.Version, req.GroupIDs = 1, []string{s.group}
	return req
}

func (s modernScript) describeShare() { s.do(s.describeShareRequest()) }

func (s modernScript) describedShare() kmsg.ShareGroupDescribeResponseGroup {
	return s.Ask(s.describeShareRequest()).(*kmsg.ShareGroupDescribeResponse).Groups[0]
}

func shareHeartbeatScenarios() []Scenario {
	return []Scenario{
		modernScenario("share-group-heartbeat/join-and-leave", 2, func(s modernScript) {
			m := s.sharer("a").join("t").await()
			m.beat()
			m.subscribe("t")
			s.describeShare()
			m.leave()
			s.describeShare()
			s.Note("the partitions have their state now")
			m.join("t")
		}),
		modernScenario("share-group-heartbeat/bad-joins", 1, badShareJoins),
		modernScenario("share-group-heartbeat/epochs", 1, func(s modernScript) {
			a := s.sharer("a").joinAndAwait("t")
			first := a.epoch
			b := s.sharer("b").join("t")
			a.beat()
			b.leave()
			s.describeShare()
			a.beat()
			for _, epoch := range []int32{first, a.epoch - 1, a.epoch + 1} {
				s.Note("in epoch %d", epoch)
				a.at(epoch).beat()
			}
			a.at(a.epoch + 1).subscribe("u")
			b.beat()
			b.leave()
			a.join("t")
			s.describeShare()
		}),
		modernScenario("share-group-heartbeat/subscriptions", 1, func(s modernScript) {
			s.createTopic("u", 2)
			m := s.sharer("a").join("absent")
			m.subscribe("t", "u", "t").await().subscribe("u", "t")
			m.subscribe("u")
			m.subscribe()
			s.describeShare()
			s.shareOffsets(1, "*")
		}),
		modernScenario("share-group-heartbeat/topics-come-grow-and-go", 1, func(s modernScript) {
			m := s.sharer("a").join("t", "u").await()
			s.createTopic("u", 1)
			m.beat()
			m.await()
			s.describeShare()
			s.growTopic("t", 1, 2)
			m.beat()
			m.await()
			s.describeShare()
			s.shareOffsets(1, "*")
			s.deleteTopic("u")
			s.describeShare()
			m.beat()
			s.shareOffsets(1, "*")
		}),
		modernScenario("share-group-heartbeat/partitions-are-shared-evenly", 4, sharedEvenly),
		modernScenario("share-group-heartbeat/a-session-expires", 1, func(s modernScript) {
			a, b := s.sharer("a").joinAndAwait("t"), s.sharer("b").join("t")
			s.shortenSessions("share")
			began := time.Now()
			a.beat()
			s.Until("a member to be removed", func() bool { return len(s.describedShare().Members) == 1 })
			s.noteWait(began, shortSessionMs)
			a.beat()
			b.beat()
		}),
		modernScenario("share-group-heartbeat/the-groups-own-intervals", 1, func(s modernScript) {
			a := s.sharer("a").joinAndAwait("t")
			s.ConfigureGroup(s.group, "share.heartbeat.interval.ms=7000", "share.assignment.interval.ms=15000")
			b := s.sharer("b").join("t")
			a.beat()
			s.describeShare()
			s.ConfigureGroup(s.group, "share.assignment.interval.ms=0")
			b.beat()
		}),
		modernScenario("share-group-heartbeat/a-full-group", 1, func(s modernScript) {
			const most = 200 // group.share.max.size
			for i := range most {
				(&sharer{s: s.silently(), id: strings.Repeat("m", 1+i/26) + string(rune('a'+i%26))}).join("absent")
			}
			s.sharer("one-more").join("absent")
			s.sharer("ma").join("absent").leave()
			s.sharer("one-more").join("absent")
		}),
		modernScenario("share-group-describe/several-groups", 1, func(s modernScript) {
			m := s.sharer("a").joinAndAwait("t")
			req := m.request()
			req.RackID = new("r")
			m.send(req)
			s.in("BB").sharer("b").join("absent").leave()
			s.Do(new(with(kmsg.NewShareGroupDescribeRequest(), func(r *kmsg.ShareGroupDescribeRequest) {
				r.Version, r.GroupIDs = 1, []string{s.group, s.Group("C#"), s.Group("BB"), s.group, ""}
			})))
			s.Do(new(with(kmsg.NewShareGroupDescribeRequest(), func(r *kmsg.ShareGroupDescribeRequest) { r.Version = 1 })))
		}),
	}
}

func badShareJoins(s modernScript) {
	flaws := []struct {
		what   string
		change func(*shareBeat)
	}{
		{"no member id", func(req *shareBeat) { req.MemberID = "" }},
		{"a blank one", func(req *shareBeat) { req.MemberID = " " }},
		{"one of 37 characters", func(req *shareBeat) { req.MemberID = strings.Repeat("m", 37) }},
		{"no group id", func(req *shareBeat) { req.GroupID = "" }},
		{"an empty rack", func(req *shareBeat) { req.RackID = new("") }},
		{"null topics", func(req *shareBeat) { req.SubscribedTopicNames = nil }},
		{"no topics", func(req *shareBeat) { req.SubscribedTopicNames = []string{} }},
		{"an epoch", func(req *shareBeat) { req.MemberEpoch = 1 }},
		{"a leave", func(req *shareBeat) { req.MemberEpoch = leaveForGood }},
		{"-2", func(req *shareBeat) { req.MemberEpoch = leaveForAWhile }},
	}
	for range 2 { // with no group, and with one
		for _, flaw := range flaws {
			s.Note("%s", flaw.what)
			req := s.sharer("b").request()
			req.SubscribedTopicNames = s.topics("t")
			flaw.change(req)
			s.Do(req)
		}
		s.describeShare()
		s.sharer(strings.Repeat("é", 36)).join("absent")
	}
}

// sharedEvenly shows counts, since who gets which partition follows a hash table.
func sharedEvenly(s modernScript) {
	members := []*sharer{s.silently().sharer("a").joinAndAwait("t")}
	for _, id := range []string{"b", "c", "d", "e", "f", "g", "h"} {
		members = append(members, s.silently().sharer(id).join("t"))
		for _, m := range members {
			m.beat()
		}
		var counts []int
		sharers := make([]int, 4)
		for _, m := range s.describedShare().Members {
			count := 0
			for _, t := range m.Assignment.TopicPartitions {
				for _, partition := range t.Partitions {
					count++
					sharers[partition]++
				}
			}
			counts = append(counts, count)
		}
		slices.Sort(counts)
		slices.Sort(sharers)
		s.Note("the members have %v partitions, which have %v members", counts, sharers)
	}
}
