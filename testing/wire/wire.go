// Package wire is a bare Kafka connection for tests and benchmarks: it sends
// each request at the version that it states, and never retries.
package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Timeout bounds each send and each receive.
const Timeout = 30 * time.Second

// A Conn may have one goroutine sending while another receives.
type Conn struct {
	net.Conn
	reader    *bufio.Reader
	formatter *kmsg.RequestFormatter
	out, in   []byte
}

// Dial connects with the given client id.
func Dial(ctx context.Context, address, clientID string) (*Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return Over(socket, clientID), nil
}

// Over speaks on a connection that is already made.
func Over(socket net.Conn, clientID string) *Conn {
	return &Conn{Conn: socket, reader: bufio.NewReader(socket), formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))}
}

// Frame encodes a request. Its key serves as the correlation id.
func (c *Conn) Frame(dst []byte, req kmsg.Request) []byte {
	return c.formatter.AppendRequest(dst, req, int32(req.Key()))
}

// Send writes a request and does not wait for its response.
func (c *Conn) Send(req kmsg.Request) error {
	c.out = c.Frame(c.out[:0], req)
	return c.SendFrame(c.out)
}

// SendFrame writes bytes as they are.
func (c *Conn) SendFrame(frame []byte) error {
	if err := c.SetWriteDeadline(time.Now().Add(Timeout)); err != nil {
		return err
	}
	_, err := c.Write(frame)
	return err
}

// ReceiveBody reads the next response, which must be to req, and returns what
// follows its header. The bytes are valid until the next receive.
func (c *Conn) ReceiveBody(req kmsg.Request) ([]byte, error) {
	if err := c.SetReadDeadline(time.Now().Add(Timeout)); err != nil {
		return nil, err
	}
	length, err := c.reader.Peek(4)
	if err != nil {
		return nil, err
	}
	size := 4 + int(binary.BigEndian.Uint32(length))
	c.in = slices.Grow(c.in[:0], size)[:size]
	if _, err := io.ReadFull(c.reader, c.in); err != nil {
		return nil, err
	}
	r := kbin.Reader{Src: c.in[4:]}
	if id := r.Int32(); id != int32(req.Key()) {
		return nil, fmt.Errorf("the response has correlation id %d, not %d", id, req.Key())
	}
	if req.IsFlexible() && req.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&r)
	}
	if !r.Ok() {
		return nil, errors.New("the response's header is cut short")
	}
	return r.Src, nil
}

// Receive reads and decodes the next response, which must be to req. Its byte
// slices are valid until the next receive.
func (c *Conn) Receive(req kmsg.Request) (kmsg.Response, error) {
	body, err := c.ReceiveBody(req)
	if err != nil {
		return nil, err
	}
	resp := req.ResponseKind()
	return resp, resp.ReadFrom(body)
}

// Request sends req and receives its response, so that a Conn is a kmsg.Requestor.
func (c *Conn) Request(_ context.Context, req kmsg.Request) (kmsg.Response, error) {
	if err := c.Send(req); err != nil {
		return nil, err
	}
	return c.Receive(req)
}
