package scenarios

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

// clusterScenarios keep to what one broker and several answer alike, so no replica really moves.
func clusterScenarios() []Scenario {
	return slices.Concat(reassignmentScenarios(), electionScenarios(), memberScenarios(), logDirScenarios(), topicPartitionScenarios())
}

// absentBroker is an id that no cluster under test has.
const absentBroker = 999_999

func reassignmentScenarios() []Scenario {
	return []Scenario{
		{Name: "alter-reassignments/versions", Run: func(s *session.Session) {
			topic := s.CreateTopic("a", 2)
			for version := range logVersions(0, 1) {
				s.Do(reassignment(version, topic, 1, []int32{s.Home()}))
				s.Note("a cancel")
				s.Do(reassignment(version, topic, 1, nil))
			}
		}},
		{Name: "alter-reassignments/bad-requests", Run: func(s *session.Session) {
			topic, home := s.CreateTopic("a", 2), s.Home()
			for _, replicas := range [][]int32{{}, {absentBroker}, {-1}, {home, home}} {
				s.Do(reassignment(1, topic, 0, replicas))
			}
			for _, replicas := range [][]int32{{home}, {absentBroker}, nil} {
				s.Do(reassignment(1, topic, 2, replicas))
				s.Do(reassignment(1, topic, -1, replicas))
				s.Do(reassignment(1, s.Topic("missing"), 0, replicas))
			}
			twice := reassignment(1, topic, 0, []int32{home})
			twice.Topics = append(twice.Topics, reassignment(1, topic, 0, nil).Topics...)
			s.Do(twice)
		}},
		{Name: "alter-reassignments/a-fixed-replication-factor", Run: func(s *session.Session) {
			topic := s.CreateTopic("a", 1)
			for _, replicas := range [][]int32{{s.Home()}, {s.Home(), absentBroker}, nil} {
				req := reassignment(1, topic, 0, replicas)
				req.AllowReplicationFactorChange = false
				s.Do(req)
			}
			empty := kmsg.NewPtrAlterPartitionAssignmentsRequest()
			empty.Version, empty.AllowReplicationFactorChange = 1, false
			s.Do(empty)
		}},
		{Name: "list-reassignments/none-under-way", Run: func(s *session.Session) {
			req := kmsg.NewPtrListPartitionReassignmentsRequest()
			req.Topics = []kmsg.ListPartitionReassignmentsRequestTopic{}
			s.Do(req)
			for _, topic := range []string{s.CreateTopic("a", 2), s.Topic("missing")} {
				t := kmsg.NewListPartitionReassignmentsRequestTopic()
				t.Topic, t.Partitions = topic, []int32{0, 1, 2, -1}
				req.Topics = append(req.Topics, t)
			}
			s.Do(req)
			req.Topics = nil
			s.DoPart(req, func(response kmsg.Response) {
				resp := response.(*kmsg.ListPartitionReassignmentsResponse)
				resp.Topics = ownOnly(s, resp.Topics, func(t kmsg.ListPartitionReassignmentsResponseTopic) string { return t.Topic })
			})
		}},
	}
}

func reassignment(version int16, topic string, partition int32, replicas []int32) *kmsg.AlterPartitionAssignmentsRequest {
	p, t := kmsg.NewAlterPartitionAssignmentsRequestTopicPartition(), kmsg.NewAlterPartitionAssignmentsRequestTopic()
	p.Partition, p.Replicas = partition, replicas
	t.Topic, t.Partitions = topic, append(t.Partitions, p)
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Version, req.Topics = version, append(req.Topics, t)
	return req
}

// ownOnly leaves other people's topics out of a listing.
func ownOnly[T any](s *session.Session, topics []T, name func(T) string) (own []T) {
	for _, topic := range topics {
		if s.Owns(name(topic)) {
			own = append(own, topic)
		}
	}
	return own
}
