package generate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// groupPatienceMs outlasts any script.
const groupPatienceMs = 300_000

// JoinGroup is one JoinGroup from the client named Member, with the id it was last
// given. If the answer waits, the operation that releases it records it.
type JoinGroup struct {
	V                int16
	Group            int
	Member, Instance string
	Restart          bool   // forget the id first
	Type             string // "consumer" unless given; "-" for none
	Protocols        string // "range" unless given; "-" for none
	Reads            string // the subscription: "a" unless given; "?" for unreadable bytes
	SessionMs        int32  // if given, one that is out of bounds
}

// Run implements Op.
func (op JoinGroup) Run(s *State) {
	g := s.group(op.Group)
	op.Instance = groupInstance(op.Instance, op.V, 5)
	op.Type, op.Protocols, op.Reads = groupText(op.Type, "consumer"), groupText(op.Protocols, "range"), cmp.Or(op.Reads, "a")
	if op.Restart {
		delete(g.ids, op.Member)
	}
	id, state := g.ids[op.Member], g.describe().State
	known, replaced := g.identify(id, op.Instance), g.holder(op.Instance)
	switch {
	case !g.admits(op, state):
		g.joinAtOnce(op, id)
	case id == "" && replaced != nil:
		g.replace(op, replaced)
	case id == "" && (op.Instance != "" || op.V < 4), g.pending[id] && op.Instance == "":
		g.add(op, id, state)
	case known != nil:
		g.rejoin(op, known, state)
	default:
		g.joinAtOnce(op, id)
	}
	g.settle()
}

// Rejoin has every member that is not waiting join as it last did, the leader
// first, and every client with an unused id join too. That ends a rebalance.
type Rejoin struct {
	V     int16
	Group int
}

// Run implements Op.
func (op Rejoin) Run(s *State) {
	g := s.group(op.Group)
	for _, name := range slices.Sorted(maps.Keys(g.ids)) {
		if g.pending[g.ids[name]] {
			JoinGroup{V: op.V, Group: op.Group, Member: name}.Run(s)
		}
	}
	for _, m := range slices.DeleteFunc(slices.Clone(g.members), func(m *groupMember) bool { return m.joining != nil }) {
		again := m.last
		again.V, again.Restart, g.ids[again.Member] = op.V, false, m.id
		again.Run(s)
	}
}

func (g *groupModel) admits(op JoinGroup, state string) bool {
	if op.Group == NoGroup || op.SessionMs != 0 || op.Type == "" {
		return false
	}
	common := func(name string) bool {
		return g.find(func(m *groupMember) bool { return !slices.Contains(strings.Fields(m.last.Protocols), name) }) == nil
	}
	return (state == "Empty" || state == "Dead" || op.Type == g.protocolType) && slices.ContainsFunc(strings.Fields(op.Protocols), common)
}

func (g *groupModel) joinAtOnce(op JoinGroup, id string) {
	switch resp := g.send(g.joinRequest(op, id)).Await().(*kmsg.JoinGroupResponse); resp.ErrorCode {
	case kerr.MemberIDRequired.Code:
		g.ids[op.Member], g.pending[resp.MemberID] = resp.MemberID, true
	case kerr.UnknownMemberID.Code, kerr.FencedInstanceID.Code:
		delete(g.ids, op.Member)
	}
	if id == "" && op.Group != NoGroup && op.SessionMs == 0 { // Kafka answers before it has stored a new group
		g.Until("a new group", func() bool { return g.describe().State != "Dead" })
	}
}

// add does not let a group's first rebalance wait for unused ids, nor does Kafka.
func (g *groupModel) add(op JoinGroup, id, state string) {
	m := &groupMember{instance: op.Instance, last: op, joining: g.send(g.joinRequest(op, id))}
	g.awaitArrival(m)
	delete(g.pending, id)
	g.members, g.protocolType = append(g.members, m), op.Type
	if state == "Empty" || state == "Dead" {
		g.awaitJoin(m)
	}
}

func (g *groupModel) replace(op JoinGroup, m *groupMember) {
	if m.unseen {
		g.Note("%s does not replace a member whose request may be under way", op.Member)
		return
	}
	joining := g.send(g.joinRequest(op, ""))
	g.awaitJoin(m)
	m.last, m.joining = op, joining
	if g.awaitArrival(m) == "Stable" {
		g.awaitJoin(m)
	}
}

// awaitArrival learns the member's new id, and returns the group's state. The
// note numbers the id before a list in hash order can.
func (g *groupModel) awaitArrival(m *groupMember) (state string) {
	g.Until("a member to join", func() bool {
		described := g.describe()
		i := slices.IndexFunc(described.Members, func(d kmsg.DescribeGroupsResponseGroupMember) bool { return g.identify(d.MemberID, "") == nil })
		if i >= 0 {
			m.id, state = described.Members[i].MemberID, described.State
		}
		return i >= 0
	})
	g.ids[m.last.Member] = m.id
	g.Note("%s joins as %s", m.last.Member, m.id)
	return state
}

func (g *groupModel) rejoin(op JoinGroup, m *groupMember, state string) {
	preparing := state == "PreparingRebalance"
	unchanged := op.Protocols == m.last.Protocols && op.Reads == m.last.Reads
	isLast := len(g.pending) == 0 && g.find(func(other *groupMember) bool { return other != m && other.joining == nil }) == nil
	switch {
	case m.joining != nil:
		g.Note("%s does not join twice at once", op.Member)
	case preparing && !isLast && op.Protocols != m.last.Protocols:
		g.Note("%s does not change its protocols unseen", op.Member)
	case !preparing && unchanged && (state != "Stable" || m != g.members[0]):
		g.joinAtOnce(op, m.id)
	default:
		m.last, m.joining, m.unseen = op, g.send(g.joinRequest(op, m.id)), preparing
		if !preparing && !isLast {
			g.Until("a rebalance", func() bool { return g.describe().State == "PreparingRebalance" })
		}
	}
}

func (g *groupModel) joinRequest(op JoinGroup, id string) *kmsg.JoinGroupRequest {
	req := kmsg.NewPtrJoinGroupRequest()
	req.Version, req.Group, req.MemberID, req.InstanceID, req.ProtocolType = op.V, g.id, id, groupNullable(op.Instance), op.Type
	req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = cmp.Or(op.SessionMs, groupPatienceMs), groupPatienceMs
	subscription := kmsg.NewConsumerMemberMetadata()
	for topic := range strings.FieldsSeq(op.Reads) {
		subscription.Topics = append(subscription.Topics, g.Topic(topic))
	}
	for name := range strings.FieldsSeq(op.Protocols) {
		p := kmsg.NewJoinGroupRequestProtocol()
		subscription.UserData = []byte(name)
		if p.Name, p.Metadata = name, subscription.AppendTo(nil); op.Reads == "?" {
			p.Metadata = []byte("?")
		}
		req.Protocols = append(req.Protocols, p)
	}
	return req
}
