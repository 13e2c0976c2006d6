package group

import (
	"slices"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/protocol"
)

// A member reaches its target in three moves, so that no partition ever has two
// owners. It is told to give up what it must, and keeps its epoch until it says
// that it has. It then takes the target's epoch, with those new partitions that
// nobody holds. The rest follow as their holders give them up.

// A memberState is stored by these numbers.
type memberState int8

const (
	stable     memberState = 0
	unrevoked  memberState = 1 // it has partitions to give up
	unreleased memberState = 2 // it waits for others to give some up
)

// A holding is what a member may be using. Its lists are replaced, never changed.
type holding struct {
	state              memberState
	assigned, revoking grants
}

func (h holding) all() []protocol.PartitionID {
	return with(h.assigned.partitions, h.revoking.partitions)
}

// grants are sorted partitions, each with the epoch in which the member got it (KIP-1251).
type grants struct {
	partitions []protocol.PartitionID
	epochs     []int32
}

func (g *grants) add(p protocol.PartitionID, epoch int32) {
	g.partitions, g.epochs = append(g.partitions, p), append(g.epochs, epoch)
}

func (g grants) epochOf(p protocol.PartitionID) (epoch int32, found bool) {
	if i, found := slices.BinarySearchFunc(g.partitions, p, assignor.Compare); found {
		return g.epochs[i], true
	}
	return 0, false
}

func (g grants) has(p protocol.PartitionID) bool { return containsPartition(g.partitions, p) }

// covers is false, and overlaps true, if the member has not said what it owns.
func (g grants) covers(owned []protocol.PartitionID) bool {
	return owned != nil && !slices.ContainsFunc(owned, func(p protocol.PartitionID) bool { return !g.has(p) })
}

func (g grants) overlaps(owned []protocol.PartitionID) bool {
	return owned == nil || slices.ContainsFunc(owned, g.has)
}

func (g grants) equal(other grants) bool {
	return slices.Equal(g.partitions, other.partitions) && slices.Equal(g.epochs, other.epochs)
}

func (g grants) split(keep func(protocol.PartitionID) bool) (kept, rest grants) {
	for i, p := range g.partitions {
		if keep(p) {
			kept.add(p, g.epochs[i])
		} else {
			rest.add(p, g.epochs[i])
		}
	}
	return kept, rest
}

// union takes grants that have no partition in common.
func (g grants) union(other grants) (both grants) {
	for _, p := range with(g.partitions, other.partitions) {
		epoch, found := g.epochOf(p)
		if !found {
			epoch, _ = other.epochOf(p)
		}
		both.add(p, epoch)
	}
	return both
}

func (g *consumerGroup) isReconciled(m *consumerMember) bool {
	return m.holding.state == stable && m.epoch == g.assignmentEpoch
}

// subscribes returns a test for the partitions that a member wants.
func (g *consumerGroup) subscribes(m *consumerMember) func(protocol.PartitionID) bool {
	image := g.image()
	return func(p protocol.PartitionID) bool {
		topic := image.TopicByID(p.Topic)
		return topic != nil && (containsName(m.profile.topics, topic.Name) || containsName(g.resolved[m.profile.regex], topic.Name))
	}
}

// reconcile takes a member as far as it can go now. Owned is nil if it has not said what it owns.
func (g *consumerGroup) reconcile(step *coordinator.Step, m *consumerMember, owned []protocol.PartitionID, subscriptionChanged bool) {
	epoch, next := m.epoch, m.holding
	switch waits := g.isReconciled(m) || next.state == unrevoked && next.revoking.overlaps(owned); {
	case !waits:
		epoch, next = g.towardTarget(m, owned)
	case !subscriptionChanged:
		return
	default:
		var dropped grants
		if next.assigned, dropped = next.assigned.split(g.subscribes(m)); len(dropped.partitions) == 0 {
			return
		}
		if revoking := next.revoking.union(dropped); revoking.overlaps(owned) {
			next.state, next.revoking = unrevoked, revoking
		}
	}
	if g.hold(m, epoch, m.epoch, next) {
		g.watchRevocation(step, m)
	}
}

func (g *consumerGroup) towardTarget(m *consumerMember, owned []protocol.PartitionID) (epoch int32, next holding) {
	subscribes := g.subscribes(m)
	target := without(m.target, func(p protocol.PartitionID) bool { return !subscribes(p) })
	kept, excess := m.holding.assigned.split(func(p protocol.PartitionID) bool { return containsPartition(target, p) })
	if len(excess.partitions) > 0 && excess.overlaps(owned) {
		return m.epoch, holding{unrevoked, kept, excess}
	}
	for _, p := range target {
		if since, found := kept.epochOf(p); found {
			next.assigned.add(p, since)
		} else if g.holders[p] == 0 || m.holding.revoking.has(p) {
			next.assigned.add(p, g.assignmentEpoch)
		} else {
			next.state = unreleased
		}
	}
	return g.assignmentEpoch, next
}

func (g *consumerGroup) hold(m *consumerMember, epoch, previousEpoch int32, next holding) (changed bool) {
	old := m.holding
	if epoch == m.epoch && previousEpoch == m.previousEpoch && next.state == old.state && next.assigned.equal(old.assigned) && next.revoking.equal(old.revoking) {
		return false
	}
	g.countHolding(old, -1)
	m.epoch, m.previousEpoch, m.holding = epoch, previousEpoch, next
	g.countHolding(next, +1)
	g.note(g.holdingRecord(m))
	return true
}

// watchRevocation leaves out classic members, whose deadline runs from when they are told to rejoin.
func (g *consumerGroup) watchRevocation(step *coordinator.Step, m *consumerMember) {
	switch {
	case m.profile.classic != nil:
	case m.holding.state == unrevoked && m.epoch != staticLeaveEpoch:
		g.expectWithin(step, &m.deadline, m, m.profile.rebalanceTimeout, lateToRevoke)
	default:
		step.Cancel(&m.deadline)
	}
}

// waitsForOthers reports whether some of a member's target is still another's.
func (g *consumerGroup) waitsForOthers(m *consumerMember) bool {
	return slices.ContainsFunc(m.target, func(p protocol.PartitionID) bool { return g.holders[p] > 0 && !m.holding.assigned.has(p) })
}
