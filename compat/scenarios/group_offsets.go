package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func offsetCommitScenarios() []Scenario {
	a, all := givenTopic("a"), op.OffsetFetch{V: 9, Partitions: "*"}
	return []Scenario{
		// A commit from outside any generation makes the group. The leader epoch is kept from v6.
		scripted("offset-commit/versions", a, stepsAt(2, 10, func(v int16) steps {
			return steps{op.OffsetCommit{V: v, Partitions: "a:0,2 missing:0", Offset: int64(v), MetadataBytes: 2}, all}
		}), op.DescribeGroups{V: 5}),
		scripted("offset-commit/zookeeper-era-version", a, op.OffsetCommit{V: 1, Partitions: "a:0", Offset: 7}, all),
		// Members commit before they rejoin, but not before they know what they own.
		scripted("offset-commit/member-in-each-state", a, inEachState(op.OffsetCommit{V: 9, Member: "x", Partitions: "a:0"})),
		scripted("offset-commit/outsider-in-each-state", a, inEachState(op.OffsetCommit{V: 9, Partitions: "a:0"})),
		scripted("offset-commit/wrong-generation", a,
			op.OffsetCommit{V: 8, Member: "x", Partitions: "a:0"}, stableWith("x"),
			op.OffsetCommit{V: 9, Member: "x", Ahead: 1, Partitions: "a:0,9"}, op.OffsetCommit{V: 9, Member: "x", Ahead: -2, Partitions: "a:0"},
			op.OffsetCommit{V: 9, Member: "stranger", Partitions: "a:0"}, op.OffsetCommit{V: 9, Ahead: 2, Partitions: "a:0"}, all),
		// Null metadata is stored as empty.
		scripted("offset-commit/metadata", a,
			op.OffsetCommit{V: 9, Partitions: "a:0", MetadataBytes: -1}, op.OffsetCommit{V: 9, Partitions: "a:1", MetadataBytes: 4096},
			op.OffsetCommit{V: 9, Partitions: "a:0", MetadataBytes: 4097}, all),
		scripted("offset-commit/nothing-stored", a,
			op.OffsetCommit{V: 9}, op.OffsetCommit{V: 9, Partitions: "a: missing:0"}, op.DeleteGroups{V: 2},
			remark("a commit that reaches the coordinator makes the group"),
			op.OffsetCommit{V: 9, Partitions: "a:0", MetadataBytes: 4097}, op.DeleteGroups{V: 2}),
		scripted("offset-commit/repeats-and-odd-values", a,
			op.OffsetCommit{V: 9, Partitions: "a:0,0 a:1", Offset: -3}, all,
			op.OffsetCommit{V: 9, Partitions: "a:0 a:-1,1 missing:0 missing:1", Offset: 5}, all,
			op.OffsetCommit{V: 10, Partitions: "zero:0 a:0"}),
		// Old clients that have no group id commit under the empty one.
		reachingOut("offset-commit/empty-group-id", a,
			op.OffsetCommit{V: 2, Group: op.NoGroup, Partitions: "a:0", Offset: 7}, op.OffsetFetch{V: 1, Groups: []int{op.NoGroup}, Partitions: "a:0"},
			op.OffsetDelete{Group: op.NoGroup, Partitions: "a:0"}, op.DescribeGroups{V: 6, Groups: []int{op.NoGroup}},
			op.DeleteGroups{V: 2, Groups: []int{op.NoGroup}}),
	}
}

func offsetFetchScenarios() []Scenario {
	committed := steps{givenTopic("a"), givenTopic("b"), op.OffsetCommit{V: 9, Partitions: "a:0 b:0,1", Offset: 7, MetadataBytes: 2}}
	return []Scenario{
		// Nothing committed is offset -1 and no error, in an unknown group too.
		scripted("offset-fetch/versions", committed, stepsAt(1, 10, func(v int16) steps {
			return steps{op.OffsetFetch{V: v, Groups: []int{0, 1}, Partitions: "a:0,1,9 missing:0"}}
		})),
		scripted("offset-fetch/all-or-none", committed, stepsAt(2, 10, func(v int16) steps {
			return steps{op.OffsetFetch{V: v, Partitions: "*"}, op.OffsetFetch{V: v}}
		})),
		scripted("offset-fetch/unknown-group", givenTopic("a"),
			op.OffsetFetch{V: 1, Partitions: "a:0"}, op.OffsetFetch{V: 7, Partitions: "*"}, op.DescribeGroups{V: 6}),
		scripted("offset-fetch/repeats-and-odd-values", committed,
			op.OffsetFetch{V: 7, Partitions: "a:0,0,-1 a:0 b: ?:0"}, op.OffsetFetch{V: 9, Groups: []int{0, 0}, Partitions: "a:0"},
			op.OffsetFetch{V: 10, Partitions: "zero:0 a:0"}),
		scripted("offset-fetch/deleted-topic", committed, op.DeleteTopics{V: 6, Topics: "a"},
			op.OffsetFetch{V: 9, Partitions: "a:0"}, op.OffsetFetch{V: 10, Partitions: "a:0"},
			givenTopic("a"), op.OffsetFetch{V: 10, Partitions: "*"}),
	}
}

func offsetDeleteScenarios() []Scenario {
	committed := steps{givenTopic("a"), givenTopic("b"), op.OffsetCommit{V: 9, Partitions: "a:0,1 b:0,1"}}
	remove, all := op.OffsetDelete{Partitions: "a:0 b:0"}, op.OffsetFetch{V: 9, Partitions: "*"}
	return []Scenario{
		scripted("offset-delete/partitions", committed, op.OffsetDelete{Partitions: "a:0,0,9 missing:0 b:"}, op.OffsetDelete{}, all),
		scripted("offset-delete/named-twice", committed, op.OffsetDelete{Partitions: "a:0 a:1"}, op.OffsetDelete{Partitions: "b:0 b:1,9"}, all),
		scripted("offset-delete/in-each-state", givenTopic("a"), givenTopic("b"), inEachState(remove)),
		scripted("offset-delete/unreadable-subscription", committed, op.JoinGroup{V: 3, Member: "x", Reads: "?"}, remove, all),
		scripted("offset-delete/other-protocol-type", committed,
			op.JoinGroup{V: 3, Member: "x", Type: "connect"}, remove, op.LeaveGroup{Members: "x"}, remove, all),
	}
}
