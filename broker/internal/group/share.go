package group

import (
	"context"
	"slices"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A shareGroup is a group whose members may read the same partition (KIP-932).
// Partition leaders decide who gets which record, so nothing needs revoking.
// It never expires, since its place in its topics goes with it.
type shareGroup struct {
	modernGroup
	members    map[string]*shareMember
	partitions sharePartitions

	// One call to the share coordinators is under way at a time, so that they see the group's changes in order.
	calling  bool
	altering bool                      // the call changes offsets, so nothing is assigned yet
	waiting  []func(*coordinator.Step) // administrators' requests
	// checkedEpoch is the last in which every subscribed partition had state.
	checkedEpoch int32
	// unassigned says that partitions may have got state since the targets were computed.
	unassigned bool
}

type shareMember struct {
	modernMember
	profile  subscriber
	assigned []protocol.PartitionID
}

func newShareGroup(s *shard, id string) *shareGroup {
	return &shareGroup{
		modernGroup: newModernGroup(s, id, recordTypes{shareEpochType, shareMemberType, shareAssignmentType, shareTargetType, shareHoldingType}),
		members:     make(map[string]*shareMember),
	}
}

func newShareMember(id string) *shareMember {
	return &shareMember{modernMember: modernMember{id: id, previousEpoch: -1}}
}

func (s *shard) findShareGroup(id string) (*shareGroup, error) {
	if g := s.shareGroups[id]; g != nil {
		return g, nil
	}
	return nil, s.notFound(id, shareType)
}

// shareGroupToUse may return a new group, which is not in the shard until addShareGroup.
func (s *shard) shareGroupToUse(id string) (*shareGroup, error) {
	if s.hasGroup(id) {
		return s.findShareGroup(id)
	}
	return newShareGroup(s, id), s.checkRoomFor(id)
}

func (s *shard) addShareGroup(step *coordinator.Step, g *shareGroup) {
	if s.shareGroups[g.id] == nil {
		s.shareGroups[g.id], g.epochUnwritten = g, true
		s.scheduleRetentionCheck(step)
	}
}

func (g *shareGroup) loaded(step *coordinator.Step) {
	for _, m := range inOrder(g.members) {
		count(g.subscribed, +1, m.profile.topics...)
		g.renewSession(step, m)
	}
	g.unassigned = true
}

func (g *shareGroup) state() State {
	if len(g.members) == 0 {
		return Empty
	}
	return Stable
}

// ShareHeartbeat lets a member join, stay or leave, and tells it its partitions.
func (c *Coordinator) ShareHeartbeat(ctx context.Context, req Heartbeat) (Membership, error) {
	if err := req.validate(true, leaveEpoch); err != nil {
		return Membership{}, err
	}
	if req.Epoch == 0 && len(req.Topics) == 0 {
		return Membership{}, invalidRequest("a joining member must give its topics")
	}
	return do(ctx, c, req.Group, func(s *shard, step *coordinator.Step) (Membership, error) { return s.shareHeartbeat(step, &req) })
}

func (s *shard) shareHeartbeat(step *coordinator.Step, req *Heartbeat) (Membership, error) {
	find := s.findShareGroup
	if req.Epoch == 0 {
		find = s.shareGroupToUse
	}
	g, err := find(req.Group)
	if err != nil {
		return Membership{}, err
	}
	m, err := g.checkHeartbeat(req)
	if err != nil {
		return Membership{}, err
	}
	if req.Epoch == leaveEpoch {
		g.remove(step, m, memberLeft)
		return Membership{MemberID: m.id, Epoch: leaveEpoch}, nil
	}
	defer g.flush(step)
	topicsChanged, err := g.setProfile(step, m, m.profile.updated(req))
	if err != nil {
		return Membership{}, err
	}
	g.renewSession(step, m)
	if err := g.initializeSubscribed(step); err != nil {
		return Membership{}, err
	}
	if err := g.updateTargets(step); err != nil {
		return Membership{}, err
	}
	known := m.assigned
	if topicsChanged || m.epoch != g.assignmentEpoch {
		g.reconcile(m)
	}
	result := Membership{MemberID: m.id, Epoch: m.epoch, HeartbeatInterval: s.config.Settings(g.id).ShareHeartbeatInterval}
	if req.Topics != nil || !slices.Equal(m.assigned, known) {
		result.Assignment = append([]protocol.PartitionID{}, m.assigned...)
	}
	return result, nil
}

// checkHeartbeat may return a new member, which is not in the group.
func (g *shareGroup) checkHeartbeat(req *Heartbeat) (*shareMember, error) {
	switch m, limit := g.members[req.MemberID], g.shard.config.ShareMaxSize; {
	case m == nil && req.Epoch != leaveEpoch && len(g.members) >= limit:
		return nil, groupFull(limit)
	case m == nil && req.Epoch == 0:
		return newShareMember(req.MemberID), nil
	case m == nil:
		return nil, g.unknownMember(req.MemberID)
	case req.Epoch > 0 && req.Epoch != m.epoch && req.Epoch != m.previousEpoch:
		return nil, fencedEpoch(req.Epoch, m.epoch)
	default:
		return m, nil
	}
}

// setProfile adds the member, and its group, if they are new. It raises the epoch if the targets are out of date.
func (g *shareGroup) setProfile(step *coordinator.Step, m *shareMember, profile subscriber) (topicsChanged bool, err error) {
	reason := ""
	if !m.profile.equal(profile) {
		record := g.memberRecord(m.id, profile)
		if _, err := step.Build(record); err != nil {
			return false, err
		}
		if topicsChanged = !slices.Equal(m.profile.topics, profile.topics); g.members[m.id] == nil {
			reason = memberJoined
		} else if topicsChanged {
			reason = resubscribed
		}
		g.shard.addShareGroup(step, g)
		count(g.subscribed, -1, m.profile.topics...)
		count(g.subscribed, +1, profile.topics...)
		g.members[m.id], m.profile = m, profile
		g.note(record)
	}
	if reason != "" {
		g.explain(step, reason, m.id, profile, "", len(g.members))
	}
	if reason == "" && g.assignmentEpoch == g.epoch && g.hasUnassignedPartitions() {
		reason = "partitions are ready to be shared"
	}
	g.advance(step, reason)
	return topicsChanged, nil
}

func (g *shareGroup) hasUnassignedPartitions() bool {
	if !g.unassigned {
		return false
	}
	assigned := make(map[protocol.PartitionID]bool)
	for _, m := range g.members {
		for _, p := range m.target {
			assigned[p] = true
		}
	}
	image := g.image()
	g.unassigned = slices.ContainsFunc(g.partitions.initialized, func(p protocol.PartitionID) bool {
		topic := image.TopicByID(p.Topic)
		return !assigned[p] && topic != nil && g.subscribed[topic.Name] > 0
	})
	return g.unassigned
}

// updateTargets assigns only partitions that have state.
func (g *shareGroup) updateTargets(step *coordinator.Step) error {
	if g.altering || g.assignmentEpoch >= g.epoch || !g.needsTargets(step.Now, g.shard.config.Settings(g.id).ShareAssignmentInterval) {
		return nil
	}
	c := g.newCensus(func(topic *metadata.Topic) []int32 {
		return slices.DeleteFunc(allPartitions(topic), func(index int32) bool {
			return !containsPartition(g.partitions.initialized, protocol.PartitionID{Topic: topic.ID, Index: index})
		})
	})
	for _, m := range inOrder(g.members) {
		c.add(&m.modernMember, m.profile.topics)
	}
	return g.setTargets(step, c, assignor.Simple)
}

func (g *shareGroup) reconcile(m *shareMember) {
	image := g.image()
	m.assigned = without(m.target, func(p protocol.PartitionID) bool {
		topic := image.TopicByID(p.Topic)
		return topic == nil || !containsName(m.profile.topics, topic.Name)
	})
	if m.epoch != g.assignmentEpoch {
		m.epoch, m.previousEpoch = g.assignmentEpoch, m.epoch
	}
	g.note(g.holdingRecord(m))
}

func (g *shareGroup) renewSession(step *coordinator.Step, m *shareMember) {
	step.Schedule(&m.session, g.shard.config.Settings(g.id).ShareSessionTimeout, func(step *coordinator.Step) {
		g.shard.config.Logger.Info("group member timed out", "group", g.id, "member", m.id)
		g.remove(step, m, sessionExpired)
	})
}

func (g *shareGroup) remove(step *coordinator.Step, m *shareMember, reason string) {
	step.Cancel(&m.session)
	count(g.subscribed, -1, m.profile.topics...)
	delete(g.members, m.id)
	g.explain(step, reason, m.id, m.profile, "", len(g.members))
	g.note(g.memberTombstones(m.id)...)
	if g.advance(step, reason); len(g.members) == 0 {
		g.markAssigned(0)
	}
	g.flush(step)
}
