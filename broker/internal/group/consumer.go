package group

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/protocol"
)

// A consumerGroup is a group whose partitions the coordinator assigns (KIP-848).
// This file keeps its indexes in step; the protocol is in the other consumer_ files.
type consumerGroup struct {
	modernGroup
	members    map[string]*consumerMember
	byInstance map[string]*consumerMember
	holders    map[protocol.PartitionID]int // members that have, or have yet to give up, a partition

	votes          map[string]int // members by preferred assignor
	classicMembers int
	supporters     map[string]int // classic members by protocol name

	regexUsers map[string]int
	resolved   map[string][]string // the sorted topics of expressions in use
	resolution resolution
}

type consumerMember struct {
	modernMember
	profile consumerProfile
	holding holding
	// deadline bounds a revocation, or the next step of a classic member's rebalance.
	deadline coordinator.Timer
}

// A consumerProfile is what a member has said of itself.
type consumerProfile struct {
	subscriber
	instanceID       *string
	regex            string
	rebalanceTimeout time.Duration
	assignor         *string
	classic          *classicProfile // set if the member speaks the classic protocol
}

type classicProfile struct {
	sessionTimeout time.Duration
	protocols      []Protocol // never empty
}

func (p consumerProfile) equal(q consumerProfile) bool {
	sameClassic := p.classic == q.classic || p.classic != nil && q.classic != nil &&
		p.classic.sessionTimeout == q.classic.sessionTimeout && sameProtocols(p.classic.protocols, q.classic.protocols)
	return sameClassic && p.subscriber.equal(q.subscriber) && sameText(p.instanceID, q.instanceID) &&
		p.regex == q.regex && p.rebalanceTimeout == q.rebalanceTimeout && sameText(p.assignor, q.assignor)
}

func newConsumerGroup(s *shard, id string) *consumerGroup {
	return &consumerGroup{
		modernGroup: newModernGroup(s, id, recordTypes{consumerEpochType, consumerMemberType, consumerAssignmentType, consumerTargetType, consumerHoldingType}),
		members:     make(map[string]*consumerMember),
		byInstance:  make(map[string]*consumerMember),
		holders:     make(map[protocol.PartitionID]int),
		votes:       make(map[string]int),
		supporters:  make(map[string]int),
		regexUsers:  make(map[string]int),
		resolved:    make(map[string][]string),
	}
}

func newConsumerMember(id string) *consumerMember {
	return &consumerMember{modernMember: modernMember{id: id, previousEpoch: -1}}
}

func (s *shard) findConsumerGroup(id string) (*consumerGroup, error) {
	if g := s.consumerGroups[id]; g != nil {
		return g, nil
	}
	return nil, s.notFound(id, consumerType)
}

// loaded builds the indexes, and gives every member a full session in which to find its new coordinator.
func (g *consumerGroup) loaded(step *coordinator.Step) {
	for _, topics := range g.resolved {
		count(g.subscribed, +1, topics...)
	}
	for _, m := range g.sortedMembers() {
		g.index(m, +1)
		g.renewSession(step, m)
		g.watchRevocation(step, m)
	}
}

// sortedMembers puts static members first, by instance id, so that a restart
// does not change their ranges.
func (g *consumerGroup) sortedMembers() []*consumerMember {
	return slices.SortedFunc(maps.Values(g.members), func(a, b *consumerMember) int {
		switch x, y := a.profile.instanceID, b.profile.instanceID; {
		case x != nil && y != nil:
			return cmp.Compare(*x, *y)
		case x != nil:
			return -1
		case y != nil:
			return +1
		}
		return cmp.Compare(a.id, b.id)
	})
}

// index adds a member to the indexes, or with -1 takes it out.
func (g *consumerGroup) index(m *consumerMember, delta int) {
	p := &m.profile
	count(g.subscribed, delta, p.topics...)
	g.countHolding(m.holding, delta)
	if p.instanceID != nil && delta > 0 {
		g.byInstance[*p.instanceID] = m
	} else if p.instanceID != nil {
		delete(g.byInstance, *p.instanceID)
	}
	if p.assignor != nil {
		count(g.votes, delta, *p.assignor)
	}
	if p.regex != "" {
		count(g.regexUsers, delta, p.regex)
	}
	if p.classic != nil {
		g.classicMembers += delta
		for _, supported := range p.classic.protocols {
			count(g.supporters, delta, supported.Name)
		}
	}
}

func (g *consumerGroup) countHolding(h holding, delta int) {
	count(g.holders, delta, h.assigned.partitions...)
	count(g.holders, delta, h.revoking.partitions...)
}

func (g *consumerGroup) add(m *consumerMember) {
	g.members[m.id] = m
	g.index(m, +1)
}

