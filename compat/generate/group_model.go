package generate

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

// A join or a sync may wait for other members, so a script has to know which will
// be answered and when. It follows each group just far enough for that. It never
// judges an answer: a wrong guess shows as a wait that does not end.
//
// Requests on different connections may overtake each other. After one that waits,
// the script goes on once DescribeGroups shows its effect. Where nothing shows, it
// leaves out the later operations whose outcome would depend on the order.

// NoGroup stands for the empty group id. Other groups are numbered 0 to 2.
const NoGroup = -1

type groupState struct {
	byNumber map[int]*groupModel
}

type groupModel struct {
	*State
	id           string
	generation   int32
	protocolType string
	protocol     string
	ids          map[string]string // what each named client takes its member id to be
	pending      map[string]bool   // ids handed out and not yet used
	members      []*groupMember    // the first leads
}

type groupMember struct {
	id, instance     string
	last             JoinGroup
	joining, syncing *session.Pending
	unseen           bool // its waiting request may not have arrived yet
}

// group gives the groups names of one Java hash code, and so one coordinator.
func (s *State) group(number int) *groupModel {
	if s.groups.byNumber == nil {
		s.groups.byNumber = map[int]*groupModel{}
	}
	if s.groups.byNumber[number] == nil {
		g := &groupModel{State: s, ids: map[string]string{}, pending: map[string]bool{}}
		if number != NoGroup {
			g.id = s.Group([]string{"Aa", "BB", "C#"}[number])
		}
		s.groups.byNumber[number] = g
	}
	return s.groups.byNumber[number]
}

func (g *groupModel) send(req kmsg.Request) *session.Pending {
	return g.SendTo(g.Coordinator(g.id), req)
}

func (g *groupModel) describe() kmsg.DescribeGroupsResponseGroup {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{g.id}
	return g.Ask(req).(*kmsg.DescribeGroupsResponse).Groups[0]
}

// memberID lets a client that never joined use its name as an id.
func (g *groupModel) memberID(name string) string { return cmp.Or(g.ids[name], name) }

func (g *groupModel) find(match func(*groupMember) bool) *groupMember {
	if i := slices.IndexFunc(g.members, match); i >= 0 {
		return g.members[i]
	}
	return nil
}

// identify returns the member that the coordinator will take a request to be from, or nil.
func (g *groupModel) identify(id, instance string) *groupMember {
	return g.find(func(m *groupMember) bool { return m.id == id && (instance == "" || instance == m.instance) })
}

func (g *groupModel) holder(instance string) *groupMember {
	return g.find(func(m *groupMember) bool { return instance != "" && m.instance == instance })
}

// settle records the answers that the last operation has released.
func (g *groupModel) settle() {
	if g.find(func(m *groupMember) bool { return m.syncing != nil }) != nil && g.describe().State != "CompletingRebalance" {
		for _, m := range g.members {
			if m.syncing != nil {
				m.syncing.Await()
				m.syncing, m.unseen = nil, false
			}
		}
	}
	if len(g.pending) == 0 && g.find(func(m *groupMember) bool { return m.joining == nil }) == nil {
		for _, m := range g.members {
			g.awaitJoin(m)
		}
	}
}

func (g *groupModel) awaitJoin(m *groupMember) {
	if m.joining == nil {
		return
	}
	if resp := m.joining.Await().(*kmsg.JoinGroupResponse); resp.ErrorCode == 0 {
		g.generation, g.protocol = resp.Generation, *resp.Protocol
	}
	m.joining, m.unseen = nil, false
}

// groupText gives "" its ordinary value, and lets "-" stand for nothing.
func groupText(text, ordinary string) string {
	if text == "-" {
		return ""
	}
	return cmp.Or(text, ordinary)
}

// groupNullable sends an empty text as null.
func groupNullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// groupInstance is the instance id that a request of that version carries.
func groupInstance(instance string, version, since int16) string {
	if version < since {
		return ""
	}
	return instance
}
