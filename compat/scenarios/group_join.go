package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func joinGroupScenarios() []Scenario {
	return []Scenario{
		// From v4 a new member is first sent back with its id. An absent protocol is null from v7.
		scripted("join-group/versions", stepsAt(0, 9, func(v int16) steps {
			join := op.JoinGroup{V: v, Member: "x"}
			return steps{join, join, op.LeaveGroup{Members: "x"}, join, op.JoinGroup{V: v, Member: "x", Protocols: "-"}}
		})),
		scripted("join-group/refusals",
			op.JoinGroup{V: 9, Member: "x", SessionMs: 5_999}, op.JoinGroup{V: 6, Member: "x", SessionMs: 1_800_001},
			op.DescribeGroups{V: 5},
			op.JoinGroup{V: 9, Member: "x", Type: "-"}, op.DescribeGroups{V: 5},
			stableWith("x"),
			op.JoinGroup{V: 9, Member: "y", Type: "connect"}, op.JoinGroup{V: 9, Member: "y", Protocols: "sticky"},
			op.JoinGroup{V: 9, Member: "x", Protocols: "sticky"}, op.JoinGroup{V: 9, Member: "x", SessionMs: -1}),
		reachingOut("join-group/empty-group-id", op.JoinGroup{V: 9, Member: "x", Group: op.NoGroup},
			op.SyncGroup{V: 4, Member: "x", Group: op.NoGroup}, op.Heartbeat{V: 4, Member: "x", Group: op.NoGroup},
			op.LeaveGroup{V: 2, Members: "x", Group: op.NoGroup}, op.LeaveGroup{V: 5, Members: "x", Group: op.NoGroup}),
		// Only the leader is told of the members.
		scripted("join-group/three-members", stableWith("x"),
			op.JoinGroup{V: 9, Member: "y"}, op.JoinGroup{V: 9, Member: "y", Reads: "b"}, op.JoinGroup{V: 0, Member: "z", Reads: "a b"},
			op.JoinGroup{V: 9, Member: "x"}, op.SyncGroup{V: 5, Member: "x"}, op.DescribeGroups{V: 5}),
		scripted("join-group/what-starts-a-rebalance", stableWith("x", "y"),
			remark("not a follower that is unchanged"), op.JoinGroup{V: 9, Member: "y"},
			remark("a new subscription"), op.JoinGroup{V: 9, Member: "y", Reads: "b"}, op.Rejoin{V: 9},
			remark("not the leader before it syncs"), op.JoinGroup{V: 9, Member: "x"}, op.SyncGroup{V: 5, Member: "x"},
			remark("the leader of a Stable group"), op.JoinGroup{V: 9, Member: "x"}, op.Rejoin{V: 9}),
		scripted("join-group/unused-id-holds-a-rebalance", stableWith("x"),
			op.JoinGroup{V: 9, Member: "y"}, op.JoinGroup{V: 9, Member: "x"}, op.Heartbeat{V: 4, Member: "y"},
			op.DescribeGroups{V: 5}, op.LeaveGroup{V: 5, Members: "y"}),
		scripted("join-group/protocol-vote",
			op.JoinGroup{V: 3, Member: "x", Protocols: "sticky roundrobin range"},
			remark("a tie"), op.JoinGroup{V: 3, Member: "y", Protocols: "range roundrobin sticky"}, op.Rejoin{V: 3},
			remark("a majority of what all support"), op.JoinGroup{V: 3, Member: "z", Protocols: "own roundrobin range"}, op.Rejoin{V: 3}),
		// Kafka Connect's metadata is not a consumer's, and passes through unread.
		scripted("join-group/other-protocol-type",
			op.JoinGroup{V: 3, Member: "x", Type: "connect", Protocols: "sessioned", Reads: "?"}, op.SyncGroup{V: 5, Member: "x"},
			op.DescribeGroups{V: 5}, op.LeaveGroup{Members: "x"}, op.ListGroups{V: 5},
			op.JoinGroup{V: 3, Member: "y"}, op.ListGroups{V: 5}),
		scripted("join-group/repeated-protocol", op.JoinGroup{V: 3, Member: "x", Protocols: "range range sticky"}),
	}
}

func staticMemberScenarios() []Scenario {
	s, t := op.JoinGroup{V: 9, Member: "s", Instance: "i"}, op.JoinGroup{V: 9, Member: "t", Instance: "i"}
	return []Scenario{
		// The id starts with the instance id, by which clients below v9 spot that they lead.
		scripted("static-members/leader-restarts", s, op.SyncGroup{V: 5, Member: "s", Instance: "i"}, stepsAt(5, 9, func(v int16) steps {
			return steps{op.JoinGroup{V: v, Member: "s", Instance: "i", Restart: true}, op.SyncGroup{V: 5, Member: "s", Instance: "i"}}
		})),
		scripted("static-members/follower-restarts", stableWith("x"), s, op.Rejoin{V: 9}, op.SyncGroup{V: 5, Member: "x"},
			op.JoinGroup{V: 9, Member: "s", Instance: "i", Restart: true, Reads: "b"}, op.DescribeGroups{V: 5}),
		scripted("static-members/fenced", givenTopic("a"), s, op.SyncGroup{V: 5, Member: "s"}, t,
			op.Heartbeat{V: 4, Member: "s", Instance: "i"}, op.Heartbeat{V: 4, Member: "s"}, op.Heartbeat{V: 4, Member: "t", Instance: "j"},
			op.SyncGroup{V: 5, Member: "s", Instance: "i"}, op.OffsetCommit{V: 9, Member: "s", Instance: "i", Partitions: "a:0"},
			op.LeaveGroup{V: 5, Members: "s/i"}, s),
		scripted("static-members/fenced-while-joining", stableWith("x"), s, t, op.Rejoin{V: 9}),
		scripted("static-members/restart-that-rebalances",
			op.JoinGroup{V: 9, Member: "s", Instance: "i", Protocols: "range sticky"},
			remark("before the sync"), op.JoinGroup{V: 9, Member: "s", Instance: "i", Protocols: "range sticky", Restart: true},
			op.SyncGroup{V: 5, Member: "s"},
			remark("with another protocol"), op.JoinGroup{V: 9, Member: "s", Instance: "i", Protocols: "sticky", Restart: true}),
		scripted("static-members/removed-by-instance-id", s, op.LeaveGroup{V: 3, Members: "/j /i /i"}, op.DescribeGroups{V: 5}),
		scripted("static-members/with-a-dynamic-id", op.JoinGroup{V: 9, Member: "s"}, s),
	}
}
