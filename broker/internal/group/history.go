package group

import (
	"context"
	"slices"
	"time"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// A Rebalance says why a group got a new generation or epoch.
type Rebalance struct {
	Time  time.Time
	Epoch int32  // the generation or epoch that it leads to
	Cause string // in plain words, such as "a member's session expired"

	// The member that caused it, if one did. These are the client's own words, cut to a bound.
	MemberID, ClientID, ClientHost string
	Reason                         string // as sent in JoinGroup or LeaveGroup (KIP-800)
}

// Rebalances returns the latest rebalances of a group of any type, the newest
// first. They are kept in memory, so they begin when this broker became its coordinator.
func (c *Coordinator) Rebalances(ctx context.Context, groupID string) ([]Rebalance, error) {
	return do(ctx, c, groupID, func(s *shard, _ *coordinator.Step) ([]Rebalance, error) {
		if !s.hasGroup(groupID) {
			return nil, s.notFound(groupID, classicType)
		}
		rebalances := slices.Clone(s.history[groupID])
		slices.Reverse(rebalances)
		return rebalances, nil
	})
}
