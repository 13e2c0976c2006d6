package memnet

import (
	"context"
	"net"
	"net/netip"
	"syscall"
)

// A Host is one process's use of an address. It is a broker.Network.
type Host struct {
	network        *Network
	ip             netip.Addr
	paused, killed bool
}

// Host starts a process at that address. Cuts and delays outlast it.
func (n *Network) Host(ip netip.Addr) *Host { return &Host{network: n, ip: ip} }

// Pause holds up all that the host does, until resume is called. As with a
// stopped process, others can still connect to it and fill its buffers.
func (h *Host) Pause() (resume func()) {
	h.network.change(func() { h.paused = true })
	return func() { h.network.change(func() { h.paused = false }) }
}

// AwaitResume waits while the host is paused, so that its disk can pause with it.
func (h *Host) AwaitResume() {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	for h.paused && !h.killed {
		h.network.changed.Wait()
	}
}

// Kill closes all that the host has open, and fails whatever it tries later.
// What it has sent still arrives.
func (h *Host) Kill() {
	n := h.network
	n.change(func() {
		h.killed = true
		for _, l := range n.listeners {
			if l.host == h {
				l.close()
			}
		}
		for c := range n.conns {
			if c.host == h {
				c.close()
			}
		}
	})
}

// Listen takes a port of the host's own address. Port 0 takes a free one.
func (h *Host) Listen(_ context.Context, address string) (net.Listener, error) {
	at, err := netip.ParseAddrPort(address)
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case err != nil:
	case h.killed:
		err = net.ErrClosed
	case at.Addr() != h.ip:
		err = syscall.EADDRNOTAVAIL
	case n.listeners[at] != nil:
		err = syscall.EADDRINUSE
	default:
		if at.Port() == 0 {
			at = h.freePort()
		}
		n.listeners[at] = &listener{host: h, at: at}
		return n.listeners[at], nil
	}
	return nil, &net.OpError{Op: "listen", Net: "tcp", Err: err}
}

// freePort needs mu.
func (h *Host) freePort() netip.AddrPort {
	const firstEphemeral = 32768
	for n := h.network; ; {
		n.lastPort = max(n.lastPort+1, firstEphemeral)
		if at := netip.AddrPortFrom(h.ip, n.lastPort); n.listeners[at] == nil {
			return at
		}
	}
}

// Dial takes a round trip, so it waits for as long as either direction is cut.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
	n := h.network
	defer context.AfterFunc(ctx, func() { wake(&n.changed) })()
	n.mu.Lock()
	defer n.mu.Unlock()
	out, back := link{h.ip, to.Addr()}, link{to.Addr(), h.ip}
	for answered := n.arrival(out).Add(n.latency + n.delays[back]); err == nil; {
		switch {
		case h.killed:
			err = net.ErrClosed
		case ctx.Err() != nil:
			err = ctx.Err()
		case h.paused || n.cuts[out] > 0 || n.cuts[back] > 0:
			n.changed.Wait()
		case !hasCome(answered):
			wait(&n.changed, answered)
		case n.listeners[to] == nil || len(n.listeners[to].backlog) == maxBacklog:
			err = syscall.ECONNREFUSED
		default:
			return n.listeners[to].connect(h), nil
		}
	}
	return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: err}
}
