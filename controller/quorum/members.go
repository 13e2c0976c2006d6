package quorum

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// NoLeader is the leader that a node knows when it knows none.
const NoLeader = -1

// Leader returns the node that this one believes to lead.
func (q *Quorum) Leader() int32 {
	_, id := q.raft.LeaderWithID()
	return nodeOf(id)
}

// LastContact is when this node last heard from a leader other than itself.
func (q *Quorum) LastContact() time.Time { return q.raft.LastContact() }

// Voters returns the voters' ids in order.
func (q *Quorum) Voters() []int32 { return slices.Sorted(maps.Keys(q.config.Voters)) }

// Serve has handle answer other nodes' calls, concurrently, from now on.
func (q *Quorum) Serve(handle func(context.Context, json.RawMessage) json.RawMessage) {
	q.handle.Store(&handle)
}

func (q *Quorum) answer(ctx context.Context, call message) message {
	if call.Probe != nil {
		return message{Probe: q.answerProbe()}
	}
	if handle := q.handle.Load(); handle != nil {
		return message{Body: (*handle)(ctx, call.Body)}
	}
	return message{}
}

// Call returns a voter's answer, which is empty while it starts. An error that is
// not ErrNotSent leaves the outcome unknown.
func (q *Quorum) Call(ctx context.Context, voter int32, body json.RawMessage, repeatable bool) (json.RawMessage, error) {
	answer, err := q.peers.call(ctx, voter, q.config.Voters[voter], message{Body: body}, repeatable)
	return answer.Body, err
}

func (q *Quorum) servers() []raft.Server { return q.raft.GetConfiguration().Configuration().Servers }

// replicatesTo reports whether this node still leads that server in that term.
func (q *Quorum) replicatesTo(id raft.ServerID, address raft.ServerAddress, term uint64) bool {
	<-q.started
	return q.raft != nil && q.raft.State() == raft.Leader && q.raft.CurrentTerm() == term &&
		slices.ContainsFunc(q.servers(), func(s raft.Server) bool { return s.ID == id && s.Address == address })
}

// Observe has the leader send the log to a node that is no voter, at that address.
func (q *Quorum) Observe(node int32, address string) error {
	want := raft.Server{Suffrage: raft.Nonvoter, ID: serverID(node), Address: raft.ServerAddress(string(serverID(node)) + "@" + address)}
	if _, isVoter := q.config.Voters[node]; isVoter || slices.Contains(q.servers(), want) {
		return nil
	}
	return q.raft.AddNonvoter(want.ID, want.Address, 0, 0).Error()
}

// Dismiss undoes Observe.
func (q *Quorum) Dismiss(node int32) error {
	if !slices.ContainsFunc(q.servers(), func(s raft.Server) bool { return s.ID == serverID(node) && s.Suffrage == raft.Nonvoter }) {
		return nil
	}
	return q.raft.RemoveServer(serverID(node), 0, 0).Error()
}

// A Status is the quorum as its leader sees it.
type Status struct {
	Term, CommitIndex uint64
	// A node that the leader has not heard from has the zero Progress.
	Voters, Observers map[int32]Progress
}

// Status is meaningful only on the leader.
func (q *Quorum) Status() Status {
	status := Status{q.raft.CurrentTerm(), q.raft.CommitIndex(), map[int32]Progress{}, map[int32]Progress{}}
	for _, server := range q.servers() {
		node, progress := nodeOf(server.ID), Progress{q.raft.LastIndex(), time.Now()}
		if node != q.config.NodeID {
			q.transport.mu.Lock()
			progress = q.transport.progress[node]
			q.transport.mu.Unlock()
		}
		if server.Suffrage == raft.Voter {
			status.Voters[node] = progress
		} else {
			status.Observers[node] = progress
		}
	}
	return status
}
