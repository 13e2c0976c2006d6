package txn

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// callTimeout gives up on a broker that has gone silent.
	callTimeout = 5 * time.Second
	// maxCalls bounds the connections to one broker. It answers one request of a
	// connection at a time, so each call has its own and calls share its syncs.
	maxCalls         = 64
	maxResponseBytes = 16 << 20
)

// Brokers sends requests to other brokers, on connections that it keeps. It has no goroutine.
type Brokers struct {
	connect func(ctx context.Context, broker int32) (net.Conn, error)

	mu    sync.Mutex
	pools map[int32]*pool // nil once closed
}

type pool struct {
	calls chan struct{} // holds a token for each call in flight
	idle  []net.Conn    // guarded by the mutex of Brokers
}

// NewBrokers returns a client without connections.
func NewBrokers(connect func(ctx context.Context, broker int32) (net.Conn, error)) *Brokers {
	return &Brokers{connect: connect, pools: map[int32]*pool{}}
}

// Close ends the idle connections. The others end with their calls.
func (b *Brokers) Close() {
	b.mu.Lock()
	pools := b.pools
	b.pools = nil
	b.mu.Unlock()
	for _, p := range pools {
		for socket := b.takeIdle(p); socket != nil; socket = b.takeIdle(p) {
			_ = socket.Close()
		}
	}
}

// call sends a request of a flexible version, which must be safe to repeat.
func (b *Brokers) call(ctx context.Context, broker int32, req kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	p := b.pool(broker)
	if p == nil {
		return nil, net.ErrClosed
	}
	select {
	case p.calls <- struct{}{}:
		defer func() { <-p.calls }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The broker may have closed a connection while it was idle.
	for socket := b.takeIdle(p); socket != nil; socket = b.takeIdle(p) {
		if resp, err := b.callOn(ctx, p, socket, req); err == nil || ctx.Err() != nil {
			return resp, err
		}
	}
	socket, err := b.connect(ctx, broker)
	if err != nil {
		return nil, err
	}
	return b.callOn(ctx, p, socket, req)
}

func (b *Brokers) callOn(ctx context.Context, p *pool, socket net.Conn, req kmsg.Request) (kmsg.Response, error) {
	stop := context.AfterFunc(ctx, func() { abandon(socket) })
	resp, err := exchange(socket, req)
	if !stop() || err != nil {
		abandon(socket)
		return nil, errors.Join(err, ctx.Err())
	}
	if !b.putIdle(p, socket) {
		_ = socket.Close()
	}
	return resp, nil
}

// abandon also drops what the kernel has yet to deliver. Under the classic
// protocol, a marker that came long after its repetition would end the next transaction.
func abandon(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = socket.Close()
}

func exchange(socket net.Conn, req kmsg.Request) (kmsg.Response, error) {
	if _, err := socket.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("ottla-transactions")).AppendRequest(nil, req, 0)); err != nil {
		return nil, err
	}
	var length [4]byte
	if _, err := io.ReadFull(socket, length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxResponseBytes {
		return nil, fmt.Errorf("a response of %d bytes is too long", size)
	}
	r, resp := kbin.Reader{Src: make([]byte, size)}, req.ResponseKind()
	if _, err := io.ReadFull(socket, r.Src); err != nil {
		return nil, err
	}
	r.Int32() // the correlation id: one request is in flight
	kmsg.SkipTags(&r)
	return resp, resp.ReadFrom(r.Src)
}

func (b *Brokers) pool(broker int32) *pool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pools != nil && b.pools[broker] == nil {
		b.pools[broker] = &pool{calls: make(chan struct{}, maxCalls)}
	}
	return b.pools[broker]
}

func (b *Brokers) takeIdle(p *pool) (socket net.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		socket, p.idle = p.idle[last], p.idle[:last]
	}
	return socket
}

func (b *Brokers) putIdle(p *pool, socket net.Conn) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pools != nil {
		p.idle = append(p.idle, socket)
	}
	return b.pools != nil
}

// errorsOf puts a response's codes in the order of the request. Silence is no success.
func errorsOf(partitions []Partition, codes map[Partition]int16) []error {
	errs := ForAll(partitions, kerr.UnknownServerError)
	for i, p := range partitions {
		if code, ok := codes[p]; ok {
			errs[i] = kerr.ErrorForCode(code)
		}
	}
	return errs
}
