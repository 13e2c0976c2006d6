package broker

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
)

// directCalls are the console's requests, which come on no connection. Like those
// that do, they are ended and waited for before any part of the broker closes.
type directCalls struct {
	handler conn.Handler
	life    context.Context
	end     context.CancelFunc

	mu      sync.Mutex // orders a call's beginning and the end of life
	running sync.WaitGroup
}

func newDirectCalls(handler conn.Handler) *directCalls {
	life, end := context.WithCancel(context.Background())
	return &directCalls{handler: handler, life: life, end: end}
}

func (d *directCalls) handle(ctx context.Context, from conn.Client, req kmsg.Request) conn.Reply {
	if !d.begin() {
		return conn.Reply{Close: conn.ErrNotServing}
	}
	defer d.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	reply := d.handler(ctx, from, req)
	if reply.Await != nil {
		reply.Await(ctx)
		reply.Await = nil
	}
	return reply
}

func (d *directCalls) begin() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Err() != nil {
		return false
	}
	d.running.Add(1)
	return true
}

func (d *directCalls) close() {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.running.Wait()
}
