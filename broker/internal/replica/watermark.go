package replica

import (
	"slices"

	"github.com/ottla/ottla/protocol"
)

// A Waker is told that something it waits for may have happened. One Waker can
// watch many partitions, since signals merge.
type Waker chan struct{}

// NewWaker returns a Waker that has not been signalled.
func NewWaker() Waker { return make(Waker, 1) }

func (w Waker) wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// A Watermark is the offset below which every in-sync replica holds the log.
// It only moves forward. Its owner's lock guards it.
type Watermark struct {
	offset  protocol.Offset
	waiters []waiter
}

type waiter struct {
	waker  Waker
	offset protocol.Offset
}

// Advance raises the watermark to the lowest durable end of the in-sync
// replicas. It holds still while they are too few (KIP-966).
func (w *Watermark) Advance(inSync []protocol.Offset, minISR int) {
	if len(inSync) < max(minISR, 1) || slices.Min(inSync) <= w.offset {
		return
	}
	w.offset = slices.Min(inSync)
	w.waiters = slices.DeleteFunc(w.waiters, func(waiter waiter) bool {
		reached := waiter.offset <= w.offset
		if reached {
			waiter.waker.wake()
		}
		return reached
	})
}

// watch wakes waker once, when the watermark reaches offset.
func (w *Watermark) watch(waker Waker, offset protocol.Offset) {
	if offset <= w.offset {
		waker.wake()
		return
	}
	w.waiters = append(w.waiters, waiter{waker, offset})
}

func (w *Watermark) unwatch(waker Waker) {
	w.waiters = slices.DeleteFunc(w.waiters, func(waiter waiter) bool { return waiter.waker == waker })
}

func (w *Watermark) wakeAll() {
	for _, waiter := range w.waiters {
		waiter.waker.wake()
	}
	w.waiters = nil
}

// Watch wakes waker when the high watermark passes the Leader's, the epoch
// ends or the log goes offline. Pair it with Unwatch.
func (l *Leader) Watch(waker Waker) {
	p := l.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.log.Offsets(); err != nil || p.checkLeader(l.Epoch) != nil {
		waker.wake()
		return
	}
	p.watermark.watch(waker, l.HighWatermark+1)
}

// Unwatch undoes Watch.
func (l *Leader) Unwatch(waker Waker) {
	l.partition.mu.Lock()
	defer l.partition.mu.Unlock()
	l.partition.watermark.unwatch(waker)
}
