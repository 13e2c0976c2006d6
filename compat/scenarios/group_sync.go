package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

func syncGroupScenarios() []Scenario {
	pair := steps{op.JoinGroup{V: 3, Member: "x"}, op.JoinGroup{V: 3, Member: "y"}, op.Rejoin{V: 3}}
	return []Scenario{
		// A follower's answer waits for the leader's assignment.
		scripted("sync-group/versions", pair, stepsAt(0, 5, func(v int16) steps {
			return steps{op.SyncGroup{V: v, Member: "y"}, op.SyncGroup{V: v, Member: "x"}, op.SyncGroup{V: v, Member: "stranger"}, op.Rejoin{V: 3}}
		})),
		scripted("sync-group/in-each-state", inEachState(op.SyncGroup{V: 5, Member: "x", Type: "consumer", Protocol: "range"})),
		scripted("sync-group/refusals", pair,
			op.SyncGroup{V: 5, Member: "x", Ahead: 1}, op.SyncGroup{V: 5, Member: "x", Ahead: -1},
			op.SyncGroup{V: 5, Member: "x", Type: "connect"}, op.SyncGroup{V: 5, Member: "x", Protocol: "sticky"},
			op.SyncGroup{V: 5, Member: "x", Type: "-"}, op.SyncGroup{V: 5, Member: "x", Protocol: "-"}),
		scripted("sync-group/member-left-out", stableWith("x", "y", "z"), op.SyncGroup{V: 5, Member: "y"}, op.SyncGroup{V: 5, Member: "z"}),
		scripted("sync-group/ended-by-a-rebalance", pair, op.SyncGroup{V: 5, Member: "y"}, op.JoinGroup{V: 3, Member: "z"}),
		scripted("heartbeat/versions", stableWith("x"), stepsAt(0, 4, func(v int16) steps {
			return steps{op.Heartbeat{V: v, Member: "x"}, op.Heartbeat{V: v, Member: "x", Ahead: 1}, op.Heartbeat{V: v, Member: "stranger"}}
		}), op.Heartbeat{V: 4}),
		// It reports a rebalance while joins are collected, and not while the sync is awaited.
		scripted("heartbeat/in-each-state", inEachState(op.Heartbeat{V: 4, Member: "x"})),
	}
}
