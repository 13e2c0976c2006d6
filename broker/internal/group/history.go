package group

import (
	"context"
	"slices"
	"time"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/diagnose"
)

// maxHistory is for each group.
const maxHistory = 32

// The causes that are a member's own doing.
const (
	memberJoined   = "a member joined"
	memberLeft     = "a member left"
	sessionExpired = "a member's session expired"
	lateToRejoin   = "a member did not rejoin in time"
	lateToSync     = "a member did not ask for its assignment in time"
	lateToRevoke   = "a member did not give up its partitions in time"
	resubscribed   = "a member changed its subscription"
	rejoined       = "a member asked for a new assignment"
)

func moveOf(cause string) diagnose.Move {
	switch cause {
	case memberJoined:
		return diagnose.Joined
	case memberLeft:
		return diagnose.Left
	case sessionExpired:
		return diagnose.Expired
	case lateToRejoin, lateToSync, lateToRevoke:
		return diagnose.Overran
	case resubscribed, rejoined:
		return diagnose.Rejoined
	}
	return 0
}

// A Rebalance is one cause of a new generation or epoch, which may have several.
type Rebalance struct {
	Time  time.Time
	Epoch int32  // the generation or epoch that it leads to
	Cause string // in plain words, such as "a member's session expired"

	// The member that caused it, if one did. These are the client's own words, cut to a bound.
	MemberID, ClientID, ClientHost string
	Reason                         string // as sent in JoinGroup or LeaveGroup (KIP-800)
}

// A history passes from group to group as one changes its type.
type history struct {
	rebalances []Rebalance // the oldest first
	churn      diagnose.Churn
}

func (h *history) add(config *Config, groupID string, r Rebalance, members int) {
	if len(r.MemberID) > len(diagnose.Clip(r.MemberID)) { // its end is what tells it from others
		const suffix = 37
		r.MemberID = diagnose.Clip(r.MemberID) + r.MemberID[len(r.MemberID)-suffix:]
	}
	r.ClientID, r.Reason = diagnose.Clip(r.ClientID), diagnose.Clip(r.Reason)
	if len(h.rebalances) == maxHistory {
		h.rebalances = slices.Delete(h.rebalances, 0, 1)
	}
	h.rebalances = append(h.rebalances, r)
	config.Diagnoses.Changed(groupID, &h.churn, diagnose.Change{
		Time: r.Time, Move: moveOf(r.Cause), MemberID: r.MemberID, ClientID: r.ClientID, Cause: r.Cause, Reason: r.Reason, Members: members,
	})
}

func (h *history) explains(epoch int32) bool {
	return len(h.rebalances) > 0 && h.rebalances[len(h.rebalances)-1].Epoch == epoch
}

// explain notes a cause of the next generation, once the member, if any, has been added or removed.
func (g *classicGroup) explain(step *coordinator.Step, cause string, m *member, said string) {
	r := Rebalance{Time: step.Now, Epoch: g.generation + 1, Cause: cause, Reason: said}
	if m != nil {
		r.MemberID, r.ClientID, r.ClientHost = m.MemberID, m.clientID, m.clientHost
	}
	g.history.add(g.config, g.id, r, len(g.members))
}

// explain notes which member causes the next epoch.
func (g *modernGroup) explain(step *coordinator.Step, cause, memberID string, who subscriber, said string, members int) {
	g.history.add(g.shard.config, g.id, Rebalance{step.Now, g.epoch + 1, cause, memberID, who.clientID, who.clientHost, said}, members)
}

// rejoinCause looks at a consumer's topics, since the rest of its metadata changes with every assignment.
func rejoinCause(old []Protocol, req *JoinRequest) string {
	if req.ProtocolType != consumerProtocolType || len(old) == 0 || len(req.Protocols) == 0 {
		return rejoined
	}
	before, _ := readSubscription(old[0].Metadata)
	after, _ := readSubscription(req.Protocols[0].Metadata)
	if slices.Equal(slices.Sorted(slices.Values(before.topics)), slices.Sorted(slices.Values(after.topics))) {
		return rejoined
	}
	return resubscribed
}

func reasonAt(reasons []string, i int) string {
	if i < len(reasons) {
		return reasons[i]
	}
	return ""
}

// Rebalances returns the latest rebalances of a group of any type, the newest
// first. They are kept in memory, so they begin when this broker became its coordinator.
func (c *Coordinator) Rebalances(ctx context.Context, groupID string) ([]Rebalance, error) {
	return do(ctx, c, groupID, func(s *shard, _ *coordinator.Step) (rebalances []Rebalance, err error) {
		switch {
		case s.groups[groupID] != nil:
			rebalances = s.groups[groupID].history.rebalances
		case s.consumerGroups[groupID] != nil:
			rebalances = s.consumerGroups[groupID].history.rebalances
		case s.shareGroups[groupID] != nil:
			rebalances = s.shareGroups[groupID].history.rebalances
		default:
			return nil, s.notFound(groupID, classicType)
		}
		rebalances = slices.Clone(rebalances)
		slices.Reverse(rebalances)
		return rebalances, nil
	})
}
