package group

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// minJoinRetry keeps members with a rebalance timeout of 0 from making the
// shard spin while it waits for them.
const minJoinRetry = 100 * time.Millisecond

// rebalance reacts to a change of members: it begins a rebalance, or ends the
// join phase if nobody is missing. The first rebalance of a group always sits
// out its delay, since nobody knows who is missing (KIP-134).
func (g *classicGroup) rebalance(step *coordinator.Step) {
	switch {
	case g.state != PreparingRebalance:
		g.prepareRebalance(step)
	case !g.initialRebalance && g.allJoined():
		g.completeJoin(step)
	}
}

func (g *classicGroup) prepareRebalance(step *coordinator.Step) {
	if g.state == CompletingRebalance {
		g.abandonSync(step, kerr.RebalanceInProgress)
	}
	clear(g.unsynced)
	step.Cancel(&g.syncDeadline)
	g.initialRebalance, g.owesRebalance = g.state == Empty, false
	g.enter(step, PreparingRebalance)
	switch delay := g.config.InitialRebalanceDelay; {
	case g.initialRebalance:
		g.delayInitialRebalance(step, delay, g.rebalanceTimeout()-delay)
	case g.allJoined():
		g.completeJoin(step)
	default:
		step.Schedule(&g.joinDeadline, g.rebalanceTimeout(), g.completeJoin)
	}
}

// delayInitialRebalance waits for delay, and again for as long as members keep
// arriving and something is left of the rebalance timeout.
func (g *classicGroup) delayInitialRebalance(step *coordinator.Step, delay, left time.Duration) {
	step.Schedule(&g.joinDeadline, delay, func(step *coordinator.Step) {
		if !g.memberArrived || left <= 0 {
			g.completeJoin(step)
			return
		}
		g.memberArrived = false
		g.delayInitialRebalance(step, min(g.config.InitialRebalanceDelay, left), left-delay)
	})
}

// completeJoin ends the join phase with whoever has come. Static members keep
// their place until their sessions end, but one that is absent cannot lead.
func (g *classicGroup) completeJoin(step *coordinator.Step) {
	step.Cancel(&g.joinDeadline)
	g.removeIf(step, lateToRejoin, func(m *member) bool { return m.awaitingJoin == nil && m.InstanceID == nil })
	switch {
	case len(g.members) == 0:
		g.nextGeneration(step, Empty, nil)
		step.WriteEach(g.record())
	case g.joining == 0:
		step.Schedule(&g.joinDeadline, max(g.rebalanceTimeout(), minJoinRetry), g.completeJoin)
	default:
		if g.leader.awaitingJoin == nil {
			g.leader = g.members[slices.IndexFunc(g.members, func(m *member) bool { return m.awaitingJoin != nil })]
		}
		g.nextGeneration(step, CompletingRebalance, new(g.electProtocol()))
		for _, m := range g.members {
			g.answerJoin(step, m, g.joinResult(m))
			g.renewSession(step, m)
			m.isNew = false
			g.unsynced[m.MemberID] = true
		}
		step.Schedule(&g.syncDeadline, g.rebalanceTimeout(), g.expireUnsynced)
	}
}

func (g *classicGroup) nextGeneration(step *coordinator.Step, state State, protocol *string) {
	g.generation++
	g.protocol = protocol
	g.subscribed = g.readSubscriptions()
	g.enter(step, state)
	g.config.Logger.Info("group has a new generation", "group", g.id, "generation", g.generation, "members", len(g.members))
}
