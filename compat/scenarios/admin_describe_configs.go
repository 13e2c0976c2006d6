package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	op "github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

func describeConfigsScenarios() []Scenario {
	return []Scenario{
		scripted("describe-configs/versions", givenTopic("a"), stepsAt(1, 4, func(v int16) steps {
			return steps{op.DescribeConfigs{V: v, Resources: "topic:a topic:missing", Keys: "retention.ms segment.ms nothing", Synonyms: true}}
		})),
		scripted("describe-configs/every-topic-setting", givenTopic("a"), op.DescribeConfigs{V: 4, Resources: "topic:a", Synonyms: true}),
		// Tools print and copy by source, so a value set to the default is still the topic's.
		scripted("describe-configs/sources-and-spelling",
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:h", Configs: []string{
				"cleanup.policy=delete", "preallocate=FALSE", "flush.ms= +07", "min.cleanable.dirty.ratio=1e-4", "min.insync.replicas=1",
			}},
			op.DescribeConfigs{V: 4, Resources: "topic:a", Keys: "cleanup.policy preallocate flush.ms min.cleanable.dirty.ratio min.insync.replicas", Synonyms: true}),
		{Name: "describe-configs/an-empty-list-of-keys", Run: func(s *session.Session) {
			r, req := kmsg.NewDescribeConfigsRequestResource(), kmsg.NewPtrDescribeConfigsRequest()
			r.ResourceType, r.ResourceName, r.ConfigNames = kmsg.ConfigResourceTypeTopic, s.CreateTopic("a", 1), []string{}
			req.Version, req.Resources = 4, append(req.Resources, r)
			s.Do(req)
		}},
		// A broker without a name stands for the cluster's defaults.
		scripted("describe-configs/broker",
			op.DescribeConfigs{V: 4, Resources: "broker:", Synonyms: true},
			op.DescribeConfigs{V: 4, Resources: "broker:h", Synonyms: true, Keys: "message.max.bytes log.retention.hours log.retention.ms num.partitions " +
				"default.replication.factor min.insync.replicas auto.create.topics.enable delete.topic.enable offsets.retention.minutes"}),
		scripted("describe-configs/bad-resources", givenTopic("a"),
			op.DescribeConfigs{V: 4, Resources: "topic:? topic:! broker:999 broker:x logger: logger:999 metrics: group:"},
			op.DescribeConfigs{V: 4, Resources: "topic:a topic:a", Keys: "flush.ms flush.ms"},
			op.DescribeConfigs{V: 4, Resources: "topic:a unknown:a", Keys: "flush.ms"},
			op.DescribeConfigs{V: 4}),
	}
}
