package scenarios

import (
	"slices"

	op "github.com/ottla/ottla/compat/generate"
)

func adminScenarios() []Scenario {
	return slices.Concat(createTopicsScenarios(), topicConfigScenarios(), createPartitionsScenarios(), deleteTopicsScenarios(),
		describeConfigsScenarios(), alterConfigsScenarios(), brokerConfigScenarios(), configResourceScenarios(), groupConfigScenarios(), featureScenarios(),
		adminDifferenceScenarios())
}

// scripted is a scenario made of operations.
func scripted(name string, ops ...op.Op) Scenario {
	return Scenario{Name: name, Run: op.Script(ops...)}
}

// reachingOut is one that names a topic or a group outside the session's prefix.
func reachingOut(name string, ops ...op.Op) Scenario {
	return Scenario{Name: name, Run: op.Script(ops...), ClusterWide: true}
}

// steps runs operations in order, so that a group of them can stand in a script.
type steps []op.Op

func (ops steps) Run(s *op.State) {
	for _, o := range ops {
		o.Run(s)
	}
}

// stepsAt repeats some steps for each version from lowest to highest.
func stepsAt(lowest, highest int16, at func(v int16) steps) (all steps) {
	for v := lowest; v <= highest; v++ {
		all = append(all, at(v)...)
	}
	return all
}

// givenTopic makes a topic of two partitions, and leaves no line.
type givenTopic string

func (name givenTopic) Run(s *op.State) { s.CreateTopic(string(name), 2) }
