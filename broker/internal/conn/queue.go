package conn

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/protocol"
)

// maxQueuedReplies bounds how far a connection reads ahead of its replies.
const maxQueuedReplies = 64

// A replyQueue holds replies that wait, or follow one that does. Its writer
// starts with the first and ends with the last, so idle connections have none.
type replyQueue struct {
	mu      sync.Mutex
	changed sync.Cond
	// replies keeps each one until it is written: while there is any, the
	// writer owns the socket's sending side.
	replies []queuedReply
}

type queuedReply struct {
	correlationID int32
	// taken is the memory that its request had.
	taken int
	call  observe.Call
	Reply
}

func (q *replyQueue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.replies) > 0 {
		q.changed.Wait()
	}
}

// respond writes the reply now if it can, and otherwise in its turn.
func (c *connection) respond(correlationID int32, reply Reply) error {
	if reply.Response == nil {
		return nil
	}
	q := &c.queue
	q.mu.Lock()
	if reply.Await == nil && len(q.replies) == 0 {
		q.mu.Unlock()
		return c.write(correlationID, reply)
	}
	defer q.mu.Unlock()
	c.endTurn()
	for len(q.replies) >= maxQueuedReplies {
		q.changed.Wait()
	}
	if memory := weigh(reply.Response); memory > c.taken && memory*(len(q.replies)+1) > uncountedBytes {
		c.owe(memory - c.taken)
		c.taken = memory
	}
	if q.replies = append(q.replies, queuedReply{correlationID, c.taken, c.call, reply}); len(q.replies) == 1 {
		c.server.workers.Go(c.writeQueued)
	}
	c.taken = 0
	return nil
}

// weigh returns about the memory of a reply that waits, which only a produce's does.
func weigh(response kmsg.Response) int {
	elements := 0
	if resp, ok := response.(*kmsg.ProduceResponse); ok {
		for _, t := range resp.Topics {
			elements += max(len(t.Partitions), 1)
			for i := range t.Partitions {
				elements += len(t.Partitions[i].ErrorRecords) / 4 // they share their messages
			}
		}
	}
	return elements * protocol.ElementBytes
}

func (c *connection) writeQueued() {
	q := &c.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.replies) > 0 {
		next := q.replies[0]
		q.mu.Unlock()
		err := c.guarded(func() error {
			if next.Await != nil {
				next.Await(c.server.awaiting)
			}
			elapsed := time.Since(c.opened)
			if c.touch(elapsed); next.Await != nil {
				c.noteReply(next.call, &next.Reply, elapsed)
			}
			return c.write(next.correlationID, next.Reply)
		})
		if c.release(next.taken); err != nil {
			c.report(err)
			c.hangUp()
		}
		q.mu.Lock()
		n := copy(q.replies, q.replies[1:])
		q.replies[n], q.replies = queuedReply{}, q.replies[:n]
		q.changed.Broadcast()
	}
}
