package memnet

import (
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// bufferBytes bounds what is sent and not yet read, in each direction.
const bufferBytes = 64 << 10

// A conn is one end of a connection.
type conn struct {
	host    *Host
	local   netip.AddrPort
	peer    *conn
	changed sync.Cond

	inbox         []packet
	inboxBytes    int
	readDeadline  time.Time
	writeDeadline time.Time
	closed, reset bool
	// closeArrives is when the peer can first know that this end has closed.
	closeArrives time.Time
}

type packet struct {
	data    []byte
	arrives time.Time
}

// newConn needs mu.
func newConn(host *Host, local netip.AddrPort) *conn {
	c := &conn{host: host, local: local}
	c.changed.L = &host.network.mu
	host.network.conns[c] = struct{}{}
	return c
}

func (c *conn) outward() link { return link{c.local.Addr(), c.peer.local.Addr()} }

// hears reports whether what the peer sends gets through.
func (c *conn) hears() bool { return !c.host.paused && c.host.network.cuts[c.peer.outward()] == 0 }

func (c *conn) check(op string, deadline time.Time) error {
	switch {
	case c.closed:
		return c.fail(op, net.ErrClosed)
	case c.reset:
		return c.fail(op, syscall.ECONNRESET)
	case hasCome(deadline):
		return c.fail(op, os.ErrDeadlineExceeded)
	}
	return nil
}

func (c *conn) fail(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

func (c *conn) Read(p []byte) (int, error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	for {
		if err := c.check("read", c.readDeadline); err != nil || len(p) == 0 {
			return 0, err
		}
		next := c.peer.closeArrives
		if len(c.inbox) > 0 {
			next = c.inbox[0].arrives
		}
		switch {
		case !c.hears():
			wait(&c.changed, c.readDeadline)
		case !hasCome(next):
			wait(&c.changed, c.readDeadline, next)
		case len(c.inbox) == 0:
			return 0, io.EOF
		default:
			return c.take(p), nil
		}
	}
}

func (c *conn) take(p []byte) int {
	if c.inboxBytes == bufferBytes {
		c.peer.changed.Broadcast()
	}
	first := &c.inbox[0]
	n := copy(p, first.data)
	if first.data, c.inboxBytes = first.data[n:], c.inboxBytes-n; len(first.data) == 0 {
		c.inbox = slices.Delete(c.inbox, 0, 1)
	}
	return n
}

func (c *conn) Write(p []byte) (written int, err error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	for peer := c.peer; ; {
		if err := c.check("write", c.writeDeadline); err != nil {
			return written, err
		}
		switch n := min(len(p)-written, bufferBytes-peer.inboxBytes); {
		case written == len(p):
			return written, nil
		case c.hears() && hasCome(peer.closeArrives):
			return written, c.fail("write", syscall.EPIPE)
		case n > 0 && !c.host.paused:
			peer.inbox = append(peer.inbox, packet{slices.Clone(p[written : written+n]), c.host.network.arrival(c.outward())})
			peer.inboxBytes, written = peer.inboxBytes+n, written+n
			peer.changed.Broadcast()
		case c.hears():
			wait(&c.changed, c.writeDeadline, peer.closeArrives)
		default:
			wait(&c.changed, c.writeDeadline)
		}
	}
}

func (c *conn) Close() error { return c.update(c.close) }

func (c *conn) close() {
	if n := c.host.network; !c.closed {
		c.closed, c.closeArrives = true, n.arrival(c.outward())
		delete(n.conns, c)
		c.changed.Broadcast()
		c.peer.changed.Broadcast()
	}
}

func (c *conn) update(do func()) error {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	do()
	c.changed.Broadcast()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	return c.update(func() { c.readDeadline, c.writeDeadline = t, t })
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.update(func() { c.readDeadline = t }) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.update(func() { c.writeDeadline = t }) }
func (c *conn) LocalAddr() net.Addr                { return net.TCPAddrFromAddrPort(c.local) }
func (c *conn) RemoteAddr() net.Addr               { return net.TCPAddrFromAddrPort(c.peer.local) }
