// Package peer opens and accepts the connections that carry Raft and the
// controller's calls. They share a listener with Kafka's protocol: the first
// frame has a key of its own, and says who is calling whom in which cluster.
// A Node is safe for concurrent use.
package peer

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

const (
	maxGreetingBytes = 4096
	greetingTimeout  = 2 * time.Second
)

// A greeting is the first frame in either direction.
type greeting struct {
	Cluster string `json:"cluster,omitempty"` // unknown to a new node
	From    int32  `json:"from"`
	To      int32  `json:"to"`
	Refusal string `json:"refusal,omitempty"`
}

// Config is what a node needs.
type Config struct {
	ID int32
	// Listeners are the only ones that peers are accepted on.
	Listeners []string
	Dial      func(ctx context.Context, node int32, address string) (net.Conn, error)
	// Authorize says why a client that has logged in may not act as a node.
	Authorize func(*auth.Identity) error
	Logger    *slog.Logger
}

// A Node is this end of the connections.
type Node struct {
	Config
	incoming chan net.Conn
	refusals rate.Sometimes

	mu        sync.Mutex
	cluster   string
	unchecked map[net.Conn]string // the cluster that each claimed
}

// NewNode returns a node that is of no cluster yet.
func NewNode(config Config) *Node {
	n := &Node{Config: config, incoming: make(chan net.Conn)}
	n.refusals.Interval = 10 * time.Second
	n.SetCluster("")
	return n
}

// SetCluster makes the node refuse those of any other cluster.
// It hangs up on those that it let in before it knew its own.
func (n *Node) SetCluster(id string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for socket, cluster := range n.unchecked {
		if cluster != id {
			_ = socket.Close()
		}
	}
	n.cluster, n.unchecked = id, map[net.Conn]string{}
}

func (n *Node) clusterID() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cluster
}

// Network is the node as the quorum uses it.
func (n *Node) Network() quorum.Network { return quorum.Network{Dial: n.open, Incoming: n.incoming} }

func (n *Node) open(ctx context.Context, node int32, address string) (net.Conn, error) {
	socket, err := n.Dial(ctx, node, address)
	if errors.Is(err, auth.ErrRefused) {
		return nil, &quorum.RefusedError{Reason: err.Error()}
	} else if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	var answer greeting
	if err = greet(socket, greeting{Cluster: n.clusterID(), From: n.ID, To: node}); err == nil {
		answer, err = readGreeting(socket)
	}
	if errors.Is(err, auth.ErrRefused) {
		err = &quorum.RefusedError{Reason: fmt.Sprintf("the node at %s refuses this one: %v", address, err)}
	} else if err == nil && answer.Refusal != "" {
		err = &quorum.RefusedError{Reason: fmt.Sprintf("the node at %s refuses this one: %s", address, answer.Refusal)}
	}
	if !stop() || err != nil {
		_ = socket.Close()
		return nil, errors.Join(err, ctx.Err())
	}
	return socket, nil
}

// Accept is a conn.Config's Peer. The caller sends nothing more until it is
// answered, so no byte of its own is left behind in frame.
func (n *Node) Accept(ctx context.Context, from conn.Client, socket net.Conn, frame io.Reader) bool {
	_ = socket.SetDeadline(time.Now().Add(greetingTimeout))
	hello, err := readGreeting(frame)
	if err != nil {
		return false
	}
	refusal := n.refusal(from, socket, hello)
	if refusal != "" {
		n.refusals.Do(func() { n.Logger.Warn("refusing a node", "from", socket.RemoteAddr().String(), "cause", refusal) })
	}
	if greet(socket, greeting{Refusal: refusal}) != nil || refusal != "" || socket.SetDeadline(time.Time{}) != nil {
		return false
	}
	select {
	case n.incoming <- socket:
		return true
	case <-ctx.Done():
		return false
	}
}

func (n *Node) refusal(from conn.Client, socket net.Conn, hello greeting) string {
	if !slices.Contains(n.Listeners, from.Listener) {
		return fmt.Sprintf("the listener %s is for clients; give controller.quorum.voters the controller or inter-broker listener", from.Listener)
	}
	if from.Principal == "" {
		return fmt.Sprintf("the listener %s demands a login; give all nodes the same listener.security.protocol.map and inter.broker.listener.name", from.Listener)
	}
	if err := n.Authorize(from.Identity); err != nil {
		return err.Error()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cluster == "" && hello.Cluster != "" {
		n.unchecked[socket] = hello.Cluster
	}
	switch cluster := n.cluster; {
	case cluster != "" && hello.Cluster != "" && cluster != hello.Cluster:
		return fmt.Sprintf("node %d belongs to cluster %q, and node %d to cluster %q; check the data directory and controller.quorum.voters",
			hello.From, hello.Cluster, n.ID, cluster)
	case hello.To != n.ID:
		return fmt.Sprintf("node %d took this address for node %d's, and it is node %d's; check controller.quorum.voters", hello.From, hello.To, n.ID)
	}
	return ""
}

func greet(socket net.Conn, g greeting) error {
	body, err := json.Marshal(g)
	if err == nil {
		frame := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(nil, uint32(2+len(body))), protocol.PeerKey)
		_, err = socket.Write(append(frame, body...))
	}
	return err
}

func readGreeting(r io.Reader) (g greeting, err error) {
	var head struct {
		Size uint32
		Key  uint16
	}
	if err := binary.Read(r, binary.BigEndian, &head); err != nil {
		return g, fmt.Errorf("no Ottla node with controller.quorum.voters and the same security protocol answers there: %w", err)
	}
	if head.Key != protocol.PeerKey || head.Size < 2 || head.Size > maxGreetingBytes {
		return g, errors.New("what answers there is no Ottla node")
	}
	body := make([]byte, head.Size-2)
	if _, err := io.ReadFull(r, body); err != nil {
		return g, err
	}
	return g, json.Unmarshal(body, &g)
}
