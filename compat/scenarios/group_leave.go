package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func leaveGroupScenarios() []Scenario {
	return []Scenario{
		// Below v3 the member's error is the response's.
		scripted("leave-group/versions", stepsAt(0, 5, func(v int16) steps {
			leave := op.LeaveGroup{V: v, Members: "x stranger"}
			return steps{op.JoinGroup{V: 3, Member: "x", Restart: true}, leave, leave}
		})),
		scripted("leave-group/no-group",
			op.LeaveGroup{V: 2, Members: "x"}, op.LeaveGroup{V: 5, Members: "x /i"}, op.LeaveGroup{V: 5}),
		scripted("leave-group/leader-hands-over", stableWith("x", "y"),
			op.LeaveGroup{V: 5, Members: "x"}, op.Heartbeat{V: 4, Member: "y"}, op.Rejoin{V: 9}),
		scripted("leave-group/ends-a-rebalance", stableWith("x"), op.JoinGroup{V: 3, Member: "y"}, op.LeaveGroup{V: 5, Members: "x"}),
		scripted("leave-group/the-last-member-does-not-wait-for-an-unused-id", op.JoinGroup{V: 9, Member: "x"}, op.JoinGroup{Member: "y"},
			op.LeaveGroup{V: 4, Members: "y"}, op.DescribeGroups{V: 5}, op.JoinGroup{V: 8, Member: "s", Instance: "i"}),
		scripted("leave-group/while-joining", stableWith("x"), op.JoinGroup{V: 9, Member: "y"}, op.JoinGroup{V: 9, Member: "y"},
			op.LeaveGroup{V: 5, Members: "y y"}, op.Rejoin{V: 9}),
	}
}
