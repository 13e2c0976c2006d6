package quorum

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// A connection between nodes says by its first byte what it carries.
const (
	carriesRaft  = 'r'
	carriesCalls = 'c'
)

const (
	// peerTimeout bounds a dial, and one exchange of Raft's.
	peerTimeout     = 2 * time.Second
	maxMessageBytes = 256 << 20
)

// ErrNotSent marks a call that failed before the other node could act on it.
var ErrNotSent = errors.New("the node cannot be reached")

// A Network connects a node with the others of its cluster.
type Network struct {
	// Dial returns a connection that the node with that id has accepted as a peer's.
	Dial func(ctx context.Context, node int32, address string) (net.Conn, error)
	// Incoming delivers such connections from others.
	Incoming <-chan net.Conn
}

// peers owns every connection to another node. Raft closes few of its own.
type peers struct {
	network Network
	answer  func(context.Context, message) message
	streams chan net.Conn // for Raft to accept
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	mu   sync.Mutex
	idle map[int32][]net.Conn
}

// A message is a call or its answer. It has a Body unless it is a probe.
type message struct {
	Body  json.RawMessage `json:"body,omitempty"`
	Probe *probe          `json:"probe,omitempty"`
}

func newPeers(network Network, answer func(context.Context, message) message) *peers {
	p := &peers{network: network, answer: answer, streams: make(chan net.Conn), idle: map[int32][]net.Conn{}}
	p.life, p.end = context.WithCancel(context.Background())
	p.workers.Go(func() {
		for {
			select {
			case conn := <-network.Incoming:
				p.workers.Go(func() { p.serve(p.own(conn)) })
			case <-p.life.Done():
				return
			}
		}
	})
	return p
}

func (p *peers) close() {
	p.end()
	p.workers.Wait()
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

func (p *peers) own(conn net.Conn) net.Conn {
	return ownedConn{conn, context.AfterFunc(p.life, func() { _ = conn.Close() })}
}

func (p *peers) serve(conn net.Conn) {
	var kind [1]byte
	if _, err := io.ReadFull(conn, kind[:]); err == nil && kind[0] == carriesRaft {
		select {
		case p.streams <- conn:
		case <-p.life.Done():
		}
		return
	}
	defer func() { _ = conn.Close() }()
	for kind[0] == carriesCalls {
		call, err := readMessage(conn)
		if err != nil || writeMessage(conn, p.answer(p.life, call)) != nil {
			return
		}
	}
}

func (p *peers) dial(ctx context.Context, node int32, address string, kind byte) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	conn, err := p.network.Dial(ctx, node, address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	conn = p.own(conn)
	if _, err := conn.Write([]byte{kind}); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, errors.Join(err, conn.Close()))
	}
	return conn, nil
}

// call reuses a connection only for what may be repeated: on one that has died
// unnoticed, nobody can tell whether the call arrived.
func (p *peers) call(ctx context.Context, node int32, address string, call message, repeatable bool) (answer message, err error) {
	var conn net.Conn
	p.mu.Lock()
	if idle := p.idle[node]; repeatable && len(idle) > 0 {
		conn, p.idle[node] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	p.mu.Unlock()
	if conn == nil {
		if conn, err = p.dial(ctx, node, address, carriesCalls); err != nil {
			return answer, err
		}
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = writeMessage(conn, call); err == nil {
		answer, err = readMessage(conn)
	}
	if !stop() || err != nil || !repeatable {
		_ = conn.Close()
		return answer, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[node] = append(p.idle[node], conn)
	return answer, nil
}

func writeMessage(conn net.Conn, m message) error {
	data, err := json.Marshal(m)
	if err == nil {
		_, err = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	return err
}

func readMessage(conn net.Conn) (m message, err error) {
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return m, err
	}
	if size > maxMessageBytes {
		return m, fmt.Errorf("a message of %d bytes is too long", size)
	}
	var data bytes.Buffer
	if _, err := io.CopyN(&data, conn, int64(size)); err != nil {
		return m, err
	}
	return m, json.Unmarshal(data.Bytes(), &m)
}
