package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

func electionScenarios() []Scenario {
	const preferred, unclean, unknown = 0, 1, 2
	return []Scenario{
		{Name: "elect-leaders/versions", Run: func(s *session.Session) {
			topic := s.CreateTopic("a", 2)
			for version := range logVersions(0, 2) {
				s.Do(election(version, preferred, topic, s.Topic("missing")))
				s.Do(election(version, unclean, topic, s.Topic("missing")))
			}
		}},
		{Name: "elect-leaders/bad-requests", Run: func(s *session.Session) {
			topic := s.CreateTopic("a", 2)
			s.Do(election(2, unknown, topic))
			s.Do(election(2, unknown))
			s.Do(election(2, preferred))
			s.Do(election(2, preferred, topic, topic))
		}},
		{Name: "elect-leaders/every-partition", ClusterWide: true, Run: func(s *session.Session) {
			s.CreateTopic("a", 2)
			for _, kind := range []int8{preferred, unclean, unknown} {
				req := election(2, kind)
				req.Topics = nil
				s.DoPart(req, func(response kmsg.Response) {
					resp := response.(*kmsg.ElectLeadersResponse)
					resp.Topics = ownOnly(s, resp.Topics, func(t kmsg.ElectLeadersResponseTopic) string { return t.Topic })
				})
			}
		}},
	}
}

func election(version int16, kind int8, topics ...string) *kmsg.ElectLeadersRequest {
	req := kmsg.NewPtrElectLeadersRequest()
	req.Version, req.ElectionType, req.Topics = version, kind, []kmsg.ElectLeadersRequestTopic{}
	for _, topic := range topics {
		t := kmsg.NewElectLeadersRequestTopic()
		t.Topic, t.Partitions = topic, []int32{1, 0, 2, -1, 1}
		req.Topics = append(req.Topics, t)
	}
	return req
}
