package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func modernRightsScenarios() []Scenario {
	return []Scenario{
		modernRights("rights/consumer-groups", func(s, u modernScript) {
			u.consumer("a").join("t", "hidden")
			u.consumer("a").join("t", "hidden-missing")
			s.describe()
			c := u.consumer("a").join("t", "seen")
			c.subscribe("hidden")
			u.do(new(with(kmsg.NewConsumerGroupDescribeRequest(), func(r *kmsg.ConsumerGroupDescribeRequest) {
				r.Version, r.Groups, r.IncludeAuthorizedOperations = 1, []string{s.group, s.Group("C#"), s.Group("BB")}, true
			})))
			u.in("BB").consumer("a").join("t")
			s.Note("another member has a hidden topic")
			s.consumer("b").join("hidden")
			u.describe()
		}),
		modernRights("rights/an-expression-matches-what-may-be-described", func(_, u modernScript) {
			u.matching("a", ".*").awaitTopics("seen t")
		}),
		modernRights("rights/share-groups", func(s, u modernScript) {
			u.sharer("a").join("t", "hidden")
			s.describeShare()
			u.sharer("a").join("t", "seen").await().subscribe("hidden")
			u.do(new(with(kmsg.NewShareGroupDescribeRequest(), func(r *kmsg.ShareGroupDescribeRequest) {
				r.Version, r.GroupIDs, r.IncludeAuthorizedOperations = 1, []string{s.group, s.Group("C#"), s.Group("BB")}, true
			})))
			u.in("BB").sharer("a").join("t")
			s.Note("another member has a hidden topic")
			s.sharer("b").joinAndAwait("hidden")
			u.describeShare()
		}),
		modernRights("rights/altering-share-offsets-of-a-hidden-topic", func(_, u modernScript) { u.alterShareOffsets("hidden:0", 0) }),
		modernRights("rights/share-offsets", func(s, u modernScript) {
			s.sharer("a").joinAndAwait("t", "seen", "hidden").leave()
			u.alterShareOffsets("t:0 seen:0 hidden-missing:0", 0)
			u.shareOffsets(1, "*")
			u.shareOffsets(1, "t:0 seen:0 hidden:0 hidden-missing:0")
			u.deleteShareOffsets("t", "seen", "hidden", "hidden-missing")
			s.shareOffsets(1, "*")
		}),
	}
}

// modernRights also runs as a user who may read "t", describe "seen", use the
// script's group, and describe the group "C#".
func modernRights(name string, run func(s, user modernScript)) Scenario {
	return securedScenario(name, func(secured securedScript) {
		s := newModernScript(secured.Session)
		for _, topic := range []string{"t", "seen", "hidden"} {
			s.createTopic(topic, 1)
		}
		s.Coordinator(s.group)
		c := secured.user("u", allow(mayRead, onTopic, s.Topic("t")), allow(mayDescribe, onTopic, s.Topic("seen")),
			allow(mayRead, onGroup, s.group), allow(kmsg.ACLOperationDelete, onGroup, s.group), allow(mayDescribe, onGroup, s.Group("C#")))
		user := s
		user.do, user.ask = func(req kmsg.Request) kmsg.Response { return c.do(req) }, c.ask
		run(s, user)
	})
}
