package group

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// A State is a phase of a group, by the name that clients see.
type State string

// A rebalance collects every member's JoinGroup, then waits for the leader's
// SyncGroup. A consumer group is Assigning until it has targets for its epoch, and
// Reconciling until its members reach them. No group is ever Dead: that is how a
// missing one is described.
const (
	Empty               State = "Empty"
	PreparingRebalance  State = "PreparingRebalance"
	CompletingRebalance State = "CompletingRebalance"
	Assigning           State = "Assigning"
	Reconciling         State = "Reconciling"
	Stable              State = "Stable"
	Dead                State = "Dead"
)

// A classicGroup is a group whose members assign the work among themselves.
// This file keeps its indexes in step; the protocol is in the files named after
// the requests, and in rebalance.go.
type classicGroup struct {
	config  *Config
	id      string
	history history

	state        State
	stateSinceMs int64 // protocol.NoTimestamp if an old record does not say
	generation   int32
	protocolType string  // "" until a member has joined
	protocol     *string // chosen for this generation; nil if it has no members
	leader       *member // nil only without members

	// subscribed holds the topics of this generation's consumers. It is nil if
	// they are unknown.
	subscribed map[string]bool

	members    []*member // in order of arrival
	byID       map[string]*member
	byInstance map[string]*member
	supporters map[string]int // members by protocol name; some name has them all
	joining    int            // members whose JoinGroup waits

	pending  map[string]*coordinator.Timer // ids handed out but not yet used (KIP-394)
	unsynced map[string]bool               // ids that owe this generation a SyncGroup

	// owesRebalance marks a stored generation whose assignment may leave partitions out.
	owesRebalance bool

	initialRebalance bool // this rebalance began from Empty
	memberArrived    bool // since the initial delay was last extended
	joinDeadline     coordinator.Timer
	syncDeadline     coordinator.Timer
}

func newClassicGroup(config *Config, id string, nowMs int64) *classicGroup {
	return &classicGroup{
		config:       config,
		id:           id,
		state:        Empty,
		stateSinceMs: nowMs,
		byID:         make(map[string]*member),
		byInstance:   make(map[string]*member),
		supporters:   make(map[string]int),
		pending:      make(map[string]*coordinator.Timer),
		unsynced:     make(map[string]bool),
	}
}

func (g *classicGroup) enter(step *coordinator.Step, state State) {
	g.state, g.stateSinceMs = state, step.Now.UnixMilli()
}

// identify returns the member that a request comes from.
func (g *classicGroup) identify(who Identity) (*member, error) {
	m := g.byID[who.MemberID]
	if who.InstanceID != nil {
		m = g.byInstance[*who.InstanceID]
	}
	switch {
	case m == nil:
		return nil, kerr.UnknownMemberID
	case m.MemberID != who.MemberID:
		return nil, kerr.FencedInstanceID
	}
	return m, nil
}

// identifyCurrent also checks that the member knows the current generation.
func (g *classicGroup) identifyCurrent(who Identity, generation int32) (*member, error) {
	m, err := g.identify(who)
	if err == nil && generation != g.generation {
		return nil, kerr.IllegalGeneration
	}
	return m, err
}

func (g *classicGroup) add(m *member) {
	g.members = append(g.members, m)
	g.byID[m.MemberID] = m
	if m.InstanceID != nil {
		g.byInstance[*m.InstanceID] = m
	}
	g.countSupport(m, +1)
	if g.leader == nil {
		g.leader = m
	}
}

// remove takes a member out and answers whatever it was waiting for.
func (g *classicGroup) remove(step *coordinator.Step, m *member) {
	g.answerJoin(step, m, JoinResult{Err: kerr.UnknownMemberID})
	m.answerSync(step, SyncResult{Err: kerr.UnknownMemberID})
	step.Cancel(&m.session)
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
	delete(g.byID, m.MemberID)
	delete(g.unsynced, m.MemberID)
	if m.InstanceID != nil {
		delete(g.byInstance, *m.InstanceID)
	}
	g.countSupport(m, -1)
	switch {
	case len(g.members) == 0:
		g.leader = nil
	case g.leader == m:
		g.leader = g.members[0]
	}
}

func (g *classicGroup) removeIf(step *coordinator.Step, cause string, gone func(*member) bool) {
	for _, m := range slices.Clone(g.members) {
		if gone(m) {
			g.remove(step, m)
			g.explain(step, cause, m, "")
		}
	}
}

func (g *classicGroup) removePending(step *coordinator.Step, id string) (wasPending bool) {
	timer := g.pending[id]
	if timer == nil {
		return false
	}
	step.Cancel(timer)
	delete(g.pending, id)
	return true
}

func (g *classicGroup) countSupport(m *member, delta int) {
	for _, p := range m.protocols {
		count(g.supporters, delta, p.Name)
	}
}

// awaitJoin takes the member's new settings and holds its reply. A client that
// gave up on an earlier JoinGroup may have left one waiting; that is answered,
// so that its connection is not held for ever.
func (g *classicGroup) awaitJoin(step *coordinator.Step, m *member, req *JoinRequest, reply coordinator.Reply[JoinResult]) {
	g.answerJoin(step, m, JoinResult{MemberID: m.MemberID, Err: kerr.RebalanceInProgress})
	g.countSupport(m, -1)
	m.protocols, m.sessionTimeout, m.rebalanceTimeout = req.Protocols, req.SessionTimeout, req.RebalanceTimeout
	g.countSupport(m, +1)
	m.awaitingJoin = reply
	g.joining++
}

// answerJoin answers the member's waiting JoinGroup, if it has one.
func (g *classicGroup) answerJoin(step *coordinator.Step, m *member, result JoinResult) {
	if m.awaitingJoin != nil {
		m.awaitingJoin(step, result)
		m.awaitingJoin = nil
		g.joining--
	}
}

func (g *classicGroup) allJoined() bool { return g.joining == len(g.members) && len(g.pending) == 0 }

// rebalanceTimeout is that of the most patient member.
func (g *classicGroup) rebalanceTimeout() time.Duration {
	var longest time.Duration
	for _, m := range g.members {
		longest = max(longest, m.rebalanceTimeout)
	}
	return longest
}

// memberInfos lists the members, with their metadata for protocol.
func (g *classicGroup) memberInfos(protocol *string) []MemberInfo {
	infos := make([]MemberInfo, len(g.members))
	for i, m := range g.members {
		infos[i] = MemberInfo{m.Identity, m.clientID, m.clientHost, m.metadata(protocol), m.assignment}
	}
	return infos
}
