package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func groupAdminScenarios() []Scenario {
	committed := steps{givenTopic("a"), op.OffsetCommit{V: 9, Group: 1, Partitions: "a:0"}}
	return []Scenario{
		// An unknown group is Dead, and from v6 an error too.
		scripted("describe-groups/versions", op.JoinGroup{V: 5, Member: "s", Instance: "i"}, op.SyncGroup{Member: "s"}, stepsAt(0, 6, func(v int16) steps {
			return steps{op.DescribeGroups{V: v, Groups: []int{0, 1}, Operations: true}}
		}), op.DescribeGroups{V: 6, Groups: []int{0, 0}}),
		scripted("describe-groups/in-each-state", inEachState(op.DescribeGroups{V: 6})),
		scripted("list-groups/versions", committed, stableWith("x"), stepsAt(0, 5, func(v int16) steps { return steps{op.ListGroups{V: v}} })),
		scripted("list-groups/in-each-state", inEachState(op.ListGroups{V: 5})),
		scripted("list-groups/filters", committed, stableWith("x"),
			op.ListGroups{V: 4, States: "Stable"}, op.ListGroups{V: 5, States: "EMPTY Dead"}, op.ListGroups{V: 5, States: "nonsense"},
			op.ListGroups{V: 5, Types: "Classic"}, op.ListGroups{V: 5, Types: "consumer nonsense"}),
		scripted("delete-groups/versions", givenTopic("a"), stableWith("x"), stepsAt(0, 3, func(v int16) steps {
			return steps{
				op.OffsetCommit{V: 9, Group: 1, Partitions: "a:0"}, op.DeleteGroups{V: v, Groups: []int{0, 1, 2, 1}},
				op.OffsetFetch{V: 7, Groups: []int{1}, Partitions: "*"},
			}
		})),
		scripted("delete-groups/in-each-state", inEachState(op.DeleteGroups{V: 3})),
		scripted("delete-groups/forgets-generation-and-ids", stableWith("x"), op.LeaveGroup{Members: "x"}, op.JoinGroup{V: 9, Member: "y"},
			op.DeleteGroups{V: 3}, op.JoinGroup{V: 9, Member: "y"}, op.JoinGroup{V: 3, Member: "z"}),
	}
}
