// Package session sends requests at exact versions to any Kafka broker, and
// writes down the answers in a form that two brokers can be compared by.
//
// A session names its topics and groups under a prefix of its own, touches no
// others, and removes them when it ends. It keeps its topics on one broker, its
// home, and finds each group's coordinator, so the size of the cluster does not
// show in a transcript. Use a session from one goroutine.
package session

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/testing/wire"
)

// ClientID is what sessions call themselves.
const ClientID = "compat"

// Prefix starts the name of every topic and group that the suite makes.
const Prefix = "ottla-compat-"

// NewPrefix returns a prefix that nobody else uses. All have the same length.
func NewPrefix() string { return Prefix + strings.ToLower(rand.Text()[:8]) + "-" }

// A Session is one run of a script against one cluster.
type Session struct {
	ctx    context.Context
	prefix string
	names  names
	lines  []string

	home         int32
	brokers      map[int32]string
	listeners    map[string]string // by address: those beside the session's own
	coordinators map[string]int32
	idle         map[int32][]*wire.Conn
	conns        []*wire.Conn

	topics, groups map[string]bool
	fetchSessions  map[int32]bool
	offeredIDs     map[string][]string // by group: member ids that may be unused, which no listing shows

	consumerGroups, shareGroups map[string]bool     // those that may be of that type
	groupConfigs                map[string][]string // by group: the settings that it was given
	drawnIDs                    []string            // the member ids that consumer groups have made up
	barriers                    int
}

// abort carries the error that ends a script.
type abort struct{ error }

// Run runs a script and returns its transcript, as far as it got. An error means
// that the script could not go on, not that a request was refused.
func Run(ctx context.Context, bootstrap string, script func(*Session)) (transcript []string, err error) {
	s := &Session{
		ctx: ctx, prefix: NewPrefix(), brokers: map[int32]string{}, coordinators: map[string]int32{},
		idle: map[int32][]*wire.Conn{}, topics: map[string]bool{}, groups: map[string]bool{}, fetchSessions: map[int32]bool{},
		offeredIDs: map[string][]string{}, listeners: map[string]string{},
		consumerGroups: map[string]bool{}, shareGroups: map[string]bool{}, groupConfigs: map[string][]string{},
	}
	audit.Own(ctx, s.prefix)
	defer s.hangUp()
	if err := try(func() { s.discover(bootstrap) }); err != nil {
		return nil, err
	}
	err = try(func() { script(s) })
	if cleanUpErr := try(s.cleanUp); cleanUpErr != nil {
		err = errors.Join(err, &CleanUpError{Prefix: s.prefix, Err: cleanUpErr})
	}
	return s.lines, err
}

// A CleanUpError says that the cluster may still hold some of what a run made.
type CleanUpError struct {
	Prefix string
	Err    error
}

func (e *CleanUpError) Error() string {
	return fmt.Sprintf("topics or groups that start with %s may be left behind: %v", e.Prefix, e.Err)
}

func (e *CleanUpError) Unwrap() error { return e.Err }

// try also stops a script that trips over an answer of a shape it did not expect.
func try(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.error
		default:
			err = fmt.Errorf("the script cannot go on from the last answer: %v", cause)
		}
	}()
	do()
	return nil
}

// Check ends the script if err is not nil.
func (s *Session) Check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// Context ends when the run is interrupted.
func (s *Session) Context() context.Context { return s.ctx }

// Note adds a line of the script's own to the transcript.
func (s *Session) Note(format string, args ...any) {
	s.lines = append(s.lines, "# "+s.normalise(fmt.Sprintf(format, args...)))
}

// Len is the number of lines in the transcript so far.
func (s *Session) Len() int { return len(s.lines) }

// Do sends a request to the broker that it concerns, and records and returns the
// response. That is nil if the broker closed the connection instead.
func (s *Session) Do(req kmsg.Request) kmsg.Response { return s.Send(req).Await() }

// DoPart is Do for a response of which only a part is to be compared. It records
// what trim leaves.
func (s *Session) DoPart(req kmsg.Request, trim func(kmsg.Response)) {
	resp, line := s.Send(req).receive()
	if resp != nil {
		trim(resp)
	}
	s.lines = append(s.lines, line())
}

// Ask is Do for a step that prepares or waits, and leaves no line.
func (s *Session) Ask(req kmsg.Request) kmsg.Response {
	resp, _ := s.Send(req).receive()
	if resp == nil {
		s.Check(fmt.Errorf("the broker closed the connection on %s v%d", kmsg.NameForKey(req.Key()), req.GetVersion()))
	}
	return resp
}

// A Pending is a request that has a connection to itself until it is awaited.
type Pending struct {
	session *Session
	req     kmsg.Request
	node    int32
	conn    *wire.Conn
}

// Send starts a request whose answer may have to wait for later ones.
func (s *Session) Send(req kmsg.Request) *Pending { return s.SendTo(s.route(req), req) }

