package conn

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

const (
	// maxFrameBeforeLogin is for ApiVersions and SaslHandshake.
	maxFrameBeforeLogin = 16 << 10
	// handshakeBytes is about what a TLS handshake holds, with its stack.
	handshakeBytes = 48 << 10
	// handshakeMemory is for all of them, and for logins. It is apart from that of requests, so that strangers cannot hold up clients.
	handshakeMemory = 48 << 20
)

var errSlowHandshake = errors.New("it was slow over its TLS handshake, and too many others waited for theirs")

type tlsSocket struct {
	*tls.Conn
	under *underTLS
}

// Close skips TLS's farewell, which would wait for a client that does not read.
func (s tlsSocket) Close() error { return s.under.Close() }

type underTLS struct {
	net.Conn
	// onRead, if set, is told of all that arrives.
	onRead func(bytes int) error
}

func (u *underTLS) Read(p []byte) (int, error) {
	n, err := u.Conn.Read(p)
	if u.onRead != nil && err == nil {
		err = u.onRead(n)
	}
	return n, err
}

// secure takes the connection through TLS, if its listener has that, and finds out
// who the client is, unless SASL will.
func (c *connection) secure() error {
	principal := protocol.Anonymous
	if c.listener.TLS != nil {
		socket, err := c.shakeHands()
		if err != nil {
			return err
		}
		if c.socket = socket; c.session == nil {
			if principal, err = c.listener.Principal(socket.ConnectionState()); err != nil {
				return err
			}
		}
	}
	if c.session == nil {
		c.welcome(principal)
	}
	return nil
}

func (c *connection) shakeHands() (tlsSocket, error) {
	memory, arrived, taken := &account{budget: c.server.handshakes, ctx: c.ctx, evict: c.evict}, 0, 0
	defer func() {
		memory.release(taken)
		memory.endTurn()
	}()
	under := &underTLS{Conn: c.socket, onRead: func(bytes int) error {
		arrived += bytes
		needed := handshakeBytes + 2*arrived // crypto/tls holds a message twice
		err := memory.take(needed-taken, needed)
		if err == nil {
			taken = needed
		}
		return err
	}}
	socket := tlsSocket{tls.Server(under, c.listener.TLS), under}
	memory.reading.begin()
	err := socket.Handshake()
	memory.reading.end()
	under.onRead = nil
	switch _, notTLS := errors.AsType[tls.RecordHeaderError](err); {
	case err == nil:
		return socket, nil
	case notTLS:
		c.diagnoseHandshake(err)
		return socket, errors.New("the client does not speak TLS; give it security.protocol=SSL or SASL_SSL")
	case errors.Is(context.Cause(c.ctx), errEvicted):
		return socket, errSlowHandshake
	case arrived == 0, errors.Is(err, io.EOF), errors.Is(err, net.ErrClosed), errors.Is(err, syscall.ECONNRESET):
		return socket, errHungUp
	case errors.Is(err, os.ErrDeadlineExceeded):
		return socket, errStalled
	}
	return socket, fmt.Errorf("the TLS handshake failed: %w", err)
}

// welcome ends the time that a client has to say who it is.
func (c *connection) welcome(principal string) {
	c.client.Principal = principal
	c.noteIdentity(c.client.ID)
	c.extendDeadline()
}

// screen lets through what the login's state allows, and reports whether it is the login's own.
func (c *connection) screen(key kmsg.Key, size int) (own bool, err error) {
	if c.session == nil {
		return false, nil
	}
	if own, err = c.session.Screen(key); err != nil {
		if c.client.Principal == "" {
			c.diagnoseLogin(err)
		}
		return false, err
	}
	if key == kmsg.SASLAuthenticate {
		return own, c.checkLoginSize(size)
	} else if c.client.Principal == "" && size > maxFrameBeforeLogin {
		return false, fmt.Errorf("a request of %d bytes exceeds the limit of %d before a login", size, maxFrameBeforeLogin)
	}
	return own, nil
}

func (c *connection) checkLoginSize(size int) error {
	if size < 0 || size > c.listener.MaxMessageBytes {
		return fmt.Errorf("a login's message of %d bytes exceeds sasl.server.max.receive.size", size)
	}
	return nil
}

// logIn answers a request that is the login's own.
func (c *connection) logIn(req kmsg.Request) (reply Reply) {
	reply.Response, reply.Close = c.session.Answer(c.ctx, req)
	c.afterLoginStep(reply.Close)
	return reply
}

// serveBareMessage serves a login after SaslHandshake v0, which can fail only by closing.
func (c *connection) serveBareMessage() error {
	length, err := c.peek(protocol.LengthSize)
	if err != nil {
		return err
	}
	size := int(int32(binary.BigEndian.Uint32(length)))
	if err := c.checkLoginSize(size); err != nil {
		return err
	}
	_, _ = c.reader.Discard(protocol.LengthSize)
	message, err := c.readFrame(nil, size)
	if err != nil {
		return err
	}
	answer, err := c.session.Step(c.ctx, message)
	if c.afterLoginStep(err); err != nil {
		return err
	}
	return c.send(append(binary.BigEndian.AppendUint32(nil, uint32(len(answer))), answer...))
}

// afterLoginStep delays a failure, which slows the guessing of passwords.
func (c *connection) afterLoginStep(failure error) {
	if failure != nil {
		c.diagnoseLogin(failure)
		c.pause(c.server.config.FailedLoginDelay)
	} else if principal := c.session.Principal(); principal != "" {
		c.welcome(principal)
	}
}

func (c *connection) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.ctx.Done():
	}
}
