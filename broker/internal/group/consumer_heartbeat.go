package group

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

// The epochs with which a member leaves. A static one may say that it will be back.
const (
	leaveEpoch       = -1
	staticLeaveEpoch = -2
)

// A ConsumerHeartbeat is all that a member of a consumer group ever sends.
type ConsumerHeartbeat struct {
	Heartbeat
	InstanceID         *string
	RebalanceTimeoutMs int32 // -1 if it has not changed
	Regex              *string
	Assignor           *string
	Owned              []protocol.PartitionID // nil if it has not changed
	// ListsOwnedTopics is true even if none of them has a partition.
	ListsOwnedTopics bool
	// NamesItself says that the member must bring its own id (KIP-1082).
	NamesItself bool
	// MayDescribe limits the topics that an expression matches. It may be called after the reply.
	MayDescribe func(topic string) bool

	regexErr error
}

// ConsumerHeartbeat lets a member join, stay or leave, and tells it its partitions.
func (c *Coordinator) ConsumerHeartbeat(ctx context.Context, req ConsumerHeartbeat) (Membership, error) {
	if err := req.validate(c.config.Assignors); err != nil {
		return Membership{}, err
	}
	if req.Regex != nil { // not in the step, which other groups wait for
		_, req.regexErr = compileRegex(*req.Regex)
	}
	return do(ctx, c, req.Group, func(s *shard, step *coordinator.Step) (Membership, error) {
		return s.consumerHeartbeat(step, &req)
	})
}

func invalidRequest(message string) error { return protocol.Errorf(kerr.InvalidRequest, "%s", message) }

// isBlank follows Java's trim.
func isBlank(text *string) bool {
	return text != nil && strings.TrimFunc(*text, func(r rune) bool { return r <= ' ' }) == ""
}

func (req *Heartbeat) validate(needsMemberID bool, lowestEpoch int32) error {
	switch {
	case needsMemberID && isBlank(&req.MemberID):
		return invalidRequest("the member id is empty")
	case isBlank(&req.Group):
		return invalidRequest("the group id is empty")
	case isBlank(req.RackID):
		return invalidRequest("the rack id is empty")
	case req.Epoch < lowestEpoch:
		return invalidRequest("the member epoch is too low")
	}
	return nil
}

func (req *ConsumerHeartbeat) validate(assignors []string) error {
	if err := req.Heartbeat.validate(req.NamesItself || req.Epoch > 0 || req.Epoch == leaveEpoch, staticLeaveEpoch); err != nil {
		return err
	}
	switch joins := req.Epoch == 0; {
	case isBlank(req.InstanceID):
		return invalidRequest("the instance id is empty")
	case joins && req.RebalanceTimeoutMs == -1:
		return invalidRequest("a joining member must give its rebalance timeout")
	case joins && (req.Owned == nil || len(req.Owned) > 0 || req.ListsOwnedTopics):
		return invalidRequest("a joining member must give an empty list of partitions")
	case joins && req.Topics == nil && req.Regex == nil:
		return invalidRequest("a joining member must give its topics or an expression")
	case req.Epoch == staticLeaveEpoch && req.InstanceID == nil:
		return invalidRequest("only a static member can leave for a while")
	case req.Assignor != nil && !slices.Contains(assignors, *req.Assignor):
		return protocol.Errorf(kerr.UnsupportedAssignor, "there is no assignor %q; the broker has %s", *req.Assignor, strings.Join(assignors, ", "))
	}
	return nil
}

func (req *ConsumerHeartbeat) identity() Identity { return Identity{req.MemberID, req.InstanceID} }

// isFull says that the member is starting over, as after a lost reply.
func (req *ConsumerHeartbeat) isFull() bool {
	return req.Epoch == 0 || req.RebalanceTimeoutMs != -1 && (req.Topics != nil || req.Regex != nil) && req.Owned != nil
}

func (req *ConsumerHeartbeat) applyTo(p consumerProfile) consumerProfile {
	p.subscriber, p.classic = p.updated(&req.Heartbeat), nil
	if req.InstanceID != nil {
		p.instanceID = req.InstanceID
	}
	if req.RebalanceTimeoutMs != -1 {
		p.rebalanceTimeout = time.Duration(req.RebalanceTimeoutMs) * time.Millisecond
	}
	if req.Regex != nil {
		p.regex = *req.Regex
	}
	if req.Assignor != nil {
		p.assignor = req.Assignor
	}
	return p
}

func (s *shard) consumerHeartbeat(step *coordinator.Step, req *ConsumerHeartbeat) (Membership, error) {
	if req.Epoch < 0 {
		return Membership{MemberID: req.MemberID, Epoch: req.Epoch}, s.leaveConsumerGroup(step, req)
	}
	g, err := s.consumerGroupFor(req)
	if err != nil {
		return Membership{}, err
	}
	if req.MemberID == "" {
		req.MemberID = s.newUUID()
	}
	m, err := g.checkHeartbeat(req)
	if err != nil {
		return Membership{}, err
	}
	profile := req.applyTo(m.profile)
	if err := g.checkFits(step, m, req.MemberID, profile); err != nil {
		return Membership{}, err
	}
	if err := s.install(step, g); err != nil {
		return Membership{}, err
	}

	defer g.flush(step)
	known := m.holding.assigned.partitions
	m = g.seat(step, m, req.MemberID, req.Epoch == 0 && g.instance(req.InstanceID) != nil)
	subscriptionChanged := g.setProfile(step, m, profile, "")
	g.renewSession(step, m)
	if err := g.updateTargets(step); err != nil {
		return Membership{}, err
	}
	g.reconcile(step, m, req.Owned, subscriptionChanged)
	g.resolveRegexes(step, req.MayDescribe)

	result := Membership{MemberID: m.id, Epoch: m.epoch, HeartbeatInterval: s.config.Settings(g.id).ConsumerHeartbeatInterval}
	if assigned := m.holding.assigned.partitions; req.isFull() || !slices.Equal(assigned, known) {
		result.Assignment = append([]protocol.PartitionID{}, assigned...)
	}
	return result, nil
}