// SendTo is Send to a given broker.
func (s *Session) SendTo(node int32, req kmsg.Request) *Pending {
	p := &Pending{s, req, node, s.take(node)}
	s.Check(p.conn.Send(req))
	return p
}

// Await records and returns the response, which is nil if the connection closed.
func (p *Pending) Await() kmsg.Response {
	resp, line := p.receive()
	p.session.lines = append(p.session.lines, line())
	return resp
}

// AwaitWithin is Await for an answer that may never come. It records a silence,
// after which the request may be awaited again.
func (p *Pending) AwaitWithin(patience time.Duration) {
	defer time.AfterFunc(patience, func() { _ = p.conn.SetReadDeadline(time.Now()) }).Stop()
	if err := try(func() { p.Await() }); errors.Is(err, errNoAnswer) {
		p.session.lines = append(p.session.lines, fmt.Sprintf("%s v%d got no answer", kmsg.NameForKey(p.req.Key()), p.req.GetVersion()))
	} else {
		p.session.Check(err)
	}
}

var errNoAnswer = errors.New("no answer")

func (p *Pending) receive() (kmsg.Response, func() string) {
	resp, line := p.session.receive(p.conn, p.req)
	if resp != nil {
		p.session.idle[p.node] = append(p.session.idle[p.node], p.conn)
	}
	return resp, line
}

// Connect opens a connection to the home broker, for a script about connections
// themselves. Receive records what comes back on it.
func (s *Session) Connect() *wire.Conn { return s.dial(s.brokers[s.home]) }

// ConnectTo is Connect to another listener, with TLS unless its settings are nil.
func (s *Session) ConnectTo(listener, address string, settings *tls.Config) *wire.Conn {
	s.listeners[address] = listener
	conn := s.dial(address)
	if settings != nil {
		return wire.Over(tls.Client(conn.Conn, settings), ClientID)
	}
	return conn
}

// ReceivePart is to Receive what DoPart is to Do.
func (s *Session) ReceivePart(conn *wire.Conn, req kmsg.Request, trim func(kmsg.Response)) {
	resp, line := s.receive(conn, req)
	if resp != nil {
		trim(resp)
	}
	s.lines = append(s.lines, line())
}

// Receive records and returns the next response on conn, which must be to req.
func (s *Session) Receive(conn *wire.Conn, req kmsg.Request) kmsg.Response {
	resp, line := s.receive(conn, req)
	s.lines = append(s.lines, line())
	return resp
}

// receive renders the line only on demand, since rendering numbers the ids in it.
func (s *Session) receive(conn *wire.Conn, req kmsg.Request) (kmsg.Response, func() string) {
	head := fmt.Sprintf("%s v%d", kmsg.NameForKey(req.Key()), req.GetVersion())
	body, err := conn.ReceiveBody(req)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return nil, func() string { return head + " closed the connection" }
	case errors.Is(err, os.ErrDeadlineExceeded):
		s.Check(fmt.Errorf("%s got %w in %s", head, errNoAnswer, wire.Timeout))
	}
	s.Check(err)
	resp, err := decode(req, append([]byte{}, body...))
	if err != nil {
		s.Check(fmt.Errorf("%s: %w", head, err))
	}
	s.learn(req, resp)
	return resp, func() string { return head + " " + s.render(req, resp) }
}

// decode is as strict as the strictest client: no byte may be left over, and
// no field may be null that cannot be. kmsg forgives both, but encodes neither.
func decode(req kmsg.Request, body []byte) (kmsg.Response, error) {
	resp := req.ResponseKind()
	if req.Key() == kmsg.ApiVersions.Int16() && strings.HasPrefix(string(body), "\x00\x23") {
		resp.SetVersion(0) // UNSUPPORTED_VERSION comes in the layout that every client reads
	}
	if err := resp.ReadFrom(body); err != nil {
		return nil, err
	}
	if again := resp.AppendTo(nil); !bytes.Equal(again, body) {
		at := 0
		for at < min(len(again), len(body)) && again[at] == body[at] {
			at++
		}
		return nil, fmt.Errorf("from byte %d the response has [%.16x], and its fields make [%.16x]", at, body[at:], again[at:])
	}
	return resp, nil
}

func (s *Session) take(node int32) *wire.Conn {
	s.Check(s.ctx.Err())
	if idle := s.idle[node]; len(idle) > 0 {
		s.idle[node] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	return s.dial(s.brokers[node])
}

func (s *Session) dial(address string) *wire.Conn {
	conn, err := wire.Dial(s.ctx, address, ClientID)
	s.Check(err)
	s.conns = append(s.conns, conn)
	return conn
}

func (s *Session) hangUp() {
	for _, conn := range s.conns {
		_ = conn.Close()
	}
	s.conns = nil
	clear(s.idle)
}
