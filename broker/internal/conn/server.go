// Package conn serves Kafka connections: it reads frames, hands requests to a
// Handler, and writes the replies in request order.
//
// One goroutine reads, handles and answers. A produce that must wait queues its
// reply while the next produce is read, so that a single producer's requests
// share syncs. Any other request first waits for that queue to drain, so effects
// are in request order too. A fault on one connection closes only that one.
//
// No request reaches the Handler before its client has logged in, but for ApiVersions.
package conn

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/logdir"
)

const (
	// closeGrace is how long Close lets replies to appended records go out.
	closeGrace = time.Second
	// acceptRetry spaces attempts to accept while descriptors have run out.
	acceptRetry = 50 * time.Millisecond
)

// A Handler answers one request. The context ends when the connection must. A
// produce request's bytes are reused once it returns; any other's are its own.
type Handler func(ctx context.Context, from Client, req kmsg.Request) Reply

// A Reply is what follows a request.
type Reply struct {
	// Response is nil for a request that gets none.
	Response kmsg.Response
	// Records go into fields of the response, in that order. The server releases them.
	Records []Records
	// Await, if set, completes the response while later requests are read.
	Await func(context.Context)
	// Throttle is how long nothing more is read after the reply (KIP-219).
	Throttle time.Duration
	// Close, if set, is why the connection must end after the reply.
	Close error
}

// Records are a response's field whose bytes are in a file.
type Records struct {
	Field *[]byte
	logdir.Range
}

// Config limits a server's connections.
type Config struct {
	MaxRequestBytes, RequestMemory          int
	MaxIdle, StallTimeout, FailedLoginDelay time.Duration
	Connections                             ConnectionLimits
	Logger                                  *slog.Logger
	// Observer, if set, is told of each connection and request. NodeListeners are those that other nodes use.
	Observer      *observe.Observer
	NodeListeners []string
	Diagnoses     *diagnose.Board
	// Login, if set, stands in for each step of a login, which next carries out.
	Login func(from Client, req kmsg.Request, next func() Reply) Reply
	// Peer, if set, is offered each connection that sends protocol.PeerKey, logged in
	// or not, and reports whether it has taken the socket over.
	Peer func(ctx context.Context, from Client, socket net.Conn, frame io.Reader) bool
}

// A Server serves any number of listeners.
type Server struct {
	config  Config
	handler Handler

	frames, replies, copies sync.Pool // of *[]byte
	budget, handshakes      *budget
	census                  census
	complaints              *rate.Limiter

	// reading ends when Close begins, and awaiting after the grace.
	reading, awaiting         context.Context
	stopReading, stopAwaiting context.CancelFunc
	workers                   sync.WaitGroup
}

// NewServer returns a server with no listener yet.
func NewServer(config Config, handler Handler) *Server {
	newBuffer := func() any { return new([]byte) }
	s := &Server{
		config: config, handler: handler,
		frames: sync.Pool{New: newBuffer}, replies: sync.Pool{New: newBuffer}, copies: sync.Pool{New: newBuffer},
		budget:     newBudget(config.RequestMemory, config.MaxRequestBytes),
		handshakes: newBudget(handshakeMemory, 0),
		census:     census{ConnectionLimits: config.Connections, listeners: map[string]int{}, addresses: map[netip.Addr]int{}},
		complaints: rate.NewLimiter(1, 20),
	}
	s.reading, s.stopReading = context.WithCancel(context.Background())
	s.awaiting, s.stopAwaiting = context.WithCancel(context.Background())
	return s
}

// Serve accepts connections in the background. The server closes the listener.
func (s *Server) Serve(demands *auth.Listener, listener net.Listener) {
	s.workers.Go(func() {
		<-s.reading.Done()
		_ = listener.Close()
	})
	s.workers.Go(func() {
		for {
			socket, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				s.complain("cannot accept a connection", "listener", demands.Name, "cause", err)
				time.Sleep(acceptRetry)
				continue
			}
			s.accept(demands, socket)
		}
	})
}

func (s *Server) accept(listener *auth.Listener, socket net.Conn) {
	address := addressOf(socket).Addr()
	if err := s.census.enter(listener.Name, address); err != nil {
		s.complain("refusing a connection", "from", socket.RemoteAddr().String(), "listener", listener.Name, "cause", err)
		_ = socket.Close()
		return
	}
	s.workers.Go(func() {
		defer s.census.leave(listener.Name, address)
		newConnection(s, listener, socket).serve()
	})
}

// complain logs, at a rate that no client can flood the log with.
func (s *Server) complain(message string, args ...any) {
	if s.complaints.Allow() {
		s.config.Logger.Warn(message, args...)
	}
}

// Close ends every connection, and waits until no handler runs.
func (s *Server) Close() {
	s.stopReading()
	grace := time.AfterFunc(closeGrace, s.stopAwaiting)
	s.workers.Wait()
	grace.Stop()
	s.stopAwaiting()
}
