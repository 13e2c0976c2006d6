package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// Leave removes members from a group, and returns an error or nil for each.
// Their reasons (KIP-800), if they give any, are in the same order.
func (c *Coordinator) Leave(ctx context.Context, groupID string, members []Identity, reasons ...string) ([]error, error) {
	if err := requireGroupID(groupID); err != nil {
		return nil, err
	}
	return do(ctx, c, groupID, func(s *shard, step *coordinator.Step) ([]error, error) {
		return s.leave(step, groupID, members, reasons...), nil
	})
}

func (s *shard) leave(step *coordinator.Step, groupID string, members []Identity, reasons ...string) []error {
	if g := s.consumerGroups[groupID]; g != nil {
		return g.classicLeave(step, members, reasons)
	}
	g := s.groups[groupID]
	errs := make([]error, len(members))
	someoneLeft := false
	for i, who := range members {
		errs[i] = kerr.UnknownMemberID
		if g != nil {
			errs[i] = g.leave(step, who, reasonAt(reasons, i))
		}
		someoneLeft = someoneLeft || errs[i] == nil
	}
	if someoneLeft && g.state != Empty {
		g.rebalance(step)
	}
	return errs
}

func (g *classicGroup) leave(step *coordinator.Step, who Identity, reason string) error {
	if g.removePending(step, who.MemberID) {
		if g.state == Stable || g.state == CompletingRebalance {
			g.explain(step, "a member left before it had joined", nil, reason)
		}
		return nil
	}
	if who.MemberID == "" && who.InstanceID != nil { // an administrator knows only the instance id
		if m := g.byInstance[*who.InstanceID]; m != nil {
			who.MemberID = m.MemberID
		}
	}
	m, err := g.identify(who)
	if err == nil {
		g.remove(step, m)
		g.explain(step, memberLeft, m, reason)
	}
	return err
}
