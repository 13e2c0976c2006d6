package group

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol/batch"
)

// minPendingRoom is how many member ids may be out and unused, however small a group must stay.
const minPendingRoom = 1000

// A JoinRequest asks for a place in a group's next generation.
type JoinRequest struct {
	Group            string
	Identity         // without a member id on first contact
	ClientID         string
	ClientHost       string
	SessionTimeout   time.Duration
	RebalanceTimeout time.Duration
	ProtocolType     string
	Protocols        []Protocol
	Reason           string // KIP-800

	RetriesWithMemberID bool // the client understands MEMBER_ID_REQUIRED (KIP-394)
	CanSkipAssignment   bool // the client understands SkipAssignment (KIP-814)
}

// A JoinResult answers a JoinRequest. With an error, only MemberID means anything.
type JoinResult struct {
	Err            error
	MemberID       string
	Generation     int32
	ProtocolType   string
	Protocol       string
	LeaderID       string
	SkipAssignment bool
	Members        []MemberInfo // for the leader only
}

// Join waits until the member has a generation, which may take a whole rebalance.
func (c *Coordinator) Join(ctx context.Context, req JoinRequest) JoinResult {
	if err := requireGroupID(req.Group); err != nil {
		return JoinResult{MemberID: req.MemberID, Err: err}
	}
	if req.SessionTimeout < c.config.MinSessionTimeout || req.SessionTimeout > c.config.MaxSessionTimeout {
		return JoinResult{MemberID: req.MemberID, Err: kerr.InvalidSessionTimeout}
	}
	var echoedID string // Kafka names the member only if the request reached a shard
	result, err := coordinator.Defer(ctx, c.runtime, c.partition(req.Group),
		func(s *shard, step *coordinator.Step, reply coordinator.Reply[JoinResult]) {
			echoedID = req.MemberID
			s.join(step, req, reply)
		})
	if err != nil {
		return JoinResult{MemberID: echoedID, Err: err}
	}
	return result
}

func (s *shard) join(step *coordinator.Step, req JoinRequest, reply coordinator.Reply[JoinResult]) {
	req.Protocols = ownProtocols(req.Protocols)
	if s.shareGroups[req.Group] != nil {
		reply(step, JoinResult{Err: kerr.InconsistentGroupProtocol})
		return
	}
	if g := s.consumerGroups[req.Group]; g != nil && len(g.members) > 0 {
		result, err := g.classicJoin(step, &req)
		result.Err = err
		reply(step, result)
		return
	}
	g, err := s.groupToJoin(step, &req)
	switch {
	case err != nil:
		reply(step, JoinResult{MemberID: req.MemberID, Err: err})
	case !g.hasRoomFor(req.MemberID):
		if m := g.byID[req.MemberID]; m != nil {
			g.remove(step, m)
		}
		g.removePending(step, req.MemberID)
		reply(step, JoinResult{Err: kerr.GroupMaxSizeReached})
	case !g.supports(req.ProtocolType, req.Protocols):
		reply(step, JoinResult{MemberID: req.MemberID, Err: kerr.InconsistentGroupProtocol})
	case req.MemberID == "":
		g.joinWithoutID(step, &req, s.newUUID(), reply)
	case g.pending[req.MemberID] == nil:
		g.rejoin(step, &req, reply)
	case req.InstanceID != nil: // only dynamic members are ever pending
		reply(step, JoinResult{Err: kerr.UnknownServerError})
	default:
		g.removePending(step, req.MemberID)
		g.admit(step, req.MemberID, &req, reply)
	}
}

// groupToJoin creates the group on a member's first contact, even if that
// member is then refused. It takes the place of an empty consumer group.
func (s *shard) groupToJoin(step *coordinator.Step, req *JoinRequest) (*classicGroup, error) {
	if g := s.groups[req.Group]; g != nil {
		return g, nil
	}
	if req.MemberID != "" {
		return nil, kerr.UnknownMemberID
	}
	if err := s.checkRoomFor(req.Group); err != nil {
		return nil, err
	}
	g := newClassicGroup(s.config, req.Group, step.Now.UnixMilli())
	var records []batch.Record
	if replaced := s.consumerGroups[g.id]; replaced != nil {
		records, g.history = replaced.tombstones(), replaced.history
	}
	if err := step.Write(append(records, g.record())...); err != nil {
		return nil, err
	}
	delete(s.consumerGroups, g.id)
	s.addGroup(step, g)
	return g, nil
}

