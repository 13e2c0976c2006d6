package conn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/protocol"
)

// failureLinger is how long a connection outlasts the answer to a failed login.
const failureLinger = 100 * time.Millisecond

// errHungUp stands for any failure of the socket, which is the client's affair.
var errHungUp = errors.New("the client has gone")

// errSilent is a client that began no request in time.
var errSilent = fmt.Errorf("%w, or is silent", errHungUp)

// ErrNotServing is a reason to close that needs no line in the log.
var ErrNotServing = errors.New("this node does not serve clients, or not yet")

type connection struct {
	server   *Server
	listener *auth.Listener
	// raw is what was accepted, and socket that or the TLS over it.
	raw, socket net.Conn
	reader      *bufio.Reader
	session     *auth.Session // nil without SASL
	client      Client
	queue       replyQueue

	// The account's context ends when the server closes, or evicts this connection.
	account
	// taken is the part of the account that the current request has.
	taken int
	// call is the current request, if it is observed.
	call observe.Call
	// touchedAt is when the idle deadline was last moved, since opened.
	opened    time.Time
	touchedAt atomic.Int64
	// hurried means that the read deadline is the one for a request that has begun.
	hurried bool
	// lingers means that the last reply failed a login.
	lingers bool
	// diagnosed means that a diagnosis says why the connection ends.
	diagnosed bool
	// polling is the context of fetches, until endPoll has cut one short.
	polling context.Context
	endPoll *context.CancelFunc
}

func addressOf(socket net.Conn) netip.AddrPort {
	address, _ := netip.ParseAddrPort(socket.RemoteAddr().String())
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}

func newConnection(s *Server, listener *auth.Listener, socket net.Conn) *connection {
	c := &connection{server: s, listener: listener, raw: socket, socket: socket, session: listener.NewSession(), opened: time.Now()}
	address := addressOf(socket)
	c.client = Client{Identity: &auth.Identity{Address: address.Addr()}, Listener: listener.Name, Reserve: c.reserve}
	c.client.Observed = s.config.Observer.Open(listener.Name, address, c.opened)
	if c.budget = s.budget; c.session != nil {
		c.budget = s.handshakes
	}
	c.ctx, c.evict = context.WithCancelCause(s.reading)
	c.client.Connection, c.client.Trail = c.ctx, newTrail(socket)
	c.queue.changed.L = &c.queue.mu
	return c
}

func (c *connection) serve() {
	defer c.evict(nil)
	_ = c.raw.SetDeadline(c.opened.Add(c.server.config.StallTimeout))
	keepReading, keepOpen := context.AfterFunc(c.ctx, c.interrupt), context.AfterFunc(c.server.awaiting, c.hangUp)
	defer keepOpen()
	err := c.guarded(c.secure)
	c.reader = bufio.NewReaderSize(c.socket, firstBufferSize)
	for err == nil && c.ctx.Err() == nil {
		err = c.guarded(c.serveRequest)
		if c.settle(); c.budget != c.server.budget && c.client.Principal != "" { // it holds nothing now, and has no queue yet
			c.budget = c.server.budget
		}
	}
	c.queue.drain()
	c.client.Trail.End()
	if errors.Is(err, errIsPeer) && keepReading() && c.server.config.Peer(c.ctx, c.client, c.socket, c.reader) {
		c.noteIdentity(nodeID)
		c.client.Observed.Close("it went on as a link between nodes, which is not followed here", false)
		return
	}
	keepReading()
	if c.report(err); c.lingers { // kafka-python drops a reply that it reads together with the connection's end
		c.pause(failureLinger)
	}
	c.hangUp()
}

// interrupt lets replies that are under way go out, unless they are why the connection must end.
func (c *connection) interrupt() {
	if c.stopReading(); c.server.reading.Err() == nil {
		c.hangUp()
	}
}

func (c *connection) stopReading() { _ = c.raw.SetReadDeadline(time.Unix(0, 1)) }

func (c *connection) hangUp() { _ = c.raw.Close() }

// report logs why the connection ends, unless that is the client's affair.
func (c *connection) report(err error) {
	if errors.Is(context.Cause(c.ctx), errEvicted) && !errors.Is(err, errSlowHandshake) {
		err = errEvicted
	}
	if c.noteEnd(err); c.diagnosed || diagnose.IsOversize(err) {
		return
	}
	if err != nil && !errors.Is(err, errHungUp) && !errors.Is(err, ErrNotServing) && !errors.Is(err, errIsPeer) && c.server.reading.Err() == nil {
		c.server.complain("closing a connection", "from", c.raw.RemoteAddr().String(), "listener", c.client.Listener, "cause", err)
	}
}

