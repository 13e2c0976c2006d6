package memnet

import (
	"net"
	"net/netip"
)

const maxBacklog = 1024

type listener struct {
	host    *Host
	at      netip.AddrPort
	backlog []*conn
	closed  bool
}

// connect returns the caller's end. It needs mu.
func (l *listener) connect(caller *Host) *conn {
	near, far := newConn(caller, caller.freePort()), newConn(l.host, l.at)
	near.peer, far.peer = far, near
	l.backlog = append(l.backlog, far)
	l.host.network.changed.Broadcast()
	return near
}

func (l *listener) Accept() (net.Conn, error) {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for !l.closed && (l.host.paused || len(l.backlog) == 0) {
		n.changed.Wait()
	}
	if l.closed {
		return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.Addr(), Err: net.ErrClosed}
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.at) }

func (l *listener) Close() error {
	l.host.network.change(l.close)
	return nil
}

func (l *listener) close() {
	if l.closed {
		return
	}
	l.closed = true
	delete(l.host.network.listeners, l.at)
	for _, c := range l.backlog {
		c.close()
	}
}
