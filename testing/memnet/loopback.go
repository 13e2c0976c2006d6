package memnet

import (
	"context"
	"net"
	"net/netip"
	"syscall"
)

// A Loopback is a machine that has one address, 127.0.0.1, and takes any name for its own.
type Loopback struct{ host *Host }

// Loopback returns such a machine on the network.
func (n *Network) Loopback() Loopback {
	return Loopback{n.Host(netip.AddrFrom4([4]byte{127, 0, 0, 1}))}
}

// Listen refuses IPv6's loopback, as a machine without IPv6 does.
func (l Loopback) Listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, _ := net.SplitHostPort(address)
	if host == "::1" {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Err: syscall.EADDRNOTAVAIL}
	}
	return l.host.Listen(ctx, net.JoinHostPort(l.host.ip.String(), port))
}

// Dial looks only at the port.
func (l Loopback) Dial(ctx context.Context, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	return l.host.Dial(ctx, net.JoinHostPort(l.host.ip.String(), port))
}
