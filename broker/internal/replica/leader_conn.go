package replica

import (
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

const (
	fetchVersion = 18
	dialTimeout  = 2 * time.Second
	// fetchTimeout gives up on a leader that has gone silent without being replaced.
	fetchTimeout = 10 * time.Second
)

// A leaderConn is a fetcher's connection, made on demand.
type leaderConn struct {
	set    *Set
	leader int32
	socket net.Conn
	out    []byte
}

func (c *leaderConn) close() {
	if c.socket != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
}

// Connect opens a connection to a broker's inter-broker listener.
func (s *Set) Connect(ctx context.Context, id int32) (net.Conn, error) {
	broker := s.Image().Broker(id)
	if broker == nil || s.config.Cluster == nil {
		return nil, errors.New("it is not registered")
	}
	listener := s.config.Cluster.InterBrokerListener
	endpoint, ok := broker.Endpoint(listener)
	if !ok {
		return nil, fmt.Errorf("it has no listener named %s; give all brokers the same inter.broker.listener.name", listener)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return s.dial(ctx, endpoint.Address())
}

// fetch hands the response to receive, whose records are valid only during the
// call. The context ends only the wait: a response that has begun is read.
func (c *leaderConn) fetch(ctx context.Context, req *kmsg.FetchRequest, receive func(*kmsg.FetchResponse) error) error {
	if c.socket == nil {
		socket, err := c.set.Connect(ctx, c.leader)
		if err != nil {
			return err
		}
		c.socket = socket
	}
	socket := c.socket
	_ = socket.SetDeadline(time.Now().Add(fetchTimeout))
	hangUp := func() { _ = socket.Close() }
	defer context.AfterFunc(c.set.running, hangUp)()
	stop := context.AfterFunc(ctx, hangUp)
	c.out = kmsg.NewRequestFormatter(kmsg.FormatterClientID("ottla-follower")).AppendRequest(c.out[:0], req, 0)
	var length [4]byte
	_, err := socket.Write(c.out)
	if err == nil {
		_, err = io.ReadFull(socket, length[:])
	}
	if !stop() || err != nil {
		return errors.Join(err, ctx.Err())
	}
	size := int(binary.BigEndian.Uint32(length[:]))
	if size > fetchResponseBytes+c.set.config.MaxRequestBytes {
		return fmt.Errorf("a response of %d bytes is too long", size)
	}
	buffer := c.set.buffers.Get().(*[]byte)
	defer c.set.buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if _, err := io.ReadFull(socket, *buffer); err != nil {
		return err
	}
	r, resp := kbin.Reader{Src: *buffer}, req.ResponseKind().(*kmsg.FetchResponse)
	r.Int32() // the correlation id: one request is in flight
	kmsg.SkipTags(&r)
	if err := resp.ReadFrom(r.Src); err != nil {
		return err
	}
	return receive(resp)
}
