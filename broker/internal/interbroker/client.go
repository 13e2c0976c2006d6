// Package interbroker sends Kafka requests from one broker to another.
// A Client is safe for concurrent use.
package interbroker

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// CallTimeout gives up on a broker that has gone silent.
	CallTimeout = 5 * time.Second
	// maxCalls bounds the connections to one broker. It answers one request of a
	// connection at a time, so each call has its own and calls share its syncs.
	maxCalls         = 64
	maxResponseBytes = 16 << 20
)

// A Client sends requests to other brokers, on connections that it keeps. It has no goroutine.
type Client struct {
	formatter *kmsg.RequestFormatter
	connect   func(ctx context.Context, broker int32) (net.Conn, error)

	mu    sync.Mutex
	pools map[int32]*pool // nil once closed
}

type pool struct {
	calls chan struct{} // holds a token for each call in flight
	idle  []net.Conn    // guarded by the mutex of Client
}

// NewClient returns a client without connections.
func NewClient(clientID string, connect func(ctx context.Context, broker int32) (net.Conn, error)) *Client {
	return &Client{formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)), connect: connect, pools: map[int32]*pool{}}
}

// Close ends the idle connections. The others end with their calls.
func (c *Client) Close() {
	c.mu.Lock()
	pools := c.pools
	c.pools = nil
	c.mu.Unlock()
	for _, p := range pools {
		for socket := c.takeIdle(p); socket != nil; socket = c.takeIdle(p) {
			_ = socket.Close()
		}
	}
}

// Call sends a request of a flexible version, which must be safe to repeat.
func (c *Client) Call(ctx context.Context, broker int32, req kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	p := c.pool(broker)
	if p == nil {
		return nil, net.ErrClosed
	}
	select {
	case p.calls <- struct{}{}:
		defer func() { <-p.calls }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The broker may have closed a connection while it was idle.
	for socket := c.takeIdle(p); socket != nil; socket = c.takeIdle(p) {
		if resp, err := c.callOn(ctx, p, socket, req); err == nil || ctx.Err() != nil {
			return resp, err
		}
	}
	socket, err := c.connect(ctx, broker)
	if err != nil {
		return nil, err
	}
	return c.callOn(ctx, p, socket, req)
}

func (c *Client) callOn(ctx context.Context, p *pool, socket net.Conn, req kmsg.Request) (kmsg.Response, error) {
	stop := context.AfterFunc(ctx, func() { abandon(socket) })
	resp, err := c.exchange(socket, req)
	if !stop() || err != nil {
		abandon(socket)
		return nil, errors.Join(err, ctx.Err())
	}
	if !c.putIdle(p, socket) {
		_ = socket.Close()
	}
	return resp, nil
}

// abandon also drops what the kernel has yet to deliver. A request that came
// long after its repetition can do harm, as a marker that ends the next transaction.
func abandon(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = socket.Close()
}

func (c *Client) exchange(socket net.Conn, req kmsg.Request) (kmsg.Response, error) {
	if _, err := socket.Write(c.formatter.AppendRequest(nil, req, 0)); err != nil {
		return nil, err
	}
	var length [4]byte
	if _, err := io.ReadFull(socket, length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxResponseBytes {
		return nil, fmt.Errorf("a response of %d bytes is too long", size)
	}
	r, resp := kbin.Reader{Src: make([]byte, size)}, req.ResponseKind()
	if _, err := io.ReadFull(socket, r.Src); err != nil {
		return nil, err
	}
	r.Int32() // the correlation id: one request is in flight
	kmsg.SkipTags(&r)
	return resp, resp.ReadFrom(r.Src)
}

func (c *Client) pool(broker int32) *pool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pools != nil && c.pools[broker] == nil {
		c.pools[broker] = &pool{calls: make(chan struct{}, maxCalls)}
	}
	return c.pools[broker]
}

func (c *Client) takeIdle(p *pool) (socket net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		socket, p.idle = p.idle[last], p.idle[:last]
	}
	return socket
}

func (c *Client) putIdle(p *pool, socket net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pools != nil {
		p.idle = append(p.idle, socket)
	}
	return c.pools != nil
}
