package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func findCoordinatorScenarios() []Scenario {
	return []Scenario{
		scripted("find-coordinator/versions", stepsAt(0, 6, func(v int16) steps {
			return steps{op.FindCoordinator{V: v, Groups: []int{0, 1, 0, op.NoGroup}}}
		})),
		// Type 2 is a share coordinator, which needs v6 and a key of its own form.
		scripted("find-coordinator/bad-types",
			op.FindCoordinator{V: 3, Type: 2}, op.FindCoordinator{V: 5, Type: 2}, op.FindCoordinator{V: 6, Type: 2},
			op.FindCoordinator{V: 1, Type: 9}, op.FindCoordinator{V: 6, Type: 9, Groups: []int{0, 1}}),
	}
}
