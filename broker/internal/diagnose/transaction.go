package diagnose

import (
	"fmt"
	"sync"
	"time"

	"github.com/ottla/ottla/protocol"
)

const (
	// blockingAfter is longer than Kafka Streams takes to get over a crash, and shorter than clients' default timeouts.
	blockingAfter = 30 * time.Second
	maxStalls     = 16384
)

// A Stall is a partition at whose last stable offset a read_committed consumer waits, with records beyond it.
type Stall struct {
	Topic                     string
	Partition                 protocol.PartitionID
	LastStable, HighWatermark protocol.Offset
}

// A Blocker is the open transaction that starts at a last stable offset.
type Blocker struct {
	ProducerID int64
	// These are known only if this broker is also its coordinator.
	TransactionalID string
	Timeout         time.Duration
	// IsOpen must not wait.
	IsOpen func() bool
}

type stalls struct {
	mu          sync.Mutex
	byPartition map[protocol.PartitionID]stall
}

type stall struct {
	offset      protocol.Offset
	since, last time.Time
	blocker     *Blocker
}

// Stalled notes a fetch that a transaction has left empty. If that has gone on too
// long and the board does not know the transaction yet, it returns true, and wants BlockedBy.
func (b *Board) Stalled(s Stall) (wantsBlocker bool) {
	if b == nil {
		return false
	}
	known := b.stalls.note(s, nil)
	if known.blocker != nil {
		b.raise(known.finding(s))
	}
	return known.blocker == nil && known.last.Sub(known.since) >= blockingAfter
}

// BlockedBy names the transaction behind a stall.
func (b *Board) BlockedBy(s Stall, blocker *Blocker) { b.raise(b.stalls.note(s, blocker).finding(s)) }

func (all *stalls) note(s Stall, blocker *Blocker) stall {
	all.mu.Lock()
	defer all.mu.Unlock()
	now := time.Now()
	known, ok := all.byPartition[s.Partition]
	if !ok {
		if all.byPartition == nil {
			all.byPartition = make(map[protocol.PartitionID]stall)
		}
		makeRoom(all.byPartition, maxStalls, func(other stall) time.Time { return other.last })
	}
	if !ok || known.offset != s.LastStable {
		known = stall{offset: s.LastStable, since: now}
	}
	if known.last = now; blocker != nil {
		known.blocker = blocker
	}
	all.byPartition[s.Partition] = known
	return known
}

func (known stall) finding(s Stall) finding {
	t := known.blocker
	whose, ends := fmt.Sprintf("producer %d", t.ProducerID), "its transaction.timeout.ms has passed. `kafka-transactions.sh list` gives the producer's transactional.id"
	if t.TransactionalID != "" {
		whose, ends = fmt.Sprintf("%s (producer %d)", quote(t.TransactionalID), t.ProducerID), fmt.Sprintf("it has been open for its transaction.timeout.ms, %s", t.Timeout)
	}
	return finding{
		kind: BlockingTransaction, key: key{Subject{Topic: s.Topic, TransactionalID: t.TransactionalID}, fmt.Sprint(t.ProducerID)}, persists: t.IsOpen,
		text: fmt.Sprintf("An open transaction of %s has held read_committed consumers at offset %d of topic %s, partition %d, for %s. The partition ends at offset %d.",
			whose, s.LastStable, quote(s.Topic), s.Partition.Index, known.last.Sub(known.since).Round(time.Second), s.HighWatermark),
		remedy: "Have the producer commit or abort sooner. If it has died, start one with the same transactional.id, which aborts the transaction. Otherwise the broker does once " + ends + ".",
	}
}
