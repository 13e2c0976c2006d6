package group

import (
	"bytes"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// A SyncRequest asks for a member's assignment. The leader's brings everybody's.
type SyncRequest struct {
	Group string
	Identity
	Generation   int32
	ProtocolType *string           // checked if given
	Protocol     *string           // checked if given
	Assignments  map[string][]byte // by member id
}

// A SyncResult answers a SyncRequest. With an error, the rest is empty.
type SyncResult struct {
	Err          error
	ProtocolType *string
	Protocol     *string
	Assignment   []byte
}

// Sync waits until the leader's assignment is stored.
func (c *Coordinator) Sync(ctx context.Context, req SyncRequest) SyncResult {
	if err := requireGroupID(req.Group); err != nil {
		return SyncResult{Err: err}
	}
	result, err := coordinator.Defer(ctx, c.runtime, c.partition(req.Group),
		func(s *shard, step *coordinator.Step, reply coordinator.Reply[SyncResult]) { s.sync(step, req, reply) })
	if err != nil {
		return SyncResult{Err: err}
	}
	return result
}

func (s *shard) sync(step *coordinator.Step, req SyncRequest, reply coordinator.Reply[SyncResult]) {
	if g := s.consumerGroups[req.Group]; g != nil {
		reply(step, g.classicSync(step, &req))
		return
	}
	g := s.groups[req.Group]
	if g == nil {
		reply(step, SyncResult{Err: kerr.UnknownMemberID})
		return
	}
	m, err := g.checkSync(&req)
	if err != nil {
		reply(step, SyncResult{Err: err})
		return
	}
	delete(g.unsynced, m.MemberID)
	if len(g.unsynced) == 0 {
		step.Cancel(&g.syncDeadline)
	}
	if g.state == Stable {
		reply(step, g.syncResult(m))
		return
	}
	m.answerSync(step, SyncResult{Err: kerr.RebalanceInProgress}) // one that the client gave up on
	m.awaitingSync = reply
	if m == g.leader {
		g.assign(step, req.Assignments)
	}
}

func differ(a, b *string) bool { return a != nil && b != nil && *a != *b }

func (g *classicGroup) checkSync(req *SyncRequest) (*member, error) {
	m, err := g.identifyCurrent(req.Identity, req.Generation)
	switch {
	case err != nil:
		return nil, err
	case differ(req.ProtocolType, &g.protocolType), differ(req.Protocol, g.protocol):
		return nil, kerr.InconsistentGroupProtocol
	case g.state == PreparingRebalance:
		return nil, kerr.RebalanceInProgress
	}
	return m, nil
}

// assign stores the leader's assignment and hands it out. A member that the
// leader left out gets an empty one.
func (g *classicGroup) assign(step *coordinator.Step, assignments map[string][]byte) {
	for _, m := range g.members {
		m.assignment = bytes.Clone(assignments[m.MemberID])
	}
	g.enter(step, Stable)
	if err := step.Write(g.record()); err != nil {
		g.config.Logger.Warn("cannot store a group's assignment; raise message.max.bytes", "group", g.id, "error", err)
		g.abandonSync(step, err)
		g.explain(step, "its assignment was too large to store", nil, "")
		g.prepareRebalance(step)
		return
	}
	for _, m := range g.members {
		if m.answerSync(step, g.syncResult(m)) {
			g.renewSession(step, m)
		}
	}
}

func (g *classicGroup) syncResult(m *member) SyncResult {
	return SyncResult{ProtocolType: new(g.protocolType), Protocol: g.protocol, Assignment: m.assignment}
}

// abandonSync gives up on a generation that has no assignment yet.
func (g *classicGroup) abandonSync(step *coordinator.Step, err error) {
	for _, m := range g.members {
		m.assignment = nil
		if m.answerSync(step, SyncResult{Err: err}) {
			g.renewSession(step, m)
		}
	}
}

// expireUnsynced removes members that joined but never asked for their
// assignment. Their heartbeats alone could hold up the group for ever.
func (g *classicGroup) expireUnsynced(step *coordinator.Step) {
	g.removeIf(step, lateToSync, func(m *member) bool { return g.unsynced[m.MemberID] })
	g.prepareRebalance(step)
}
