package sharestate

import (
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/interbroker"
)

const (
	// maxKeys and maxWriteBatches keep a request within what a broker takes.
	maxKeys         = 500
	maxWriteBatches = 10_000
	// maxWriteCalls is how many writes go to one broker side by side. Those that
	// come meanwhile wait, and leave together.
	maxWriteCalls = 16
)

// remote reaches the coordinators of other brokers. It has no goroutine.
type remote struct {
	client *interbroker.Client

	mu     sync.Mutex
	queues map[int32]*writeQueue // by broker
}

type writeQueue struct {
	calls   chan struct{}  // holds a token for each call in flight
	waiting []*queuedWrite // guarded by the mutex of remote
}

type queuedWrite struct {
	Request
	result chan Result
}

// call sends requests of one group.
func (r *remote) call(ctx context.Context, broker int32, api kmsg.Key, requests []Request) (results []Result) {
	for chunk := range slices.Chunk(requests, maxKeys) {
		resp, err := r.client.Call(ctx, broker, encodeRequest(api, chunk))
		if err != nil {
			return append(results, Failed(len(requests)-len(results), kerr.CoordinatorNotAvailable)...)
		}
		answers := decodeResponse(resp, chunk[0].Group)
		for _, req := range chunk {
			result, ok := answers[req.Key]
			if !ok { // silence is no success
				result = failure(kerr.UnknownServerError)
			}
			results = append(results, result)
		}
	}
	return results
}

// write sends the request when its turn comes, unless another caller has taken it along by then.
func (r *remote) write(ctx context.Context, broker int32, req Request) Result {
	req.Batches = slices.Clone(req.Batches) // that caller may still read them after this one has left
	own := &queuedWrite{req, make(chan Result, 1)}
	q := r.enqueue(broker, own)
	for turn := q.calls; ; turn = nil {
		select {
		case result := <-own.result:
			return result
		case turn <- struct{}{}:
			writes := r.take(q, own)
			for i, result := range r.call(ctx, broker, kmsg.WriteShareGroupState, convert(writes, func(w *queuedWrite) Request { return w.Request })) {
				writes[i].result <- result
			}
			<-q.calls
		case <-ctx.Done():
			r.mu.Lock()
			q.remove(own)
			r.mu.Unlock()
			return failure(kerr.CoordinatorNotAvailable)
		}
	}
}

func (r *remote) enqueue(broker int32, w *queuedWrite) *writeQueue {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[broker]
	if q == nil {
		q = &writeQueue{calls: make(chan struct{}, maxWriteCalls)}
		r.queues[broker] = q
	}
	q.waiting = append(q.waiting, w)
	return q
}

// take returns own, if it still waits, and the writes that can share its request.
func (r *remote) take(q *writeQueue, own *queuedWrite) []*queuedWrite {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !q.remove(own) {
		return nil
	}
	writes, batches, keys := []*queuedWrite{own}, len(own.Batches), map[Key]bool{own.Key: true}
	q.waiting = slices.DeleteFunc(q.waiting, func(w *queuedWrite) bool {
		// A response has one result for each key.
		if w.Group != own.Group || keys[w.Key] || len(writes) == maxKeys || batches+len(w.Batches) > maxWriteBatches {
			return false
		}
		writes, batches, keys[w.Key] = append(writes, w), batches+len(w.Batches), true
		return true
	})
	return writes
}

func (q *writeQueue) remove(w *queuedWrite) bool {
	i := slices.Index(q.waiting, w)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}
