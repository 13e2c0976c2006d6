package scenarios

import (
	"fmt"
	"strings"

	op "github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

func createTopicsScenarios() []Scenario {
	longest := strings.Repeat("n", 249-len(session.NewPrefix()))
	return []Scenario{
		// From v5 the answer has the real counts and every effective config.
		scripted("create-topics/versions", stepsAt(2, 7, func(v int16) steps {
			create := op.CreateTopics{V: v, Topics: fmt.Sprint("t", v), Partitions: 2, Replicas: 1, Configs: []string{"retention.ms=-1"}}
			return steps{create, create}
		})),
		// Kafka Streams leaves the replication factor to the broker.
		scripted("create-topics/default-counts",
			op.CreateTopics{V: 2, Topics: "old", Partitions: -1, Replicas: -1},
			op.CreateTopics{V: 7, Topics: "new", Partitions: -1, Replicas: -1}),
		// Kafka Connect validates its topics, and relies on TOPIC_ALREADY_EXISTS.
		scripted("create-topics/validate-only", givenTopic("a"),
			op.CreateTopics{V: 7, Topics: "a b", Partitions: 1, Replicas: 1, Validate: true},
			op.DescribeConfigs{V: 4, Resources: "topic:b"}),
		scripted("create-topics/bad-counts",
			op.CreateTopics{V: 7, Topics: "a", Partitions: 1, Replicas: op.TooManyReplicas},
			op.CreateTopics{V: 7, Topics: "a", Partitions: 0, Replicas: 1},
			op.CreateTopics{V: 7, Topics: "a", Partitions: -2, Replicas: 1},
			op.CreateTopics{V: 7, Topics: "a", Partitions: 1, Replicas: 0},
			op.CreateTopics{V: 7, Topics: "a", Partitions: 0, Replicas: -2}),
		// The topic and each of its configs count toward the limit too.
		scripted("create-topics/partition-limit",
			op.CreateTopics{V: 4, Topics: "a", Partitions: 9_999, Replicas: 1, Validate: true},
			op.CreateTopics{V: 4, Topics: "a ?", Partitions: 4_999, Replicas: 1, Configs: []string{"flush.ms=1"}, Validate: true},
			op.CreateTopics{V: 4, Topics: "a b", Partitions: 4_999, Replicas: 1, Configs: []string{"flush.ms=1"}, Validate: true},
			op.CreateTopics{V: 4, Topics: "a", Partitions: 10_000, Replicas: 1, Validate: true},
			op.CreateTopics{V: 7, Topics: "a", Partitions: 10_001, Replicas: 1, Validate: true},
			op.CreateTopics{V: 7, Topics: "a b ? c c", Partitions: 4_000, Replicas: 1, Validate: true}),
		scripted("create-topics/assignments",
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:h", Partitions: 1, Replicas: -1},
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:h", Partitions: -1, Replicas: 1},
			op.CreateTopics{V: 4, Topics: "a", Assign: "1:h"},
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:h 0:h"},
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:h,h"},
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:999"},
			op.CreateTopics{V: 4, Topics: "a", Assign: "0:h 1:"},
			op.CreateTopics{V: 4, Topics: "a", Assign: "1:h 0:h"}),
		scripted("create-topics/names",
			op.CreateTopics{V: 4, Topics: "a.b A.b twice twice ? é " + longest + " " + longest + "n", Assign: "0:h"},
			op.CreateTopics{V: 4, Topics: "a_b", Assign: "0:h"},
			op.CreateTopics{V: 4, Topics: "c.d c_d", Assign: "0:h", Validate: true},
			op.CreateTopics{V: 4}),
		reachingOut("create-topics/reserved-names", op.CreateTopics{V: 7, Topics: "! !. !.. !__cluster_metadata", Partitions: 1, Replicas: 1}),
	}
}

// validated tries each group of configs, written with ";" between them, on a topic that is never made.
func validated(groups ...string) (all steps) {
	for _, configs := range groups {
		all = append(all, remark(configs), op.CreateTopics{V: 4, Topics: "a", Assign: "0:h", Configs: strings.Split(configs, ";"), Validate: true})
	}
	return all
}

// remark labels the answers that follow it.
type remark string

func (text remark) Run(s *op.State) { s.Note("%s", text) }

func topicConfigScenarios() []Scenario {
	return []Scenario{
		scripted("create-topics/config-syntax", validated(
			"nothing=1", "retention.ms", "retention.ms=", "retention.ms=soon", "retention.ms= +5 ", "retention.ms=x;retention.ms=1",
			"retention.ms=1;retention.ms", "retention.ms;retention.ms=1", "preallocate=TRUE", "preallocate=1", "max.message.bytes=2147483648",
			"cleanup.policy=", "cleanup.policy=delete,delete", "cleanup.policy=delete,", "cleanup.policy=Compact", "compression.type=none",
			"leader.replication.throttled.replicas=*", "leader.replication.throttled.replicas=0:1,1:2", "leader.replication.throttled.replicas=0")),
		scripted("create-topics/config-bounds", validated(
			"retention.ms=-2", "retention.bytes=-2", "segment.bytes=1048575", "segment.bytes=1048576", "min.insync.replicas=0",
			"min.insync.replicas=9", "min.cleanable.dirty.ratio=1.1", "compression.gzip.level=0", "compression.zstd.level=23",
			"min.compaction.lag.ms=2;max.compaction.lag.ms=1", "remote.storage.enable=true", "retention.ms=1;local.retention.ms=2")),
		// These are what Kafka Streams sets, and Kafka Connect reads its policy back.
		scripted("create-topics/streams-configs",
			op.CreateTopics{V: 7, Topics: "a", Partitions: 1, Replicas: -1, Configs: []string{
				"cleanup.policy=compact, delete", "message.timestamp.type=CreateTime", "segment.bytes=52428800", "retention.ms=-1", "min.compaction.lag.ms=0",
			}},
			op.CreateTopics{V: 4, Topics: "b", Partitions: 1, Replicas: -1, Configs: []string{"cleanup.policy=compact"}},
			op.DescribeConfigs{V: 4, Resources: "topic:a topic:b", Keys: "cleanup.policy message.timestamp.type segment.bytes retention.ms min.compaction.lag.ms"}),
	}
}