// hasRoomFor counts, during a rebalance, only those who have rejoined, so that
// a group over the limit shrinks to it.
func (g *classicGroup) hasRoomFor(memberID string) bool {
	m := g.byID[memberID]
	if g.state == PreparingRebalance {
		return m != nil && m.awaitingJoin != nil || g.joining < g.config.MaxSize
	}
	return m != nil || len(g.members) < g.config.MaxSize
}

func (g *classicGroup) joinWithoutID(step *coordinator.Step, req *JoinRequest, uuid string, reply coordinator.Reply[JoinResult]) {
	if req.InstanceID != nil {
		id := newMemberID(*req.InstanceID, uuid)
		if m := g.byInstance[*req.InstanceID]; m != nil {
			g.replaceStatic(step, m, id, req, reply)
		} else {
			g.admit(step, id, req, reply)
		}
		return
	}
	id := newMemberID(req.ClientID, uuid)
	if !req.RetriesWithMemberID {
		g.admit(step, id, req, reply)
		return
	}
	if len(g.pending) >= max(g.config.MaxSize, minPendingRoom) {
		reply(step, JoinResult{Err: kerr.GroupMaxSizeReached})
		return
	}
	g.pending[id] = new(coordinator.Timer)
	step.Schedule(g.pending[id], req.SessionTimeout, func(step *coordinator.Step) {
		g.removePending(step, id)
		g.afterExpiry(step)
	})
	reply(step, JoinResult{MemberID: id, Err: kerr.MemberIDRequired})
}

// admit adds a new member.
func (g *classicGroup) admit(step *coordinator.Step, id string, req *JoinRequest, reply coordinator.Reply[JoinResult]) {
	if g.state == PreparingRebalance && g.initialRebalance {
		g.memberArrived = true
	}
	m := &member{Identity: Identity{id, req.InstanceID}, clientID: req.ClientID, clientHost: req.ClientHost, isNew: true}
	g.protocolType = req.ProtocolType
	g.add(m)
	g.awaitJoin(step, m, req, reply)
	g.expectWithin(step, m, newMemberJoinTimeout)
	g.explain(step, memberJoined, m, req.Reason)
	g.rebalance(step)
}

// rejoin handles a member that knows its id. If nothing has changed it has
// probably missed its reply, and gets it again. But the leader of a Stable
// group rejoins to have the work assigned anew, as when a topic has grown.
func (g *classicGroup) rejoin(step *coordinator.Step, req *JoinRequest, reply coordinator.Reply[JoinResult]) {
	m, err := g.identify(req.Identity)
	switch {
	case err != nil:
		reply(step, JoinResult{MemberID: req.MemberID, Err: err})
	case g.state == PreparingRebalance, g.state == Stable && m == g.leader, !sameProtocols(m.protocols, req.Protocols):
		if g.state != PreparingRebalance {
			g.explain(step, rejoinCause(m.protocols, req), m, req.Reason)
		}
		g.awaitJoin(step, m, req, reply)
		g.rebalance(step)
	default:
		reply(step, g.joinResult(m))
	}
}

// replaceStatic gives a restarted static member a new id, which fences its
// previous incarnation. A Stable group carries on without a rebalance, unless
// its protocol would change (KIP-345).
func (g *classicGroup) replaceStatic(step *coordinator.Step, m *member, id string, req *JoinRequest, reply coordinator.Reply[JoinResult]) {
	oldLeaderID := g.leader.MemberID
	g.answerJoin(step, m, JoinResult{MemberID: m.MemberID, Err: kerr.FencedInstanceID})
	m.answerSync(step, SyncResult{Err: kerr.FencedInstanceID})
	delete(g.byID, m.MemberID)
	m.MemberID, m.isNew = id, false
	g.byID[id] = m
	g.renewSession(step, m)
	g.awaitJoin(step, m, req, reply)

	if g.state != Stable || g.electProtocol() != *g.protocol || step.Write(g.record()) != nil {
		g.explain(step, "a static member restarted", m, req.Reason)
		g.rebalance(step)
		return
	}
	result := g.joinResult(m)
	if req.CanSkipAssignment {
		result.SkipAssignment = m == g.leader
	} else {
		// A leader would compute an assignment that a Stable group ignores, so
		// it is not told that it leads.
		result.LeaderID, result.Members = oldLeaderID, nil
	}
	g.answerJoin(step, m, result)
}

// joinResult describes the current generation to one of its members.
func (g *classicGroup) joinResult(m *member) JoinResult {
	result := JoinResult{
		MemberID:     m.MemberID,
		Generation:   g.generation,
		ProtocolType: g.protocolType,
		Protocol:     *g.protocol,
		LeaderID:     g.leader.MemberID,
	}
	if m == g.leader {
		result.Members = g.memberInfos(g.protocol)
	}
	return result
}
