package broker

import (
	"context"
	"net"
)

// A Network is TCP as a broker uses it. Its listeners' addresses are *net.TCPAddr.
type Network interface {
	Listen(ctx context.Context, address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// OSNetwork is the operating system's, and the default.
type OSNetwork struct{}

func (OSNetwork) Listen(ctx context.Context, address string) (net.Listener, error) {
	return (&net.ListenConfig{Control: unpaced}).Listen(ctx, "tcp", address)
}

func (OSNetwork) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
