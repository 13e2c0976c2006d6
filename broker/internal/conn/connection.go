package conn

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

const (
	// readBufferSize is what an idle connection holds, and fits most requests.
	readBufferSize = 4096
	// firstFrameBytes is all that a frame's length alone can make us allocate.
	firstFrameBytes = 16 << 10
)

// errHungUp stands for any failure of the socket, which is the client's affair.
var errHungUp = errors.New("the client has gone")

// ErrNotServing is a reason to close that needs no line in the log.
var ErrNotServing = errors.New("this node does not serve clients, or not yet")

type connection struct {
	server *Server
	socket net.Conn
	reader *bufio.Reader
	client Client
	queue  replyQueue
	// touchedAt is when the idle deadline was last moved, since opened.
	opened    time.Time
	touchedAt atomic.Int64
}

func newConnection(s *Server, listener string, socket net.Conn) *connection {
	host, _, _ := net.SplitHostPort(socket.RemoteAddr().String())
	c := &connection{
		server: s, socket: socket, reader: bufio.NewReaderSize(socket, readBufferSize),
		client: Client{Host: host, Listener: listener}, opened: time.Now(),
	}
	c.queue.changed.L = &c.queue.mu
	return c
}

func (c *connection) serve() {
	c.extendDeadline(c.opened)
	keepReading := context.AfterFunc(c.server.reading, c.stopReading)
	defer keepReading()
	if c.isPeer() {
		if !keepReading() || !c.server.config.Peer(c.server.reading, c.client.Listener, c.socket, c.reader) {
			c.hangUp()
		}
		return
	}
	defer context.AfterFunc(c.server.awaiting, c.hangUp)()
	var err error
	for err == nil && c.server.reading.Err() == nil {
		err = c.guarded(c.serveRequest)
	}
	c.queue.drain()
	c.fail(err)
}

func (c *connection) isPeer() bool {
	if c.server.config.Peer == nil {
		return false
	}
	// A frame of a bad size is refused without a wait for its key.
	prefix, err := c.reader.Peek(protocol.LengthSize)
	if err == nil {
		_, err = protocol.FrameSize(prefix, c.server.config.MaxRequestBytes)
	}
	if err == nil {
		prefix, err = c.reader.Peek(protocol.LengthSize + 2)
	}
	return err == nil && binary.BigEndian.Uint16(prefix[protocol.LengthSize:]) == protocol.PeerKey
}

func (c *connection) stopReading() { _ = c.socket.SetReadDeadline(time.Unix(0, 1)) }

func (c *connection) hangUp() { _ = c.socket.Close() }

func (c *connection) fail(err error) {
	if err != nil && !errors.Is(err, errHungUp) && !errors.Is(err, ErrNotServing) {
		c.server.complain("closing a connection",
			"from", c.socket.RemoteAddr().String(), "listener", c.client.Listener, "cause", err)
	}
	c.hangUp()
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
func (c *connection) touch() {
	if elapsed := time.Since(c.opened); elapsed-time.Duration(c.touchedAt.Load()) > c.slack() {
		c.touchedAt.Store(int64(elapsed))
		c.extendDeadline(c.opened.Add(elapsed))
	}
}

func (c *connection) slack() time.Duration { return c.server.config.MaxIdle / 16 }

func (c *connection) extendDeadline(now time.Time) {
	_ = c.socket.SetDeadline(now.Add(c.server.config.MaxIdle + c.slack()))
	if c.server.reading.Err() != nil {
		c.stopReading()
	}
}

func (c *connection) serveRequest() error {
	api, size, err := c.admit()
	if err != nil {
		return err
	}
	var frame []byte
	switch {
	case api.Key != kmsg.Produce:
		c.queue.drain()
		frame, err = c.readFrame(nil, size)
	case size <= readBufferSize:
		frame, err = c.reader.Peek(size)
		defer func() { _, _ = c.reader.Discard(len(frame)) }()
	default:
		buffer := c.server.frames.Get().(*[]byte)
		defer c.server.frames.Put(buffer)
		frame, err = c.readFrame((*buffer)[:0], size)
		*buffer = frame
	}
	if err != nil {
		return errHungUp
	}
	req, err := protocol.ParseRequest(api, frame)
	if err != nil {
		return err
	}
	if c.client.ID != string(req.ClientID) {
		c.client.ID = string(req.ClientID)
	}
	reply := c.server.handler(c.server.reading, c.client, req.Body)
	c.touch()
	return errors.Join(c.respond(req.CorrelationID, reply), reply.Close)
}

// admit refuses a frame by its first bytes, before any memory is spent on it.
func (c *connection) admit() (api protocol.API, size int, err error) {
	prefix, err := c.reader.Peek(protocol.LengthSize)
	if err != nil {
		return api, 0, errHungUp
	}
	if size, err = protocol.FrameSize(prefix, c.server.config.MaxRequestBytes); err != nil {
		return api, 0, err
	}
	if prefix, err = c.reader.Peek(protocol.PrefixSize); err != nil {
		return api, 0, errHungUp
	}
	api, err = protocol.Admit(prefix[protocol.LengthSize:], size)
	_, _ = c.reader.Discard(protocol.LengthSize)
	return api, size, err
}

// readFrame at most doubles the frame for each part that has really arrived.
func (c *connection) readFrame(frame []byte, size int) ([]byte, error) {
	for len(frame) < size {
		if len(frame) == cap(frame) {
			frame = slices.Grow(frame, min(size-len(frame), max(len(frame), firstFrameBytes)))
		}
		n, err := io.ReadFull(c.reader, frame[len(frame):min(size, cap(frame))])
		if frame = frame[:len(frame)+n]; err != nil {
			return frame, err
		}
	}
	return frame, nil
}
