package scenarios

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func consumerHeartbeatScenarios() []Scenario {
	return []Scenario{
		modernScenario("consumer-group-heartbeat/every-version", 2, func(s modernScript) {
			for version := range logVersions(0, 1) {
				c := s.consumer("a")
				c.version, c.assignor = version, nil
				c.join("t").acknowledge()
				c.leave(leaveForGood)
			}
		}),
		modernScenario("consumer-group-heartbeat/the-broker-names-a-member-at-v0", 2, func(s modernScript) {
			c := s.consumer("")
			c.join("t")
			c.version = 0
			c.join("t").beat()
			s.describe()
			c.id = ""
			c.beat()
			c.leave(leaveForGood)
		}),
		modernScenario("consumer-group-heartbeat/bad-joins", 2, badConsumerJoins),
		modernScenario("consumer-group-heartbeat/bad-heartbeats", 2, badConsumerHeartbeats),
		modernScenario("consumer-group-heartbeat/revocation-comes-first", 4, func(s modernScript) {
			a, b := s.consumer("a").join("t"), s.consumer("b").join("t")
			s.describe()
			a.beat()
			b.beat()
			a.hold("t:0,1,2,3")
			a.hold("t:0,1,2")
			b.beat()
			s.describe()
			a.hold("t:0,1")
			s.describe()
			b.beat()
			s.describe()
			a.leave(leaveForGood)
			s.describe()
			b.beat()
			b.leave(leaveForGood)
			s.describe()
		}),
		modernScenario("consumer-group-heartbeat/the-target-moves-during-a-revocation", 6, func(s modernScript) {
			a, b := s.consumer("a").join("t"), s.consumer("b").join("t")
			a.beat()
			c := s.consumer("c").join("t")
			for range 2 {
				a.acknowledge()
				b.acknowledge()
				c.acknowledge()
				s.describe()
			}
		}),
		modernScenario("consumer-group-heartbeat/a-revocation-loses-its-cause", 2, func(s modernScript) {
			a, b := s.consumer("a").join("t"), s.consumer("b").join("t")
			a.beat()
			b.leave(leaveForGood)
			a.hold("t:0,1")
			s.describe()
			a.hold("t:0")
		}),
		modernScenario("consumer-group-heartbeat/a-member-joins-again-during-a-revocation", 2, func(s modernScript) {
			a, b := s.consumer("a").join("t"), s.consumer("b").join("t")
			a.beat()
			a.join("t")
			b.beat()
			s.describe()
		}),
		modernScenario("consumer-group-heartbeat/claims-give-nothing", 2, func(s modernScript) {
			a, _ := s.pair()
			a.hold("t:0,1,7,-1 absent:0")
			a.at(a.epoch - 1).hold("t:0 absent:0")
			a.subscribe("t", "", "not a topic")
			s.describe()
		}),
		modernScenario("consumer-group-heartbeat/epochs", 4, consumerEpochs),
		modernScenario("consumer-group-heartbeat/when-the-assignment-is-repeated", 2, func(s modernScript) {
			c := s.consumer("a").join("t")
			for _, change := range []func(*consumerBeat){
				func(*consumerBeat) {},
				func(req *consumerBeat) { req.RebalanceTimeoutMillis = -1 },
				func(req *consumerBeat) { req.SubscribedTopicNames = nil },
				func(req *consumerBeat) { req.Topics = nil },
			} {
				req := c.joinRequest("t")
				req.MemberEpoch, req.Topics = c.epoch, c.assigned
				change(req)
				c.send(req)
			}
		}),
		modernScenario("consumer-group-heartbeat/subscriptions", 2, consumerSubscriptions),
		modernScenario("consumer-group-heartbeat/topics-come-grow-and-go", 1, func(s modernScript) {
			c := s.consumer("a").join("t", "u")
			s.createTopic("u", 1)
			c.acknowledge()
			s.growTopic("t", 1, 3)
			s.describe()
			c.acknowledge()
			s.deleteTopic("u")
			s.describe()
			c.acknowledge()
			c.acknowledge()
			s.createTopic("u", 2)
			c.acknowledge()
			s.describe()
		}),
		modernScenario("consumer-group-heartbeat/a-session-expires", 2, func(s modernScript) {
			a, b := s.pair()
			s.shortenSessions("consumer")
			began := time.Now()
			a.beat()
			s.awaitMembers(1)
			s.noteWait(began, shortSessionMs)
			s.describe()
			a.beat()
			b.beat()
		}),
		modernScenario("consumer-group-heartbeat/a-revocation-takes-too-long", 2, func(s modernScript) {
			a := s.consumer("a").join("t")
			a.with(func(req *consumerBeat) { req.RebalanceTimeoutMillis = shortSessionMs })
			b, began := s.consumer("b").join("t"), time.Now()
			a.beat()
			s.awaitMembers(1)
			s.noteWait(began, shortSessionMs)
			a.acknowledge()
			b.beat()
		}),
		modernScenario("consumer-group-heartbeat/the-groups-own-intervals", 2, func(s modernScript) {
			s.ConfigureGroup(s.group, "consumer.heartbeat.interval.ms=7000", "consumer.assignment.interval.ms=15000")
			a := s.consumer("a").join("t")
			s.Note("the next assignment is not due")
			b := s.consumer("b").join("t")
			a.beat()
			s.describe()
			s.ConfigureGroup(s.group, "consumer.heartbeat.interval.ms=6000", "consumer.assignment.interval.ms=0")
			b.beat()
			a.beat()
			s.in("BB").consumer("elsewhere").join("t")
		}),
		modernScenario("consumer-group-describe/every-version", 2, func(s modernScript) {
			c := s.staticConsumer("a", "i")
			req := c.joinRequest("t", "absent")
			req.RackID = new("r")
			c.send(req)
			s.in("BB").consumer("b").join("t").leave(leaveForGood)
			for version := range logVersions(0, 1) {
				groups := []string{s.group, s.Group("C#"), s.Group("BB"), s.group, ""}
				s.Do(new(with(kmsg.NewConsumerGroupDescribeRequest(), func(r *kmsg.ConsumerGroupDescribeRequest) {
					r.Version, r.Groups = version, groups
				})))
				s.Do(new(with(kmsg.NewConsumerGroupDescribeRequest(), func(r *kmsg.ConsumerGroupDescribeRequest) { r.Version = version })))
			}
		}),
	}
}

