package scenarios

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

func metadataScenarios() []Scenario {
	return []Scenario{
		logScenario("metadata/every-version", func(s logScript) {
			s.CreateTopic("t", 2)
			for version := range logVersions(0, 13) {
				s.run(generate.Metadata{Version: version, Names: []string{"t", "t", "absent"}, Operations: true})
			}
		}),
		// In v0 the empty list means all topics. Later it means none, and null all.
		logScenario("metadata/all-or-no-topics", func(s logScript) {
			s.CreateTopic("t", 1)
			for _, version := range []int16{0, 1, 13} {
				s.run(generate.Metadata{Version: version})
				s.run(generate.Metadata{Version: version, All: true})
			}
		}),
		logScenario("metadata/by-id", func(s logScript) {
			s.CreateTopic("t", 1)
			s.CreateTopic("u", 1)
			for version := range logVersions(10, 13) {
				s.run(generate.Metadata{Version: version, IDs: []string{"t", "t", "absent"}, Operations: true})
				s.run(generate.Metadata{Version: version, IDs: []string{"t"}, Names: []string{"u"}})
			}
		}),
		logScenario("metadata/neither-name-nor-id", func(s logScript) {
			s.run(generate.Metadata{Version: 13, IDs: []string{""}})
		}),
		logScenario("metadata/invalid-names", func(s logScript) {
			askToCreate(s.Session, s.Topic("a b"), s.Topic(strings.Repeat("x", 250)))
		}),
		{Name: "metadata/reserved-names", ClusterWide: true, Run: func(s *session.Session) { askToCreate(s, "", ".", "..") }},
		// Versions below 4 have no flag, and create.
		logScenario("metadata/creates-a-topic-if-allowed", func(s logScript) {
			s.Ask(metadataOf(4, false, s.Topic("forbidden")))
			s.Ask(metadataOf(1, false, s.Topic("old")))
			s.Ask(metadataOf(4, true, s.Topic("allowed")))
			s.AwaitTopic(s.Topic("old"), 1)
			s.AwaitTopic(s.Topic("allowed"), 1)
			s.run(generate.Metadata{Version: 13, All: true})
		}),
		logScenario("metadata/the-reply-that-creates-a-topic", func(s logScript) {
			s.Do(metadataOf(13, true, s.Topic("t")))
			s.AwaitTopic(s.Topic("t"), 1)
		}),
		logScenario("metadata/a-recreated-topic-has-a-new-id", recreatedTopic),
		logScenario("describe-cluster/every-version", func(s logScript) {
			for version := range logVersions(0, 2) {
				s.run(generate.DescribeCluster{Version: version})
				s.run(generate.DescribeCluster{Version: version, Operations: true, Fenced: true})
			}
		}),
		logScenario("describe-cluster/other-endpoint-types", func(s logScript) {
			for _, kind := range []int8{generate.Zero, 2, 3, -1} {
				s.run(generate.DescribeCluster{Version: 1, EndpointType: kind})
			}
		}),
	}
}

func askToCreate(s *session.Session, names ...string) {
	s.Do(metadataOf(1, true, names...))
	s.Do(metadataOf(13, true, names...))
	s.Do(metadataOf(13, false, names...))
}

func metadataOf(version int16, create bool, topics ...string) *kmsg.MetadataRequest {
	req := kmsg.NewPtrMetadataRequest()
	req.Version, req.AllowAutoTopicCreation = version, create
	for _, topic := range topics {
		t := kmsg.NewMetadataRequestTopic()
		t.Topic = &topic
		req.Topics = append(req.Topics, t)
	}
	return req
}

// A fetch session remembers the name behind an id, and so fails in other ways than a new request.
func recreatedTopic(s logScript) {
	topic := s.CreateTopic("t", 1)
	s.produce("t", logBatch{})
	byOldID := generate.Fetch{Version: 13, Reads: logReads{{Topic: "t"}}}.Request(s.State)
	s.run(generate.Fetch{Version: 13, Session: "open", Reads: logReads{{Topic: "t"}}})
	remove := kmsg.NewPtrDeleteTopicsRequest()
	remove.Version, remove.TopicNames = 4, []string{topic}
	s.Ask(remove)
	s.AwaitTopic(topic, 0)
	s.run(generate.Fetch{Version: 13, Session: "next"})
	s.CreateTopic("t", 1)
	s.run(generate.Metadata{Version: 13, Names: []string{"t"}})
	s.Do(byOldID)
	s.run(generate.Fetch{Version: 13, Session: "next"})
	s.fetch("t", 0)
}
