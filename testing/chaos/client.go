package chaos

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/wire"
)

const (
	// brokerTimeoutMs is what requests allow a broker, and clientTimeout is when they give up on it.
	brokerTimeoutMs = 1000
	clientTimeout   = 1500 * time.Millisecond
	minBackoff      = 20 * time.Millisecond
	maxBackoff      = 320 * time.Millisecond
)

// A client talks to one broker at a time, and stays with it until it fails. So it
// goes on trying a deposed leader, as real ones do. One goroutine uses it.
type client struct {
	*workload
	// locate returns the address of the broker to talk to, or nothing.
	locate  func() string
	address string
	conn    *wire.Conn
	backoff time.Duration
}

// connect reports false once the run is over.
func (c *client) connect() bool {
	for c.conn == nil && c.running.Err() == nil {
		c.address = c.locate()
		if c.conn = c.open(c.address); c.conn == nil {
			c.retreat()
		}
	}
	return c.running.Err() == nil
}

// exchange pipelines requests, and returns the responses that came.
func (c *client) exchange(requests ...kmsg.Request) []kmsg.Response {
	return exchange(c.conn, requests...)
}

// retreat follows any failure.
func (c *client) retreat() {
	c.close()
	c.backoff = min(max(2*c.backoff, minBackoff), maxBackoff)
	quorum.Sleep(c.running, c.backoff)
}

// rest follows a success.
func (c *client) rest(atMost time.Duration) {
	c.backoff = 0
	quorum.Sleep(c.running, rand.N(atMost))
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

func exchange(conn *wire.Conn, requests ...kmsg.Request) (responses []kmsg.Response) {
	defer time.AfterFunc(clientTimeout, func() { _ = conn.Close() }).Stop()
	for _, req := range requests {
		if conn.Send(req) != nil {
			return nil
		}
	}
	for _, req := range requests {
		resp, err := conn.Receive(req)
		if err != nil {
			break
		}
		responses = append(responses, resp)
	}
	return responses
}

// only returns the response to a single request, if it came.
func only[T kmsg.Response](responses []kmsg.Response) (resp T, ok bool) {
	if len(responses) == 0 {
		return resp, false
	}
	return responses[0].(T), true
}

// open returns nil if it cannot connect.
func (w *workload) open(address string) *wire.Conn {
	if address == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(w.running, clientTimeout)
	defer cancel()
	socket, err := w.dial(ctx, address)
	if err != nil {
		return nil
	}
	return wire.Over(socket, "chaos")
}

// ask is one request on a connection of its own.
func (w *workload) ask(address string, req kmsg.Request) []kmsg.Response {
	conn := w.open(address)
	if conn == nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	return exchange(conn, req)
}

func (w *workload) anyBroker() string { return w.brokers[rand.N(len(w.brokers))] }

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
