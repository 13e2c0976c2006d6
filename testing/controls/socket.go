package controls

import (
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// maxHeldBytes bounds what a link has under way for one connection.
	maxHeldBytes = 1 << 20
	pumpBytes    = 32 << 10
	// packetOverhead keeps many tiny packets within the bound too.
	packetOverhead = 64
)

// A socket is a connection that a broker has accepted. It reads straight from the
// network until bytes arrive over a faulty link. From then on a pump reads ahead, so
// that requests that were sent together are delayed together, and not one after another.
type socket struct {
	net.Conn
	host *host
	// placed is set by the first read: a broker that dials is known before it sends.
	placed  atomic.Bool
	pumping atomic.Bool

	// The network's lock guards the rest.
	changed                     sync.Cond
	dialer                      *dialedSocket // nil for a client
	held                        []packet
	heldBytes                   int
	readDeadline, writeDeadline time.Time
	closed                      bool
}

// A packet is the outcome of one read.
type packet struct {
	data []byte
	err  error
	sent time.Time
}

func newSocket(inner net.Conn, h *host) *socket {
	s := &socket{Conn: inner, host: h}
	s.changed.L = &h.network.mu
	return s
}

// fault needs the lock.
func (s *socket) fault() fault {
	peer := int32(clients)
	if s.dialer != nil {
		peer = s.dialer.host.id
	}
	return s.host.network.faults[endsOf(s.host.id, peer)]
}

func (s *socket) Read(p []byte) (int, error) {
	if !s.pumping.Load() {
		n, err := s.Conn.Read(p)
		if n == 0 || s.placed.Load() && !s.host.network.troubled.Load() || !s.holdBack(p[:n]) {
			return n, err
		}
	}
	return s.readHeld(p)
}

// holdBack starts the pump with these bytes, if the link is faulty.
func (s *socket) holdBack(data []byte) bool {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	if !s.placed.Swap(true) {
		s.dialer = s.host.network.dialed[route{s.RemoteAddr().String(), s.LocalAddr().String()}]
	}
	if s.closed || s.fault() == (fault{}) {
		return false
	}
	s.pumping.Store(true)
	_ = s.Conn.SetReadDeadline(time.Time{})
	s.hold(data, nil)
	s.host.pumps.Go(s.pump)
	return true
}

func (s *socket) hold(data []byte, err error) {
	s.held, s.heldBytes = append(s.held, packet{slices.Clone(data), err, time.Now()}), s.heldBytes+len(data)+packetOverhead
	s.changed.Broadcast()
}

func (s *socket) pump() {
	for buffer, more := make([]byte, pumpBytes), true; more; {
		n, err := s.Conn.Read(buffer)
		s.changed.L.Lock()
		for s.hold(buffer[:n], err); s.heldBytes >= maxHeldBytes && !s.closed; {
			s.changed.Wait()
		}
		more = err == nil && !s.closed
		s.changed.L.Unlock()
	}
}

func (s *socket) readHeld(p []byte) (int, error) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for {
		if err := s.check(s.readDeadline); err != nil {
			return 0, err
		}
		if f := s.fault(); f.cut || len(s.held) == 0 {
			s.wait(s.readDeadline)
		} else if due := s.held[0].sent.Add(f.delay); time.Now().Before(due) {
			s.wait(s.readDeadline, due)
		} else {
			return s.take(p)
		}
	}
}

func (s *socket) take(p []byte) (int, error) {
	first := &s.held[0]
	if s.dialer != nil && s.dialer.closed {
		return 0, syscall.ECONNRESET
	} else if len(first.data) == 0 && first.err != nil {
		return 0, first.err
	}
	n := copy(p, first.data)
	if first.data, s.heldBytes = first.data[n:], s.heldBytes-n; len(first.data) == 0 && first.err == nil {
		*first, s.held, s.heldBytes = packet{}, s.held[1:], s.heldBytes-packetOverhead
	}
	s.changed.Broadcast()
	return n, nil
}

func (s *socket) check(deadline time.Time) error {
	if s.closed {
		return net.ErrClosed
	} else if !deadline.IsZero() && !time.Now().Before(deadline) {
		return os.ErrDeadlineExceeded
	}
	return nil
}

// wait ends at any change to the socket or the links, or at the first of the times that are not zero.
func (s *socket) wait(times ...time.Time) {
	for _, t := range times {
		if !t.IsZero() {
			defer time.AfterFunc(time.Until(t), func() { _ = s.update(func() error { return nil }) }).Stop()
		}
	}
	waiting := s.host.network.waiting
	waiting[s]++
	s.changed.Wait()
	if waiting[s]--; waiting[s] == 0 {
		delete(waiting, s)
	}
}

// awaitLink holds back a write while the link is cut.
func (s *socket) awaitLink() error {
	if s.host.network.troubled.Load() {
		s.changed.L.Lock()
		defer s.changed.L.Unlock()
		for s.fault().cut {
			if err := s.check(s.writeDeadline); err != nil {
				return err
			}
			s.wait(s.writeDeadline)
		}
	}
	if s.host.dead.Load() {
		return net.ErrClosed
	}
	return nil
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.awaitLink(); err != nil {
		return 0, err
	}
	return s.Conn.Write(p)
}

func (s *socket) update(do func() error) error {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	defer s.changed.Broadcast()
	return do()
}

func (s *socket) Close() error {
	_ = s.update(func() error {
		s.closed, s.held = true, nil
		s.host.disown(s)
		return nil
	})
	return s.Conn.Close()
}

func (s *socket) SetDeadline(t time.Time) error {
	if err := s.SetWriteDeadline(t); err != nil {
		return err
	}
	return s.SetReadDeadline(t)
}

func (s *socket) SetReadDeadline(t time.Time) error {
	return s.update(func() error {
		if s.readDeadline = t; s.pumping.Load() {
			return nil
		}
		return s.Conn.SetReadDeadline(t)
	})
}

func (s *socket) SetWriteDeadline(t time.Time) error {
	return s.update(func() error {
		s.writeDeadline = t
		return s.Conn.SetWriteDeadline(t)
	})
}

// withSendfile passes on the system's socket, if there is one.
func (s *socket) withSendfile() net.Conn {
	if system, ok := s.Conn.(syscall.Conn); ok {
		if raw, err := system.SyscallConn(); err == nil {
			return systemSocket{s, &rawSocket{raw, s}}
		}
	}
	return s
}

type systemSocket struct {
	*socket
	raw *rawSocket
}

func (s systemSocket) SyscallConn() (syscall.RawConn, error) { return s.raw, nil }

type rawSocket struct {
	syscall.RawConn
	socket *socket
}

func (r *rawSocket) Write(write func(fd uintptr) bool) error {
	if err := r.socket.awaitLink(); err != nil {
		return err
	}
	return r.RawConn.Write(write)
}