// consumerGroupFor may return a group that is not in the shard yet. Nothing has
// changed until install puts it there, so a refused join leaves no trace.
func (s *shard) consumerGroupFor(req *ConsumerHeartbeat) (*consumerGroup, error) {
	g, err := s.findConsumerGroup(req.Group)
	if err == nil || req.Epoch != 0 || s.shareGroups[req.Group] != nil {
		return g, err
	}
	if classic := s.groups[req.Group]; classic != nil && classic.state != Empty {
		return s.upgraded(classic)
	}
	return newConsumerGroup(s, req.Group), s.checkRoomFor(req.Group)
}

// checkHeartbeat returns the member that the request continues: the same, a new
// one that is not in the group, or a static member's previous incarnation.
func (g *consumerGroup) checkHeartbeat(req *ConsumerHeartbeat) (m *consumerMember, err error) {
	if err := g.checkRoomFor(req.identity()); err != nil {
		return nil, err
	}
	if req.Epoch == 0 {
		m = g.joiner(req.identity())
		if m == g.instance(req.InstanceID) && m.profile.classic == nil && m.epoch != staticLeaveEpoch {
			return nil, protocol.Errorf(kerr.UnreleasedInstanceID, "instance id %s still belongs to member %s", *req.InstanceID, m.id)
		}
		return m, req.regexErr
	}
	if m, err = g.identify(req.identity()); err != nil {
		return nil, err
	}
	// The previous epoch means that a reply was lost, unless the member still uses what it has given up.
	if req.Epoch != m.epoch && (req.Epoch > m.epoch || req.Epoch != m.previousEpoch || !m.holding.assigned.covers(req.Owned)) {
		return nil, fencedEpoch(req.Epoch, m.epoch)
	}
	return m, req.regexErr
}

func (g *consumerGroup) joiner(who Identity) *consumerMember {
	if m := g.instance(who.InstanceID); m != nil {
		return m
	} else if m = g.members[who.MemberID]; m != nil {
		return m
	}
	return newConsumerMember(who.MemberID)
}

// checkFits refuses a profile that the log would.
func (g *consumerGroup) checkFits(step *coordinator.Step, m *consumerMember, id string, profile consumerProfile) error {
	if g.members[id] == m && m.profile.equal(profile) {
		return nil
	}
	_, err := step.Build(g.memberRecord(id, profile))
	return err
}

// seat puts a new member in the group. One that replaces a static member takes
// over its partitions under the new id, which costs the others nothing (KIP-345).
func (g *consumerGroup) seat(step *coordinator.Step, m *consumerMember, id string, replaces bool) *consumerMember {
	if !replaces {
		if g.members[id] == nil {
			g.add(m)
		}
		return m
	}
	g.detach(step, m)
	namesake := g.members[id]
	if namesake != nil {
		g.detach(step, namesake)
	}
	heir := &consumerMember{modernMember: modernMember{id: id, target: m.target}, profile: m.profile, holding: m.holding}
	g.add(heir)
	g.note(g.memberRecord(id, heir.profile), g.targetRecord(&heir.modernMember), g.holdingRecord(heir))
	if namesake != nil {
		g.dropUnusedRegex(namesake.profile.regex)
		g.advance(step, "a member took another's id")
	}
	return heir
}

// setProfile raises the epoch if the change, or one in the metadata, bears on the
// targets. A new expression does so only once it is resolved.
func (g *consumerGroup) setProfile(step *coordinator.Step, m *consumerMember, profile consumerProfile, said string) (subscriptionChanged bool) {
	old, reason := m.profile, ""
	if old.equal(profile) {
		g.advance(step, "")
		return false
	}
	oldAssignor := g.assignorName()
	g.index(m, -1)
	m.profile = profile
	g.index(m, +1)
	g.note(g.memberRecord(m.id, profile))
	g.dropUnusedRegex(old.regex)
	if (old.classic == nil) != (profile.classic == nil) {
		step.Cancel(&m.deadline)
		g.watchRevocation(step, m)
	}

	_, isResolved := g.resolved[profile.regex]
	topicsChanged, regexChanged := !slices.Equal(old.topics, profile.topics), old.regex != profile.regex
	switch subscribes := topicsChanged || regexChanged && (isResolved || profile.regex == ""); {
	case subscribes && m.epoch == 0:
		reason = memberJoined
	case subscribes:
		reason = resubscribed
	case g.assignorName() != oldAssignor:
		reason = "its assignor changed"
	}
	if reason != "" {
		g.explain(step, reason, m.id, profile.subscriber, said, len(g.members))
	}
	g.advance(step, reason)
	return topicsChanged || regexChanged
}

func (s *shard) leaveConsumerGroup(step *coordinator.Step, req *ConsumerHeartbeat) error {
	g, err := s.findConsumerGroup(req.Group)
	if err != nil {
		return err
	}
	m, err := g.identify(req.identity())
	if err != nil {
		return err
	}
	if req.Epoch == leaveEpoch {
		g.fence(step, memberLeft, nil, m)
		return nil
	}
	// Its partitions wait for it until its session ends, and it may commit for them as soon as it is back.
	kept := m.holding.assigned.partitions
	g.hold(m, staticLeaveEpoch, m.previousEpoch, holding{state: m.holding.state, assigned: grants{kept, make([]int32, len(kept))}})
	step.Cancel(&m.deadline)
	g.flush(step)
	return nil
}
