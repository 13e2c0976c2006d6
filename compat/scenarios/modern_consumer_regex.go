package scenarios

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka resolves an expression in the background, and at most every ten seconds
// for a group. So these show outcomes, and no epochs.
func consumerRegexScenarios() []Scenario {
	return []Scenario{
		modernScenario("consumer-regex/matches-whole-names", 1, func(s modernScript) {
			for _, name := range []string{"t1", "t22", "at1", "T1"} {
				s.createTopic(name, 1)
			}
			for i, test := range []struct{ expression, topics string }{
				{`t\d`, "t1"}, {`t.*`, "t t1 t22"}, {`(t|t22)`, "t t22"}, {`(?i)t1$`, "T1 t1"}, {`\pL+[[:digit:]]`, "T1 at1 t1"},
			} {
				s.in(strings.Repeat("g", i+1)).matching("a", test.expression).awaitTopics(test.topics)
			}
		}),
		modernScenario("consumer-regex/invalid-expressions", 1, func(s modernScript) {
			c := s.consumer("a").join("t")
			for _, expression := range []string{"*", "(", "[a", "a{2,1}", "a{1001}", `(a)\1`, "(?=a)", "a++", `\`} {
				s.Note("%s", expression)
				c.with(func(req *consumerBeat) { req.SubscribedTopicRegex = &expression })
			}
			s.describe()
		}),
		modernScenario("consumer-regex/beside-names", 1, func(s modernScript) {
			s.createTopic("u", 1)
			c := s.matching("a", "u")
			c.awaitTopics("u")
			c.subscribe("t")
			c.awaitTopics("t u")
			c.with(func(req *consumerBeat) { req.SubscribedTopicRegex = new("") })
			c.awaitTopics("t")
		}),
		modernScenario("consumer-regex/two-members-share-one", 2, func(s modernScript) {
			a := s.matching("a", "t")
			a.awaitTopics("t")
			b := s.matching("b", "t")
			s.settle(a, b)
			b.awaitTopics("t")
			a.leave(leaveForGood)
			b.awaitTopics("t")
			s.Note("its topics are subscribed to")
			s.deleteOffsets("t:0")
		}),
		modernScenario("consumer-regex/topics-come-and-go", 1, func(s modernScript) {
			c := s.matching("a", "t.*")
			c.awaitTopics("t")
			s.createTopic("t2", 2)
			c.awaitTopics("t t2")
			s.deleteTopic("t")
			c.awaitTopics("t2")
		}),
	}
}

// matching joins a member that leaves no lines. The expression follows the session's prefix.
func (s modernScript) matching(id, expression string) *consumer {
	c := s.silently().consumer(id)
	req := c.joinRequest()
	req.SubscribedTopicNames, req.SubscribedTopicRegex = nil, new(s.Prefix()+expression)
	return c.send(req)
}

// awaitTopics describes the group once the member has partitions of just these topics.
func (c *consumer) awaitTopics(names string) {
	c.s.Until("partitions of "+names, func() bool {
		c.s.settle(c)
		return len(c.assigned) == len(strings.Fields(names)) && !slices.ContainsFunc(strings.Fields(names), func(name string) bool {
			return !slices.ContainsFunc(c.assigned, func(t kmsg.ConsumerGroupHeartbeatRequestTopic) bool { return t.TopicID == c.s.TopicID(c.s.Topic(name)) })
		})
	})
	c.s.DoPart(c.s.describeRequest(), func(resp kmsg.Response) {
		g := &resp.(*kmsg.ConsumerGroupDescribeResponse).Groups[0]
		g.Epoch, g.AssignmentEpoch = 0, 0
		for i := range g.Members {
			g.Members[i].MemberEpoch = 0
		}
	})
}