func badConsumerJoins(s modernScript) {
	flaws := []struct {
		what   string
		change func(*consumerBeat)
	}{
		{"a blank member id", func(req *consumerBeat) { req.MemberID = " " }},
		{"no group id", func(req *consumerBeat) { req.Group = "" }},
		{"a blank group id", func(req *consumerBeat) { req.Group = " " }},
		{"an empty instance id", func(req *consumerBeat) { req.InstanceID = new("") }},
		{"an empty rack", func(req *consumerBeat) { req.RackID = new("") }},
		{"no rebalance timeout", func(req *consumerBeat) { req.RebalanceTimeoutMillis = -1 }},
		{"null partitions", func(req *consumerBeat) { req.Topics = nil }},
		{"an owned topic", func(req *consumerBeat) { req.Topics = make([]kmsg.ConsumerGroupHeartbeatRequestTopic, 1) }},
		{"an owned partition", func(req *consumerBeat) {
			req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{{Partitions: []int32{0}}}
		}},
		{"no subscription", func(req *consumerBeat) { req.SubscribedTopicNames = nil }},
		{"an unknown assignor", func(req *consumerBeat) { req.ServerAssignor = new("sticky") }},
		{"an assignor in capitals", func(req *consumerBeat) { req.ServerAssignor = new("RANGE") }},
		{"an empty assignor", func(req *consumerBeat) { req.ServerAssignor = new("") }},
		{"an invalid expression", func(req *consumerBeat) { req.SubscribedTopicRegex = new("(") }},
		{"an epoch", func(req *consumerBeat) { req.MemberEpoch = 1 }},
		{"a leave", func(req *consumerBeat) { req.MemberEpoch = leaveForGood }},
		{"-2 without an instance id", func(req *consumerBeat) { req.MemberEpoch = leaveForAWhile }},
		{"-2 with one", func(req *consumerBeat) { req.MemberEpoch, req.InstanceID = leaveForAWhile, new("i") }},
		{"-3", func(req *consumerBeat) { req.MemberEpoch = -3 }},
	}
	for range 2 { // with no group, and with one
		for _, flaw := range flaws {
			s.Note("%s", flaw.what)
			req := s.consumer("b").joinRequest("t")
			flaw.change(req)
			s.Do(req)
		}
		s.describe()
		s.consumer("a").join("t")
	}
}

func badConsumerHeartbeats(s modernScript) {
	s.createTopic("u", 1)
	c := s.consumer("a").join("t")
	s.describe()
	for _, change := range []func(*consumerBeat){
		func(req *consumerBeat) { req.ServerAssignor = new("sticky") },
		func(req *consumerBeat) { req.SubscribedTopicRegex = new("[") },
		func(req *consumerBeat) { req.MemberEpoch++ },
		func(req *consumerBeat) { req.InstanceID = new("unknown") },
		func(req *consumerBeat) { req.MemberEpoch, req.ServerAssignor = leaveForGood, new("sticky") },
	} {
		req := c.request()
		req.SubscribedTopicNames, req.RackID = s.topics("u"), new("r")
		change(req)
		s.Do(req)
	}
	s.describe()
}

func consumerEpochs(s modernScript) {
	a := s.consumer("a").join("t")
	first := a.epoch
	b := s.consumer("b").join("t")
	s.settle(a, b)
	s.Note("the previous epoch passes if the member holds nothing but its own, since an answer may be lost")
	a.at(first).beat()
	for _, list := range []string{"t:0,1,2", "t:0,1", "t:0", ""} {
		a.at(first).hold(list)
	}
	a.at(a.epoch + 1).hold("t:0,1")
	b.leave(leaveForGood)
	a.beat()
	a.at(first).hold("t:0")
	s.Note("a member that has left")
	b.beat()
	b.leave(leaveForGood)
	s.Note("a fenced member joins again")
	a.join("t")
	s.describe()
}

func consumerSubscriptions(s modernScript) {
	s.createTopic("u", 1)
	c := s.consumer("a").join()
	s.describe()
	c.subscribe("t", "u", "t")
	s.Note("the same set")
	c.subscribe("u", "t")
	c.with(func(req *consumerBeat) { req.RackID = new("r") })
	c.subscribe("u")
	s.describe()
	s.Note("a topic that is dropped during a revocation")
	c.subscribe()
	s.describe()
	c.acknowledge()
	s.describe()
}
