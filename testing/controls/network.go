package controls

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ottla/ottla/broker"
)

// clients stands for all of them, at one end of a link.
const clients = -1

// A network carries the brokers' connections. A link's fault acts on the end that
// accepted each, which is always in this process.
type network struct {
	base  broker.Network
	ports *ports // nil in memory
	// troubled spares connections the lock while all links are whole.
	troubled atomic.Bool

	mu     sync.Mutex // guards the hosts and sockets too
	faults map[ends]fault
	// dialed tells an accepted connection that a broker is at its other end.
	dialed  map[route]*dialedSocket
	waiting map[*socket]int
}

// ends are those of a link, the higher id first.
type ends struct{ broker, peer int32 }

func endsOf(a, b int32) ends { return ends{max(a, b), min(a, b)} }

type fault struct {
	cut   bool
	delay time.Duration
}

type route struct{ from, to string }

func newNetwork(base broker.Network, held *ports) *network {
	return &network{base: base, ports: held, faults: map[ends]fault{}, dialed: map[route]*dialedSocket{}, waiting: map[*socket]int{}}
}

// change has every waiting socket look at its link again afterwards.
func (n *network) change(do func(faults map[ends]fault)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do(n.faults)
	n.troubled.Store(len(n.faults) > 0)
	for s := range n.waiting {
		s.changed.Broadcast()
	}
}

// A host is one life's use of the network. It is a broker.Network.
type host struct {
	network *network
	id      int32
	// dead is set before anything is closed, so that no reply tells of the crash.
	dead  atomic.Bool
	open  map[closer]struct{}
	pumps sync.WaitGroup
}

type closer interface{ Close() error }

func (n *network) host(id int32) *host { return &host{network: n, id: id, open: map[closer]struct{}{}} }

// own reports false, having closed c, if the host is dead.
func (h *host) own(c closer) bool {
	h.network.mu.Lock()
	h.open[c] = struct{}{}
	h.network.mu.Unlock()
	if h.dead.Load() {
		_ = c.Close()
		return false
	}
	return true
}

// disown needs the network's lock. It reports false the second time.
func (h *host) disown(c closer) bool {
	_, owned := h.open[c]
	delete(h.open, c)
	return owned
}

// kill closes all that the host has open, as the system does for a process that has ended.
func (h *host) kill() {
	h.dead.Store(true)
	h.network.mu.Lock()
	var listeners, sockets []closer
	for c := range h.open {
		if _, ok := c.(*listener); ok {
			listeners = append(listeners, c)
		} else {
			sockets = append(sockets, c)
		}
	}
	h.network.mu.Unlock()
	for _, c := range append(listeners, sockets...) {
		_ = c.Close()
	}
}

func (h *host) Listen(ctx context.Context, address string) (net.Listener, error) {
	inner, err := h.network.ports.listen(address, func() (net.Listener, error) { return h.network.base.Listen(ctx, address) })
	if err != nil {
		return nil, err
	}
	if l := (&listener{Listener: inner, host: h}); h.own(l) {
		return l, nil
	}
	return nil, errDead
}

func (h *host) Dial(ctx context.Context, address string) (net.Conn, error) {
	if h.dead.Load() {
		return nil, errDead
	}
	inner, err := h.network.base.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	s := &dialedSocket{Conn: inner, host: h, route: route{inner.LocalAddr().String(), inner.RemoteAddr().String()}}
	h.network.mu.Lock()
	h.network.dialed[s.route] = s
	h.network.mu.Unlock()
	if !h.own(s) {
		return nil, errDead
	}
	return s, nil
}

type listener struct {
	net.Listener
	host    *host
	closing sync.Once // so that no caller returns before the port is held
}

func (l *listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := newSocket(inner, l.host)
	if !l.host.own(s) {
		return nil, net.ErrClosed
	}
	return s.withSendfile(), nil
}

func (l *listener) Close() (err error) {
	l.closing.Do(func() {
		n := l.host.network
		err = l.Listener.Close()
		n.ports.hold(l.Addr())
		n.mu.Lock()
		defer n.mu.Unlock()
		l.host.disown(l)
	})
	return err
}

// A dialedSocket is a broker's connection to another node.
type dialedSocket struct {
	net.Conn
	host   *host
	route  route
	closed bool
}

func (s *dialedSocket) Write(p []byte) (int, error) {
	if s.host.dead.Load() {
		return 0, net.ErrClosed
	}
	return s.Conn.Write(p)
}

// Close drops what has not been delivered: a broker counts on that when it gives up on a request.
func (s *dialedSocket) Close() error {
	n := s.host.network
	n.mu.Lock()
	if s.closed = true; s.host.disown(s) && n.dialed[s.route] == s {
		delete(n.dialed, s.route)
	}
	n.mu.Unlock()
	if tcp, ok := s.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	return s.Conn.Close()
}
