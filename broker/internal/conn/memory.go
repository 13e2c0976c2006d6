package conn

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// uncountedBytes is what any connection may use without asking.
	uncountedBytes = 16 << 10
	// yieldPerByte is how long a waiting request lets smaller ones pass: a second for each MiB.
	yieldPerByte = time.Microsecond
)

// A budget bounds the memory of all requests and replies under way.
//
// A request takes memory as its bytes arrive, so a promise costs nothing. That
// could leave all of them half read, so one at a time may overdraw. Large requests
// have a line of their own and only half of the limit, so they never hold up the rest.
// Whoever is first in a line closes the connections that sit on memory.
//
// A reply is counted once it exists. When such debts pass the ceiling, even the
// smallest requests wait.
type budget struct {
	ceiling int
	used    atomic.Int64

	mu           sync.Mutex
	usual, large line
	holders      map[*account]struct{}
}

type line struct {
	limit       int
	overdrawn   *account
	waiters     []*waiter // by when they are due
	reclaimedAt time.Time
}

type waiter struct {
	due  time.Time
	turn chan struct{}
}

// An account is one connection's share.
type account struct {
	budget *budget
	ctx    context.Context
	evict  context.CancelCauseFunc
	// hasten is set during a fetch, and ends its wait.
	hasten           atomic.Pointer[context.CancelFunc]
	reading, writing watch
	// These two are for the connection's own goroutine, which alone takes.
	overdrew bool
	queuedAt time.Time // when the request first waited, so that it keeps its place as it grows

	// The budget's lock guards the rest.
	held    int
	since   time.Time // when held last changed
	waiting bool
}

func newBudget(limit, maxRequestBytes int) *budget {
	limit = min(limit, math.MaxInt/4) // so that no sum overflows
	return &budget{
		ceiling: limit + limit/2 + maxRequestBytes, usual: line{limit: limit}, large: line{limit: limit / 2},
		holders: map[*account]struct{}{},
	}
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
	l := &b.usual
	if size > l.limit/8 || b.large.overdrawn == a {
		l = &b.large
	}
	if (len(l.waiters) == 0 || l.overdrawn == a) && a.grant(l, n, size) {
		return nil
	}
	return a.await(l, n, size)
}

func (a *account) await(l *line, n, size int) error {
	b, began := a.budget, time.Now()
	if a.queuedAt.IsZero() {
		a.queuedAt = began
	}
	w := &waiter{a.queuedAt, make(chan struct{}, 1)}
	if a.held == 0 && l == &b.usual { // to finish what is half done frees memory, and large ones would yield for minutes
		w.due = w.due.Add(time.Duration(size) * yieldPerByte)
	}
	at, _ := slices.BinarySearchFunc(l.waiters, w.due.Add(1), func(w *waiter, due time.Time) int { return w.due.Compare(due) })
	l.waiters, a.waiting = slices.Insert(l.waiters, at, w), true
	defer func() {
		at := slices.Index(l.waiters, w)
		l.waiters, a.waiting = slices.Delete(l.waiters, at, at+1), false
		l.wakeFirst()
	}()
	// Each takes its own memory as it wakes, or all would pass on the same few bytes.
	for l.waiters[0] != w || !a.grant(l, n, size) {
		var recheck <-chan time.Time
		if l.waiters[0] == w {
			b.reclaim(l, began)
			recheck = time.After(reclaimInterval)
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

func (a *account) grant(l *line, n, size int) bool {
	b := a.budget
	used := int(b.used.Load())
	counted := used
	if other := b.large.overdrawn; other != nil && l == &b.usual {
		counted -= other.held
	}
	switch {
	case l.overdrawn == a, n == 0 && used <= b.ceiling, counted+n <= l.limit && used <= b.ceiling:
	case l.overdrawn == nil && (used+size <= b.ceiling || used <= b.usual.limit):
		l.overdrawn, a.overdrew = a, true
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
		delete(b.holders, a)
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

func (a *account) release(n int) {
	if n > 0 {
		b := a.budget
		b.mu.Lock()
		defer b.mu.Unlock()
		a.add(-n)
		b.usual.wakeFirst()
		b.large.wakeFirst()
	}
}

// endTurn gives up the place in line, and lets another overdraw. It must come
// before any wait for replication, whose fetches may need to.
func (a *account) endTurn() {
	if a.queuedAt = (time.Time{}); !a.overdrew {
		return
	}
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.overdrew = false
	for _, l := range [...]*line{&b.usual, &b.large} {
		if l.overdrawn == a {
			l.overdrawn = nil
			l.wakeFirst()
		}
	}
}

func (l *line) wakeFirst() {
	if len(l.waiters) > 0 {
		select {
		case l.waiters[0].turn <- struct{}{}:
		default:
		}
	}
}
