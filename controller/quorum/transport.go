package quorum

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// A voter's Raft address is its id, which the settings turn into a host and
// port, so that the log outlives a change of host. Any other node's is ID@HOST:PORT.

func serverID(node int32) raft.ServerID { return raft.ServerID(strconv.Itoa(int(node))) }

func nodeOf(id raft.ServerID) int32 {
	node, err := strconv.ParseInt(string(id), 10, 32)
	if err != nil {
		return NoLeader
	}
	return int32(node)
}

// streamLayer gives Raft the connections that carry it.
type streamLayer struct {
	*peers
	self   raft.ServerID
	voters map[int32]string
}

func (s streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-s.streams:
		return conn, nil
	case <-s.life.Done():
		return nil, net.ErrClosed
	}
}

func (s streamLayer) Close() error    { s.end(); return nil }
func (s streamLayer) Addr() net.Addr  { return s }
func (s streamLayer) Network() string { return "raft" }
func (s streamLayer) String() string  { return string(s.self) }

func (s streamLayer) Dial(to raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	id, address, given := strings.Cut(string(to), "@")
	node := nodeOf(raft.ServerID(id))
	if !given {
		address = s.voters[node]
	}
	return s.dial(s.life, node, address, carriesRaft)
}

var errCatchingUp = errors.New("this node has lost its log, and takes no part in elections until it has caught up")

// transport embeds the struct, not the interface, or Raft would lose pre-vote.
type transport struct {
	*raft.NetworkTransport
	quorum   *Quorum
	requests chan raft.RPC

	mu       sync.Mutex
	progress map[int32]Progress
}

// Progress is what the leader last heard of another node's log.
type Progress struct {
	LastIndex uint64
	At        time.Time
}

func newTransport(q *Quorum) *transport {
	t := &transport{quorum: q, requests: make(chan raft.RPC), progress: map[int32]Progress{}}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: streamLayer{q.peers, serverID(q.config.NodeID), q.config.Voters},
		Logger: RaftLogger(q.config.Logger), MaxPool: maxPooled, MaxRPCsInFlight: 1, Timeout: peerTimeout,
	})
	q.peers.workers.Go(t.screenRequests)
	return t
}

const maxPooled = 2

// SetHeartbeatHandler leaves heartbeats to Raft's main loop. Its fast path
// changes the term under that loop (hashicorp/raft issue 695).
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

func (t *transport) Consumer() <-chan raft.RPC { return t.requests }

// screenRequests withholds the vote of a node that has forgotten what it
// acknowledged. It could elect a candidate that lacks committed entries.
// It also refuses the entries of a leader that was elected so.
func (t *transport) screenRequests() {
	life := t.quorum.peers.life
	for {
		select {
		case rpc := <-t.NetworkTransport.Consumer():
			switch req := rpc.Command.(type) {
			case *raft.AppendEntriesRequest:
				if err := t.quorum.checkHistory(req); err != nil {
					rpc.Respond(&raft.AppendEntriesResponse{}, err)
					continue
				}
			case *raft.RequestVoteRequest, *raft.RequestPreVoteRequest:
				if t.quorum.catchingUp.Load() {
					rpc.Respond(&raft.RequestVoteResponse{}, errCatchingUp)
					continue
				}
			}
			select {
			case t.requests <- rpc:
			case <-life.Done():
			}
		case <-life.Done():
			return
		}
	}
}

func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.canvass(func() error { return t.NetworkTransport.RequestVote(id, to, req, resp) })
}

func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return t.canvass(func() error { return t.NetworkTransport.RequestPreVote(id, to, req, resp) })
}

// canvass gets past pooled connections to a node's earlier life, each of which
// would otherwise cost a round of the election.
func (t *transport) canvass(ask func() error) (err error) {
	if t.quorum.catchingUp.Load() {
		return errCatchingUp
	}
	for range maxPooled + 1 {
		if err = ask(); err == nil || errors.Is(err, ErrNotSent) {
			break
		}
	}
	return err
}

// AppendEntries tries until it is answered or no longer matters. Raft's own
// backoff grows to ten seconds, which a node that returns would have to wait out.
func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	for pause := minRetryPause; ; pause = min(2*pause, maxRetryPause) {
		err := t.NetworkTransport.AppendEntries(id, to, req, resp)
		if err == nil {
			t.mu.Lock()
			t.progress[nodeOf(id)] = Progress{resp.LastLog, time.Now()}
			t.mu.Unlock()
			return nil
		}
		if !t.quorum.replicatesTo(id, to, req.Term) || !Sleep(t.quorum.peers.life, pause) {
			return err
		}
	}
}

// Pauses between attempts to reach a node double between these.
const (
	minRetryPause = 5 * time.Millisecond
	maxRetryPause = 100 * time.Millisecond
)

// Sleep reports false if the context ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
