package conn

import (
	"errors"
	"sync/atomic"
	"time"
)

const (
	// clientGrace is how long a client may take over one step, while others wait for memory.
	clientGrace = time.Second
	// brokerGrace is for a request that waits for the broker, as a join does for its group.
	brokerGrace     = 5 * time.Second
	reclaimInterval = clientGrace / 10
)

var errEvicted = errors.New("it sat on memory that others needed, as with a request that it did not finish or a reply that it did not read; see queued.max.request.bytes")

// stepOf is how much of a frame a client must move within the grace. It grows with
// the frame, so that no trickle can keep a large one for long.
func stepOf(frameBytes int) int { return max(frameBytes/16, 64<<10) }

// A watch shows whether one direction of a socket is stuck. The connection reads
// no clock for it: only those that wait for memory do.
type watch struct {
	steps atomic.Uint32 // odd during a step

	// The budget's lock guards these.
	seen   uint32
	seenAt time.Time
}

func (w *watch) begin() { w.steps.Add(1) }
func (w *watch) end()   { w.steps.Add(1) }

// look reports whether a step is under way, and whether it has outlasted the grace.
func (w *watch) look(now time.Time) (busy, late bool) {
	if steps := w.steps.Load(); steps != w.seen {
		w.seen, w.seenAt = steps, now
	}
	busy = w.seen%2 == 1
	return busy, busy && now.Sub(w.seenAt) >= clientGrace
}

// reclaim frees memory for the first in a line, who has waited since began. It spares
// clients that keep moving, and for longer those that the broker itself holds up.
func (b *budget) reclaim(l *line, began time.Time) {
	now := time.Now()
	if now.Sub(l.reclaimedAt) < reclaimInterval {
		return
	}
	l.reclaimedAt = now
	for a := range b.holders {
		if l == &b.large && l.overdrawn != nil && l.overdrawn != a { // it alone is in the way
			continue
		}
		if a.waiting {
			a.reading.seenAt = now
		}
		reading, lateReading := a.reading.look(now)
		writing, lateWriting := a.writing.look(now)
		overdue := now.Sub(began) >= brokerGrace && now.Sub(a.since) >= brokerGrace
		switch hasten := a.hasten.Load(); {
		case lateReading, lateWriting:
			a.evict(errEvicted)
		case a.waiting:
			if overdue && l.overdrawn == nil { // no request is left that could finish
				a.evict(errEvicted)
			}
		case hasten != nil:
			if now.Sub(a.since) >= clientGrace/2 {
				(*hasten)()
			}
		case overdue && !reading && !writing:
			a.evict(errEvicted)
		}
	}
}
