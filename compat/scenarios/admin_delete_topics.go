package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func deleteTopicsScenarios() []Scenario {
	return []Scenario{
		scripted("delete-topics/versions", stepsAt(1, 6, func(v int16) steps {
			return steps{givenTopic("a"), op.DeleteTopics{V: v, Topics: "a missing ?"}}
		})),
		scripted("delete-topics/by-id", givenTopic("a"),
			op.DeleteTopics{V: 6, Topics: "#a #missing"},
			op.DeleteTopics{V: 6, Topics: "#a"}),
		scripted("delete-topics/named-twice", givenTopic("a"),
			op.DeleteTopics{V: 5, Topics: "a a missing missing"},
			op.DeleteTopics{V: 6, Topics: "#a #a"},
			op.DeleteTopics{V: 6, Topics: "a #a"},
			op.DeleteTopics{V: 6, Topics: "a #a #a"},
			op.DeleteTopics{V: 6, Topics: "a a #missing"},
			op.DeleteTopics{V: 6, Topics: "a#a #zero"},
			op.DeleteTopics{V: 6},
			op.DeleteTopics{V: 6, Topics: "a a #a"}),
	}
}
