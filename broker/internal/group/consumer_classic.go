package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

// While a group moves between the protocols, classic members take part in the
// consumer group. Their generation is their member epoch. None is ever the leader,
// and each is sent through a rebalance of its own whenever it has a move to make.

func (g *consumerGroup) classicJoin(step *coordinator.Step, req *JoinRequest) (JoinResult, error) {
	isNew := req.MemberID == ""
	who := req.Identity
	if isNew {
		who.MemberID = g.shard.newUUID()
	}
	if err := g.checkClassicJoin(req, who); err != nil {
		return JoinResult{}, err
	}
	if isNew && who.InstanceID == nil && req.RetriesWithMemberID {
		return JoinResult{MemberID: who.MemberID}, kerr.MemberIDRequired
	}
	m := g.joiner(who)
	if !isNew && who.InstanceID != nil {
		if _, err := g.identify(who); err != nil {
			return JoinResult{}, err
		}
	}
	sub, ok := readSubscription(req.Protocols[0].Metadata)
	if !ok {
		return JoinResult{}, kerr.InconsistentGroupProtocol
	}
	profile := classicProfileOf(req, sub, m.profile)
	if err := g.checkFits(step, m, who.MemberID, profile); err != nil {
		return JoinResult{}, err
	}

	isStatic := g.instance(who.InstanceID) != nil
	m = g.seat(step, m, who.MemberID, isStatic && isNew)
	subscriptionChanged := g.setProfile(step, m, profile, req.Reason)
	g.renewSession(step, m)
	owned := partitionIDs(g.image(), sub.owned)
	// The last member of the new protocol may just have been replaced.
	if !isStatic || !g.downgradeOnJoin(step, m, owned, subscriptionChanged) {
		defer g.flush(step)
		if err := g.updateTargets(step); err != nil {
			return JoinResult{}, err
		}
		g.reconcile(step, m, owned, subscriptionChanged)
		g.expectWithin(step, &m.deadline, m, req.RebalanceTimeout, lateToSync)
	}
	return JoinResult{MemberID: m.id, Generation: m.epoch, ProtocolType: consumerProtocolType, Protocol: req.Protocols[0].Name}, nil
}

// downgradeOnJoin spares the group a rebalance if the joiner's target is current.
func (g *consumerGroup) downgradeOnJoin(step *coordinator.Step, m *consumerMember, owned []protocol.PartitionID, subscriptionChanged bool) bool {
	if !g.mayDowngrade() {
		return false
	}
	if g.assignmentEpoch == g.epoch {
		g.reconcile(step, m, owned, subscriptionChanged)
	}
	return g.downgrade(step, g.state() != Stable)
}

func (g *consumerGroup) checkClassicJoin(req *JoinRequest, who Identity) error {
	if config := g.shard.config; !config.AllowsUpgrade && !config.AllowsDowngrade {
		return kerr.InconsistentGroupProtocol
	}
	if err := g.checkRoomFor(who); err != nil {
		return err
	}
	isCommon := func(p Protocol) bool { return g.supporters[p.Name] == g.classicMembers }
	if req.ProtocolType != consumerProtocolType || !slices.ContainsFunc(req.Protocols, isCommon) {
		return kerr.InconsistentGroupProtocol
	}
	return nil
}

func classicProfileOf(req *JoinRequest, sub subscription, p consumerProfile) consumerProfile {
	p.subscriber = p.updated(&Heartbeat{ClientID: req.ClientID, ClientHost: req.ClientHost, RackID: sub.rackID, Topics: sub.topics})
	p.regex, p.rebalanceTimeout, p.classic = "", req.RebalanceTimeout, &classicProfile{req.SessionTimeout, req.Protocols}
	if req.InstanceID != nil {
		p.instanceID = req.InstanceID
	}
	return p
}

func (g *consumerGroup) identifyClassic(who Identity, generation int32) (*consumerMember, error) {
	switch m, err := g.identify(who); {
	case err != nil:
		return nil, err
	case m.profile.classic == nil:
		return nil, kerr.UnknownMemberID
	case m.epoch != generation:
		return nil, kerr.IllegalGeneration
	default:
		return m, nil
	}
}

func (g *consumerGroup) classicSync(step *coordinator.Step, req *SyncRequest) SyncResult {
	m, err := g.identifyClassic(req.Identity, req.Generation)
	if err != nil {
		return SyncResult{Err: err}
	}
	chosen := m.profile.classic.protocols[0]
	if differ(req.ProtocolType, new(consumerProtocolType)) || differ(req.Protocol, &chosen.Name) {
		return SyncResult{Err: kerr.InconsistentGroupProtocol}
	}
	if m.epoch < g.assignmentEpoch && m.holding.state != unrevoked {
		return SyncResult{Err: g.askToRejoin(step, m)}
	}
	step.Cancel(&m.deadline)
	g.renewSession(step, m)
	assignment := writeAssignment(g.image(), m.holding.assigned.partitions, chosen.Metadata)
	return SyncResult{ProtocolType: req.ProtocolType, Protocol: req.Protocol, Assignment: assignment}
}

func (g *consumerGroup) classicHeartbeat(step *coordinator.Step, who Identity, generation int32) error {
	m, err := g.identifyClassic(who, generation)
	if err != nil {
		return err
	}
	g.renewSession(step, m)
	// Members of the new protocol compute targets as they come by. If none does, a classic member must.
	g.advance(step, "")
	defer g.flush(step)
	behind := m.epoch < g.assignmentEpoch || g.assignmentEpoch < g.epoch && g.classicMembers == len(g.members)
	if behind || m.holding.state == unrevoked || m.holding.state == unreleased && !g.waitsForOthers(m) {
		return g.askToRejoin(step, m)
	}
	return nil
}

func (g *consumerGroup) askToRejoin(step *coordinator.Step, m *consumerMember) error {
	if !m.deadline.IsSet() {
		g.expectWithin(step, &m.deadline, m, m.profile.rebalanceTimeout, lateToRejoin)
	}
	return kerr.RebalanceInProgress
}

// classicLeave removes members of either protocol, since administrators use it too.
func (g *consumerGroup) classicLeave(step *coordinator.Step, members []Identity, reasons []string) []error {
	errs := make([]error, len(members))
	var leaving []*consumerMember
	said := make(map[*consumerMember]string)
	for i, who := range members {
		m := g.instance(who.InstanceID)
		if m == nil || who.MemberID != "" {
			m, errs[i] = g.identify(who)
		}
		if _, seen := said[m]; m != nil && !seen {
			said[m], leaving = reasonAt(reasons, i), append(leaving, m)
		}
	}
	if len(leaving) > 0 {
		g.fence(step, memberLeft, said, leaving...)
	}
	return errs
}
