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

// Wake never blocks.
func (w Waker) Wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// A Watermark is an offset that rises, and those who wait for it to. Its owner's
// lock guards it.
type Watermark struct {
	offset  protocol.Offset
	waiters []waiter
}

type waiter struct {
	waker  Waker
	offset protocol.Offset
}

// raise reports whether the watermark moved.
func (w *Watermark) raise(offset protocol.Offset) bool {
	if offset <= w.offset {
		return false
	}
	w.offset = offset
	w.waiters = slices.DeleteFunc(w.waiters, func(waiter waiter) bool {
		reached := waiter.offset <= w.offset
		if reached {
			waiter.waker.Wake()
		}
		return reached
	})
	return true
}

// watch wakes waker once, when the watermark reaches offset.
func (w *Watermark) watch(waker Waker, offset protocol.Offset) {
	if offset <= w.offset {
		waker.Wake()
		return
	}
	w.waiters = append(w.waiters, waiter{waker, offset})
}

func (w *Watermark) unwatch(waker Waker) {
	w.waiters = slices.DeleteFunc(w.waiters, func(waiter waiter) bool { return waiter.waker == waker })
}

func (w *Watermark) wakeAll() {
	for _, waiter := range w.waiters {
		waiter.waker.Wake()
	}
	w.waiters = nil
}

// An Interest is what ends a fetch's wait.
type Interest struct {
	Commits bool // a rise of the high watermark
	Appends bool // a rise of a leader's end or start
}

// Watch wakes waker when the replica has moved on from the view, the epoch ends
// or the log goes offline. Pair it with Unwatch.
func (v *View) Watch(waker Waker, interest Interest) {
	p := v.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	if offsets, err := p.log.Offsets(); err != nil || p.checkEpoch(v.Epoch) != nil || interest.Appends && offsets.Start != v.Start {
		waker.Wake()
		return
	}
	if interest.Commits {
		p.watermark.watch(waker, v.HighWatermark+1)
	}
	if interest.Appends && p.leadership != nil {
		p.leadership.end.watch(waker, v.End+1)
	}
}

// Unwatch undoes Watch.
func (v *View) Unwatch(waker Waker) {
	p := v.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watermark.unwatch(waker)
	if lead := p.leadership; lead != nil {
		lead.end.unwatch(waker)
		lead.lowWatermark.unwatch(waker)
	}
}
