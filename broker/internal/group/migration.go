package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A group changes its type in one batch, so that no failover finds its members
// forgotten while they still own partitions. Its offsets stay as they are.

// upgraded returns a classic group's members as a consumer group, and changes nothing.
func (s *shard) upgraded(classic *classicGroup) (*consumerGroup, error) {
	switch {
	case !s.config.AllowsUpgrade:
		return nil, cannotUpgrade(classic.id, "group.consumer.migration.policy forbids it")
	case classic.protocolType != consumerProtocolType:
		return nil, cannotUpgrade(classic.id, "its members are not consumers")
	case len(classic.members) > s.config.ConsumerMaxSize:
		return nil, cannotUpgrade(classic.id, "it has more members than group.consumer.max.size")
	}
	g, image := newConsumerGroup(s, classic.id), s.config.Image()
	g.epoch, g.assignmentEpoch = classic.generation, classic.generation
	claims := make([][]protocol.PartitionID, len(classic.members))
	for i, old := range classic.members {
		metadata := old.metadata(classic.protocol)
		if metadata == nil { // it has joined since the protocol was chosen
			metadata = old.protocols[0].Metadata
		}
		sub, subscriptionOK := readSubscription(metadata)
		assigned, userData, assignmentOK := readAssignment(old.assignment)
		if !subscriptionOK || !assignmentOK {
			return nil, cannotUpgrade(classic.id, "a member's subscription or assignment is malformed")
		} else if len(userData) > 0 {
			return nil, cannotUpgrade(classic.id, "its assignor keeps data of its own; change to a built-in one first")
		}
		m := newConsumerMember(old.MemberID)
		m.profile = classicProfileOf(&JoinRequest{
			Identity: old.Identity, ClientID: old.clientID, ClientHost: old.clientHost,
			SessionTimeout: old.sessionTimeout, RebalanceTimeout: old.rebalanceTimeout, Protocols: old.protocols,
		}, sub, consumerProfile{})
		m.epoch, m.previousEpoch, m.target = g.epoch, g.epoch, partitionIDs(image, assigned)
		m.holding.assigned = grants{m.target, slices.Repeat([]int32{g.epoch}, len(m.target))}
		g.add(m)
		claims[i] = partitionIDs(image, sub.owned)
	}
	for i, old := range classic.members {
		g.awaitRevocation(g.members[old.MemberID], claims[i])
	}
	// The assignment of a rebalancing group is out of date. With no hash, it gets a new epoch at once.
	if classic.state == Stable {
		g.metadataHash = g.hashTopics(image)
	}
	return g, nil
}

// awaitRevocation covers a cooperative member in the midst of a rebalance. It may
// still use what it joined with, though no assignment has those partitions.
func (g *consumerGroup) awaitRevocation(m *consumerMember, joinedWith []protocol.PartitionID) {
	for _, p := range joinedWith {
		if g.holders[p] == 0 {
			g.holders[p]++
			m.holding.state = unrevoked
			m.holding.revoking.add(p, g.epoch)
		}
	}
}

// install puts a consumer group in the shard, in place of any classic group, unless it is there.
func (s *shard) install(step *coordinator.Step, g *consumerGroup) error {
	if s.consumerGroups[g.id] == g {
		return nil
	}
	classic, records := s.groups[g.id], g.records()
	if classic != nil {
		records = slices.Insert(records, 0, groupTombstone(g.id))
	}
	if classic == nil { // nothing to forget, so one batch and one sync serve the join too
		// Only flush knows the epoch that the join ends with, and it writes that first.
		g.epochUnwritten = true
		g.note(g.assignmentRecord())
	} else if err := step.Write(records...); err != nil {
		return err
	}
	if classic != nil {
		g.history = classic.history
		classic.dissolve(step)
		delete(s.groups, g.id)
	}
	s.consumerGroups[g.id] = g
	for _, m := range g.sortedMembers() {
		g.renewSession(step, m)
	}
	s.scheduleRetentionCheck(step)
	return nil
}

// dissolve sends waiting members to join again, and stops the group's timers.
func (g *classicGroup) dissolve(step *coordinator.Step) {
	for _, m := range g.members {
		g.answerJoin(step, m, JoinResult{MemberID: m.MemberID, Err: kerr.RebalanceInProgress})
		m.answerSync(step, SyncResult{Err: kerr.RebalanceInProgress})
		step.Cancel(&m.session)
	}
	for id := range g.pending {
		g.removePending(step, id)
	}
	step.Cancel(&g.joinDeadline)
	step.Cancel(&g.syncDeadline)
}

func (g *consumerGroup) mayDowngrade() bool {
	config, size := g.shard.config, len(g.members)
	return config.AllowsDowngrade && size > 0 && size == g.classicMembers && size <= config.MaxSize
}

// downgrade replaces a group of classic members with a classic group. It returns
// false, and has changed nothing, if that cannot be done.
func (g *consumerGroup) downgrade(step *coordinator.Step, rebalance bool) bool {
	if !g.mayDowngrade() {
		return false
	}
	s := g.shard
	classic := newClassicGroup(s.config, g.id, step.Now.UnixMilli())
	classic.state, classic.generation, classic.protocolType = Stable, g.epoch, consumerProtocolType
	members := g.sortedMembers()
	for _, m := range members {
		p := m.profile
		classic.add(&member{
			Identity: Identity{m.id, p.instanceID}, clientID: p.clientID, clientHost: p.clientHost,
			sessionTimeout: p.classic.sessionTimeout, rebalanceTimeout: p.rebalanceTimeout, protocols: p.classic.protocols,
		})
	}
	if !slices.ContainsFunc(classic.leader.protocols, classic.isCommon) {
		return false // a failover left some with only the protocol that was in use
	}
	classic.protocol = new(classic.electProtocol())
	classic.subscribed, classic.owesRebalance = classic.readSubscriptions(), rebalance
	for i, m := range members {
		// What it may be using, not its target: an upgrade would take this for what it owns.
		classic.members[i].assignment = writeAssignment(g.image(), m.holding.all(), classic.members[i].metadata(classic.protocol))
	}
	if step.Write(slices.Concat(g.unwritten, g.tombstones(), []batch.Record{classic.record()})...) != nil {
		return false
	}
	g.unwritten, g.epochUnwritten = nil, false
	for i, m := range members {
		m.stopTimers(step)
		classic.renewSession(step, classic.members[i])
	}
	delete(s.consumerGroups, g.id)
	s.addGroup(step, classic)
	if classic.history = g.history; rebalance {
		classic.explain(step, "it went back to the classic protocol", nil, "")
		classic.prepareRebalance(step)
	}
	return true
}

func cannotUpgrade(id, reason string) error {
	return protocol.Errorf(kerr.GroupIDNotFound, "classic group %s cannot become a consumer group: %s", id, reason)
}