// guarded keeps a bug that a request reaches from ending the process, which
// may be someone's test.
func (c *connection) guarded(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.config.Logger.Error("a request hit a bug in the broker", "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return do()
}

// touch keeps the connection from timing out as idle. It moves the deadline
// only now and then, since that costs more than a small request.
func (c *connection) touch(elapsed time.Duration) {
	if elapsed-time.Duration(c.touchedAt.Load()) > c.slack() {
		c.extendDeadline()
	}
}

func (c *connection) slack() time.Duration { return c.server.config.MaxIdle / 16 }

func (c *connection) extendDeadline() {
	elapsed := time.Since(c.opened)
	c.touchedAt.Store(int64(elapsed))
	_ = c.raw.SetDeadline(c.opened.Add(elapsed + c.server.config.MaxIdle + c.slack()))
	if c.ctx.Err() != nil {
		c.stopReading()
	}
}

func (c *connection) take(n, size int) error {
	err := c.account.take(n, size)
	if err == nil {
		c.taken += n
	}
	return err
}

func (c *connection) reserve(n int) error {
	if n <= uncountedBytes {
		return nil
	}
	return c.take(n, n)
}

// settle gives back what the current request has.
func (c *connection) settle() {
	c.release(c.taken)
	c.taken = 0
	c.endTurn()
}

func (c *connection) serveRequest() error {
	if c.session != nil && c.session.AwaitsBareMessage() {
		return c.serveBareMessage()
	}
	api, size, err := c.admitFrame()
	if err != nil {
		return err
	}
	isLogin, err := c.screen(api.Key, size)
	if err != nil {
		return err
	}
	if api.Key != kmsg.Produce {
		c.queue.drain()
	}
	correlationID, reply, err := c.answer(api, size, isLogin)
	if err != nil {
		return err
	}
	elapsed := time.Since(c.opened)
	if reply.Await == nil {
		c.noteReply(c.call, &reply, elapsed)
	}
	if c.client.Principal != "" {
		c.touch(elapsed)
	} else {
		c.session.Saw(reply.Response)
	}
	if err = errors.Join(c.respond(correlationID, reply), reply.Close); err == nil && reply.Throttle > 0 {
		c.settle()
		c.pause(min(reply.Throttle, c.server.config.MaxIdle))
		c.touch(time.Since(c.opened))
	}
	c.lingers = isLogin && reply.Close != nil
	return err
}

// answer reads a frame and has it handled. A produce's bytes are given back by then.
func (c *connection) answer(api protocol.API, size int, isLogin bool) (correlationID int32, reply Reply, err error) {
	var frame []byte
	switch {
	case api.Key != kmsg.Produce:
		frame, err = c.readFrame(nil, size)
	case size <= readBufferSize:
		frame, err = c.peek(size)
		defer func() { _, _ = c.reader.Discard(len(frame)) }()
	default:
		var buffer *[]byte
		if buffer, err = c.readPooled(size); buffer != nil {
			frame = *buffer
			defer c.recycle(buffer)
		}
	}
	if c.relax(); err == nil {
		err = c.admit()
	}
	if err != nil {
		return 0, reply, err
	}
	req, err := protocol.ParseRequest(api, frame, c.client.Reserve)
	if err != nil {
		return 0, reply, err
	}
	if c.client.RequestBytes = size; c.client.ID != string(req.ClientID) {
		c.client.ID = string(req.ClientID)
		c.noteIdentity(c.client.ID)
	}
	if c.noteRequest(req.Body); isLogin && c.server.config.Login != nil {
		body := req.Body
		return req.CorrelationID, c.server.config.Login(c.client, body, func() Reply { return c.logIn(body) }), nil
	} else if isLogin {
		return req.CorrelationID, c.logIn(req.Body), nil
	}
	return req.CorrelationID, c.handle(api.Key, req.Body), nil
}

// handle lets a fetch that waits for records be answered early, if others need its memory.
func (c *connection) handle(key kmsg.Key, req kmsg.Request) Reply {
	if key != kmsg.Fetch && key != kmsg.ShareFetch {
		return c.server.handler(c.ctx, c.client, req)
	}
	if c.polling == nil || c.polling.Err() != nil {
		c.renewPolling()
	}
	c.hasten.Store(c.endPoll)
	defer c.hasten.Store(nil)
	return c.server.handler(c.polling, c.client, req)
}

func (c *connection) renewPolling() {
	ctx, cancel := context.WithCancel(c.ctx)
	c.polling, c.endPoll = ctx, &cancel
}
