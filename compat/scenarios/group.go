package scenarios

import (
	"slices"

	op "github.com/ottla/ottla/compat/generate"
)

func groupScenarios() []Scenario {
	return slices.Concat(findCoordinatorScenarios(), joinGroupScenarios(), staticMemberScenarios(), syncGroupScenarios(), leaveGroupScenarios(),
		offsetCommitScenarios(), offsetFetchScenarios(), offsetDeleteScenarios(), groupAdminScenarios(), groupTimeoutScenarios(), waitingScenarios())
}

// stableWith makes a Stable group of the members, of which the first leads.
func stableWith(members ...string) (all steps) {
	for _, name := range members {
		all = append(all, op.JoinGroup{V: 3, Member: name})
	}
	if len(members) > 1 {
		all = append(all, op.Rejoin{V: 3})
	}
	return append(all, op.SyncGroup{V: 3, Member: members[0]})
}

// inEachState runs probe with no group, and then in every state of one that x is in or has left.
func inEachState(probe ...op.Op) steps {
	return steps{
		remark("no group"), steps(probe),
		remark("CompletingRebalance"), op.JoinGroup{V: 3, Member: "x"}, steps(probe),
		remark("Stable"), op.SyncGroup{V: 3, Member: "x"}, steps(probe),
		remark("PreparingRebalance"), op.JoinGroup{V: 3, Member: "y"}, steps(probe),
		remark("Empty"), op.LeaveGroup{V: 3, Members: "y x"}, steps(probe),
	}
}
