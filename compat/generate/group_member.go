package generate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// SyncGroup is one SyncGroup, with an assignment for every member but the third.
// If the answer waits, the operation that releases it records it.
type SyncGroup struct {
	V                int16
	Group            int
	Member, Instance string
	Ahead            int32  // of the group's generation
	Type, Protocol   string // the group's unless given; "-" for null
}

// Run implements Op.
func (op SyncGroup) Run(s *State) {
	g := s.group(op.Group)
	protocolType, protocol := groupText(op.Type, g.protocolType), groupText(op.Protocol, g.protocol)
	req := kmsg.NewPtrSyncGroupRequest()
	req.Version, req.Group, req.Generation = op.V, g.id, g.generation+op.Ahead
	req.MemberID, req.InstanceID = g.memberID(op.Member), groupNullable(op.Instance)
	req.ProtocolType, req.Protocol = groupNullable(protocolType), groupNullable(protocol)
	for i, m := range g.members {
		a := kmsg.NewSyncGroupRequestGroupAssignment()
		if a.MemberID, a.MemberAssignment = m.id, []byte("for "+m.last.Member); i != 2 {
			req.GroupAssignment = append(req.GroupAssignment, a)
		}
	}
	m := g.identify(req.MemberID, groupInstance(op.Instance, op.V, 3))
	valid := m != nil && op.Ahead == 0 && (op.V < 5 || protocolType == g.protocolType && protocol == g.protocol)
	switch {
	case !valid || m == g.members[0] || g.describe().State != "CompletingRebalance":
		g.send(req).Await()
		g.settle()
	case m.syncing != nil:
		g.Note("%s does not sync twice at once", op.Member)
	default:
		m.syncing, m.unseen = g.send(req), true
	}
}

// Heartbeat is one Heartbeat.
type Heartbeat struct {
	V                int16
	Group            int
	Member, Instance string
	Ahead            int32 // of the group's generation
}

// Run implements Op.
func (op Heartbeat) Run(s *State) {
	g := s.group(op.Group)
	req := kmsg.NewPtrHeartbeatRequest()
	req.Version, req.Group, req.Generation = op.V, g.id, g.generation+op.Ahead
	req.MemberID, req.InstanceID = g.memberID(op.Member), groupNullable(op.Instance)
	g.send(req).Await()
}

// LeaveGroup is one LeaveGroup for a list of "member/instance", where either part
// may be missing. Before v3 only the first member leaves.
type LeaveGroup struct {
	V       int16
	Group   int
	Members string
}

// Run implements Op.
func (op LeaveGroup) Run(s *State) {
	g, req := s.group(op.Group), kmsg.NewPtrLeaveGroupRequest()
	req.Version, req.Group = op.V, g.id
	var gone []*groupMember
	for word := range strings.FieldsSeq(op.Members) {
		name, instance, _ := strings.Cut(word, "/")
		id, instance := g.memberID(name), groupInstance(instance, op.V, 3)
		leaver := kmsg.NewLeaveGroupRequestMember()
		leaver.MemberID, leaver.InstanceID = id, groupNullable(instance)
		req.MemberID, req.Members = id, append(req.Members, leaver)
		if m := g.identify(id, instance); m != nil || id == "" {
			gone = append(gone, cmp.Or(m, g.holder(instance)))
		}
		if op.V < 3 {
			break
		}
	}
	stay := slices.DeleteFunc(slices.Clone(g.members), func(m *groupMember) bool { return slices.Contains(gone, m) })
	switch {
	case len(stay) > 1 && stay[0] != g.members[0]:
		g.Note("the leader does not leave, since Kafka would pick the next in hash order")
	case g.find(func(m *groupMember) bool { return m.unseen && slices.Contains(gone, m) }) != nil:
		g.Note("a member whose request may be under way does not leave")
	default:
		g.leave(req, stay)
	}
}

func (g *groupModel) leave(req *kmsg.LeaveGroupRequest, stay []*groupMember) {
	empties := len(g.members) > 0 && len(stay) == 0 && g.describe().State != "PreparingRebalance"
	g.send(req).Await()
	if empties { // a rebalance of no members has a timeout of 0, which Kafka's timer notices a moment later
		g.Until("the group to be empty", func() bool { return g.describe().State == "Empty" })
	}
	for _, leaver := range req.Members {
		delete(g.pending, leaver.MemberID)
	}
	for _, m := range g.members {
		if !slices.Contains(stay, m) {
			g.awaitJoin(m)
		}
	}
	g.members = stay
	g.settle()
}
