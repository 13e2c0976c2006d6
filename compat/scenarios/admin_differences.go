package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	op "github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

// adminDifferenceScenarios show declared differences.
func adminDifferenceScenarios() []Scenario {
	return []Scenario{
		scripted("create-topics/zookeeper-era-versions",
			op.CreateTopics{V: 0, Topics: "a", Assign: "0:h"},
			op.CreateTopics{V: 1, Topics: "b", Assign: "0:h", Validate: true}),
		scripted("delete-topics/zookeeper-era-version", givenTopic("a"), op.DeleteTopics{V: 0, Topics: "a"}),
		// Old sarama lists a topic's own settings by the is-default flag.
		scripted("describe-configs/zookeeper-era-version", givenTopic("a"), op.DescribeConfigs{V: 0, Resources: "topic:a", Keys: "retention.ms flush.ms"}),
		scripted("describe-configs/cleaner-buffer", op.DescribeConfigs{V: 4, Resources: "broker:h", Keys: "log.cleaner.dedupe.buffer.size"}),
		scripted("describe-configs/group-size", op.DescribeConfigs{V: 4, Resources: "broker:h", Keys: "group.max.size group.consumer.max.size"}),
		scripted("describe-configs/settings-not-built",
			op.DescribeConfigs{V: 4, Resources: "broker:h", Keys: "offsets.load.buffer.size"},
			op.DescribeConfigs{V: 4, Resources: "metrics:m", Keys: "interval.ms"}),
		{Name: "create-topics/no-timeout", Run: func(s *session.Session) {
			t := kmsg.NewCreateTopicsRequestTopic()
			t.Topic, t.NumPartitions, t.ReplicationFactor = s.Topic("a"), 1, 1
			req := kmsg.NewPtrCreateTopicsRequest()
			req.Version, req.TimeoutMillis, req.ValidateOnly, req.Topics = 4, -1, true, append(req.Topics, t)
			s.Do(req)
		}},
	}
}
