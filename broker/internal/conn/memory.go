package conn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// holdGrace is how long a connection may keep memory that others wait for.
	holdGrace = time.Second
	// uncountedBytes is what any connection may use without asking.
	uncountedBytes = 16 << 10
)

var errEvicted = errors.New("it held memory that others needed, with a request that it did not finish or a reply that it did not read; see queued.max.request.bytes")

// A budget bounds the memory of all requests and replies under way.
//
// A request takes memory as its bytes arrive, so a promise costs nothing. That
// could leave all of them half read, so one at a time may overdraw. Those that
// wait go smallest first, and close whoever has held memory past the grace.
//
// A reply is counted once it exists. When such debts pass the ceiling, even the
// smallest requests wait.
type budget struct {
	limit, ceiling int
	used           atomic.Int64

	mu        sync.Mutex
	overdrawn *account
	holders   map[*account]struct{}
	waiters   []*waiter // by size, then by arrival
}

// An account is one connection's share. The budget's lock guards it.
type account struct {
	budget *budget
	ctx    context.Context
	evict  context.CancelCauseFunc

	held    int
	since   time.Time // of the last grant or progress
	waiting bool
}

type waiter struct {
	size int // of the whole request
	turn chan struct{}
}

func newBudget(limit, maxRequestBytes int) *budget {
	return &budget{limit: limit, ceiling: limit + maxRequestBytes + limit/2, holders: map[*account]struct{}{}}
}

// admit waits while the budget is past its ceiling.
func (a *account) admit() error {
	if a.budget.used.Load() <= int64(a.budget.ceiling) {
		return nil
	}
	return a.take(0, 0)
}

// take waits for n bytes, for a request that has size in all.
func (a *account) take(n, size int) error {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if (len(b.waiters) == 0 || b.overdrawn == a) && a.grant(n) {
		return nil
	}
	w := &waiter{size, make(chan struct{}, 1)}
	at, _ := slices.BinarySearchFunc(b.waiters, size+1, func(w *waiter, size int) int { return cmp.Compare(w.size, size) })
	b.waiters, a.waiting = slices.Insert(b.waiters, at, w), true
	defer func() {
		at := slices.Index(b.waiters, w)
		b.waiters, a.waiting = slices.Delete(b.waiters, at, at+1), false
		b.wakeFirst()
	}()
	// Each takes its own memory as it wakes, or all would pass on the same few bytes.
	for b.waiters[0] != w || !a.grant(n) {
		var recheck <-chan time.Time
		if b.waiters[0] == w {
			b.evictLaggards()
			recheck = time.After(holdGrace / 10)
		}
		b.mu.Unlock()
		select {
		case <-w.turn:
		case <-recheck:
		case <-a.ctx.Done():
		}
		if b.mu.Lock(); a.ctx.Err() != nil {
			return errHungUp
		}
	}
	return nil
}

func (a *account) grant(n int) bool {
	b := a.budget
	switch used := int(b.used.Load()); {
	case used+n <= b.limit, b.overdrawn == a, n == 0 && used <= b.ceiling:
	case b.overdrawn == nil && used <= b.ceiling:
		b.overdrawn = a
	default:
		return false
	}
	a.add(n)
	return true
}

func (a *account) add(n int) {
	b := a.budget
	b.used.Add(int64(n))
	if a.held += n; a.held == 0 {
		if delete(b.holders, a); b.overdrawn == a {
			b.overdrawn = nil
		}
	} else {
		b.holders[a], a.since = struct{}{}, time.Now()
	}
}

// owe counts memory that is in use already.
func (a *account) owe(n int) {
	if n > 0 {
		a.budget.mu.Lock()
		defer a.budget.mu.Unlock()
		a.add(n)
	}
}

// progress starts the grace again, for a long reply that the client is reading.
func (a *account) progress() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.since = time.Now()
}

func (a *account) release(n int) {
	if n > 0 {
		b := a.budget
		b.mu.Lock()
		defer b.mu.Unlock()
		if a.add(-n); b.overdrawn == a && b.used.Load() <= int64(b.limit) {
			b.overdrawn = nil
		}
		b.wakeFirst()
	}
}

func (b *budget) wakeFirst() {
	if len(b.waiters) > 0 {
		select {
		case b.waiters[0].turn <- struct{}{}:
		default:
		}
	}
}

// evictLaggards spares those that are themselves waiting, unless they alone pass the ceiling.
func (b *budget) evictLaggards() {
	stuck, now := int(b.used.Load()) > b.ceiling, time.Now()
	for a := range b.holders {
		if now.Sub(a.since) > holdGrace && (!a.waiting || stuck) {
			a.evict(errEvicted)
		}
	}
}