// detach takes a member out, and leaves the epoch and its expression to the caller.
func (g *consumerGroup) detach(step *coordinator.Step, m *consumerMember) {
	m.stopTimers(step)
	g.index(m, -1)
	delete(g.members, m.id)
	g.note(g.memberTombstones(m.id)...)
}

func (m *consumerMember) stopTimers(step *coordinator.Step) {
	step.Cancel(&m.session)
	step.Cancel(&m.deadline)
}

// fence removes members, whose partitions are then free. If only classic members are left, so is the group.
// Those that leave may have said why.
func (g *consumerGroup) fence(step *coordinator.Step, reason string, said map[*consumerMember]string, members ...*consumerMember) {
	for _, m := range members {
		g.detach(step, m)
		g.explain(step, reason, m.id, m.profile.subscriber, said[m], len(g.members))
		g.dropUnusedRegex(m.profile.regex)
	}
	if g.downgrade(step, true) {
		return
	}
	if g.advance(step, reason); len(g.members) == 0 {
		g.markAssigned(0)
	}
	g.flush(step)
}

func (g *consumerGroup) expectWithin(step *coordinator.Step, timer *coordinator.Timer, m *consumerMember, timeout time.Duration, reason string) {
	step.Schedule(timer, timeout, func(step *coordinator.Step) {
		g.shard.config.Logger.Info("group member timed out", "group", g.id, "member", m.id, "reason", reason)
		g.fence(step, reason, nil, m)
	})
}

func (g *consumerGroup) renewSession(step *coordinator.Step, m *consumerMember) {
	timeout := g.shard.config.Settings(g.id).ConsumerSessionTimeout
	if m.profile.classic != nil {
		timeout = m.profile.classic.sessionTimeout
	}
	g.expectWithin(step, &m.session, m, timeout, sessionExpired)
}

// identify returns the member that a request comes from.
func (g *consumerGroup) identify(who Identity) (*consumerMember, error) {
	if who.InstanceID == nil {
		if m := g.members[who.MemberID]; m != nil {
			return m, nil
		}
		return nil, g.unknownMember(who.MemberID)
	}
	switch m := g.byInstance[*who.InstanceID]; {
	case m == nil:
		return nil, protocol.Errorf(kerr.UnknownMemberID, "group %s has no member with instance id %s", g.id, *who.InstanceID)
	case m.id != who.MemberID:
		return nil, protocol.Errorf(kerr.FencedInstanceID, "instance id %s has passed to member %s", *who.InstanceID, m.id)
	default:
		return m, nil
	}
}

// instance returns the static member with that id, if there is one.
func (g *consumerGroup) instance(id *string) *consumerMember {
	if id == nil {
		return nil
	}
	return g.byInstance[*id]
}

func (g *consumerGroup) checkRoomFor(who Identity) error {
	limit := g.shard.config.ConsumerMaxSize
	if len(g.members) >= limit && g.members[who.MemberID] == nil && g.instance(who.InstanceID) == nil {
		return groupFull(limit)
	}
	return nil
}

// assignorName is the one that most members ask for. A vote for one that the broker no longer has does not count.
func (g *consumerGroup) assignorName() string {
	names := g.shard.config.Assignors
	winner := names[0]
	for _, name := range names[1:] {
		if lead := g.votes[name] - g.votes[winner]; lead > 0 || lead == 0 && g.votes[name] > 0 && tieRank(name) < tieRank(winner) {
			winner = name
		}
	}
	return winner
}

func (g *consumerGroup) updateTargets(step *coordinator.Step) error {
	if g.assignmentEpoch >= g.epoch || !g.needsTargets(step.Now, g.shard.config.Settings(g.id).ConsumerAssignmentInterval) {
		return nil
	}
	c := g.newCensus(allPartitions)
	for _, m := range g.sortedMembers() {
		c.add(&m.modernMember, g.topicsOf(m))
	}
	if g.assignorName() == "range" {
		return g.setTargets(step, c, assignor.Range)
	}
	return g.setTargets(step, c, assignor.Uniform)
}

// topicsOf may name a topic twice.
func (g *consumerGroup) topicsOf(m *consumerMember) []string {
	switch named, matched := m.profile.topics, g.resolved[m.profile.regex]; {
	case len(matched) == 0:
		return named
	case len(named) == 0:
		return matched
	default:
		return slices.Concat(named, matched)
	}
}

func (g *consumerGroup) state() State {
	switch {
	case len(g.members) == 0:
		return Empty
	case g.assignmentEpoch < g.epoch:
		return Assigning
	}
	for _, m := range g.members {
		if !g.isReconciled(m) {
			return Reconciling
		}
	}
	return Stable
}
