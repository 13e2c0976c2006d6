package group

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// newMemberJoinTimeout bounds a new member's first join. Its client may have
// timed out and joined again as somebody else, leaving this member behind.
const newMemberJoinTimeout = 5 * time.Minute

// Heartbeat renews a member's session, and tells it if it must rejoin.
func (c *Coordinator) Heartbeat(ctx context.Context, groupID string, who Identity, generation int32) error {
	if err := requireGroupID(groupID); err != nil {
		return err
	}
	err := coordinator.Do(ctx, c.runtime, c.partition(groupID), func(s *shard, step *coordinator.Step) error {
		return s.heartbeat(step, groupID, who, generation)
	})
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		return nil // sessions start afresh after the load, so the member may carry on
	}
	return err
}

func (s *shard) heartbeat(step *coordinator.Step, groupID string, who Identity, generation int32) error {
	if g := s.consumerGroups[groupID]; g != nil {
		return g.classicHeartbeat(step, who, generation)
	}
	g := s.groups[groupID]
	if g == nil {
		return kerr.UnknownMemberID
	}
	m, err := g.identifyCurrent(who, generation)
	if err != nil {
		return err
	}
	g.renewSession(step, m)
	if g.state == PreparingRebalance {
		return kerr.RebalanceInProgress
	}
	return nil
}

func (g *classicGroup) renewSession(step *coordinator.Step, m *member) {
	g.expectWithin(step, m, m.sessionTimeout)
}

// expectWithin removes the member unless it is heard from in time. One that
// waits for a reply cannot heartbeat; its session starts again with the reply.
func (g *classicGroup) expectWithin(step *coordinator.Step, m *member, timeout time.Duration) {
	step.Schedule(&m.session, timeout, func(step *coordinator.Step) {
		if !m.isNew && (m.awaitingJoin != nil || m.awaitingSync != nil) {
			return
		}
		g.config.Logger.Info("group member timed out", "group", g.id, "member", m.MemberID)
		g.remove(step, m)
		g.explain(step, sessionExpired, m, "")
		if g.state == PreparingRebalance {
			g.afterExpiry(step)
		} else {
			g.prepareRebalance(step)
		}
	})
}

// afterExpiry ends the join phase if it was waiting only for the member or
// pending id that has just expired.
func (g *classicGroup) afterExpiry(step *coordinator.Step) {
	if g.state == PreparingRebalance && g.allJoined() {
		g.completeJoin(step)
	}
}
