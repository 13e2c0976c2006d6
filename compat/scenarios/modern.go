package scenarios

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

// modernScenarios are on the groups that Kafka calls modern: consumer groups
// (KIP-848) and share groups (KIP-932).
func modernScenarios() []Scenario {
	return slices.Concat(consumerHeartbeatScenarios(), consumerStaticScenarios(), consumerAssignorScenarios(), consumerRegexScenarios(),
		consumerOffsetScenarios(), migrationScenarios(), groupTypeScenarios(), shareHeartbeatScenarios(), shareOffsetScenarios(),
		modernRightsScenarios())
}

// A modernScript is about one group, at first the one that group operations use.
// Partitions are written as in "t:0,1 u:0".
type modernScript struct {
	logScript
	group string
	// do and ask are the session's, or a user's.
	do, ask func(kmsg.Request) kmsg.Response
}

func newModernScript(s *session.Session) modernScript {
	return modernScript{logScript{&generate.State{Session: s}}, s.Group("Aa"), s.Do, s.Ask}
}

// modernScenario starts with a topic "t" of that many partitions.
func modernScenario(name string, partitions int32, run func(modernScript)) Scenario {
	return Scenario{Name: name, Run: func(own *session.Session) {
		s := newModernScript(own)
		s.createTopic("t", partitions)
		run(s)
	}}
}

// in is the script about another group. Those of txnNames have one coordinator.
func (s modernScript) in(group string) modernScript {
	s.group = s.Group(group)
	return s
}

// silently is the script with requests that leave no line.
func (s modernScript) silently() modernScript {
	s.do = s.ask
	return s
}

func (s modernScript) parse(list string) []topicPartitions {
	return txnScript{logScript: s.logScript}.parse(list)
}

func (s modernScript) topics(names ...string) []string {
	full := []string{}
	for _, name := range names {
		full = append(full, s.Topic(name))
	}
	return full
}

func (s modernScript) createTopic(name string, partitions int32) {
	s.CreateTopic(name, partitions)
	s.AwaitCoordinators()
}

func (s modernScript) growTopic(name string, from, to int32) {
	t, req := kmsg.NewCreatePartitionsRequestTopic(), kmsg.NewPtrCreatePartitionsRequest()
	t.Topic, t.Count = s.Topic(name), to
	for range to - from {
		t.Assignment = append(t.Assignment, with(kmsg.NewCreatePartitionsRequestTopicAssignment(), func(r *kmsg.CreatePartitionsRequestTopicAssignment) {
			r.Replicas = []int32{s.Home()}
		}))
	}
	req.Topics = append(req.Topics, t)
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.CreatePartitionsResponse).Topics[0].ErrorCode))
	s.AwaitTopic(t.Topic, int(to))
	s.AwaitCoordinators()
	s.Note("%s has grown to %d partitions", name, to)
}

func (s modernScript) deleteTopic(name string) {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.Version, req.TopicNames = 4, s.topics(name)
	s.Check(kerr.ErrorForCode(s.Ask(req).(*kmsg.DeleteTopicsResponse).Topics[0].ErrorCode))
	s.AwaitTopic(s.Topic(name), 0)
	s.AwaitCoordinators()
	s.Note("%s is deleted", name)
}

func (s modernScript) list(states, types []string) {
	s.SendTo(s.Coordinator(s.group), new(with(kmsg.NewListGroupsRequest(), func(r *kmsg.ListGroupsRequest) {
		r.Version, r.StatesFilter, r.TypesFilter = 5, states, types
	}))).Await()
}

func (s modernScript) deleteGroup() {
	s.do(new(with(kmsg.NewDeleteGroupsRequest(), func(r *kmsg.DeleteGroupsRequest) {
		r.Version, r.Groups = 2, []string{s.group}
	})))
}

// shortSessionMs is only ever given to a member that is meant to expire.
const shortSessionMs = 200

// shortenSessions holds from each member's next heartbeat. The kind is "consumer" or "share".
func (s modernScript) shortenSessions(kind string) {
	s.ConfigureGroup(s.group, kind+".heartbeat.interval.ms=50", fmt.Sprintf("%s.session.timeout.ms=%d", kind, shortSessionMs))
}

// noteWait allows for a broker's coarser clock. Waits have their own upper bound.
func (s modernScript) noteWait(began time.Time, timeoutMs int64) {
	s.Note("that took the timeout: %t", time.Since(began).Milliseconds() > timeoutMs*3/4)
}
