package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func createPartitionsScenarios() []Scenario {
	return []Scenario{
		scripted("create-partitions/versions", givenTopic("a"), stepsAt(0, 3, func(v int16) steps {
			grow := op.CreatePartitions{V: v, Topics: "a missing", Count: 3 + int32(v)}
			return steps{grow, grow}
		})),
		scripted("create-partitions/bad-requests", givenTopic("a"),
			op.CreatePartitions{V: 3, Topics: "a", Count: 1},
			op.CreatePartitions{V: 3, Topics: "a", Count: -1},
			op.CreatePartitions{V: 3, Topics: "a a ?", Count: 3},
			op.CreatePartitions{V: 3}),
		scripted("create-partitions/assignments", givenTopic("a"),
			op.CreatePartitions{V: 3, Topics: "a", Count: 4, Assign: "h"},
			op.CreatePartitions{V: 3, Topics: "a", Count: 3, Assign: "999"},
			op.CreatePartitions{V: 3, Topics: "a", Count: 3, Assign: "h,h"},
			op.CreatePartitions{V: 3, Topics: "a", Count: 3, Assign: ","},
			op.CreatePartitions{V: 3, Topics: "a", Count: 4, Assign: "h h", Validate: true},
			op.CreatePartitions{V: 3, Topics: "a", Count: 4, Assign: "h h"}),
		scripted("create-partitions/partition-limit", givenTopic("a"), givenTopic("b"),
			op.CreatePartitions{V: 3, Topics: "a", Count: 10_002, Validate: true},
			op.CreatePartitions{V: 3, Topics: "a", Count: 10_003, Validate: true},
			op.CreatePartitions{V: 3, Topics: "a b missing c c", Count: 6_000, Validate: true}),
	}
}
