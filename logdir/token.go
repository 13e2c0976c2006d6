package logdir

import (
	"sync"
	"sync/atomic"
)

// tokenSpins is about as long as a small append takes, and far below what sleeping and waking cost.
const tokenSpins = 4000

// A token is a lock that may be held across I/O. Waiting for a mutex would stop
// synctest's clock. A channel would hand each turn to a sleeper, so that once one
// append had waited, all later ones would. The zero value is unlocked.
type token struct {
	held atomic.Bool
	// waiting counts those past their spin. While it is 0, unlock needs no mutex.
	waiting atomic.Int32

	mu    sync.Mutex
	freed sync.Cond
	// A waiter that woke in vain is next, so that busy appenders starve nobody.
	promised, handed bool
	heir             sync.Cond
}

func (t *token) lock() {
	for range tokenSpins {
		if !t.held.Load() && t.held.CompareAndSwap(false, true) {
			return
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.freed.L == nil {
		t.freed.L, t.heir.L = &t.mu, &t.mu
	}
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	for woken := false; !t.held.CompareAndSwap(false, true); woken = true {
		if woken && !t.promised {
			for t.promised = true; !t.handed; {
				t.heir.Wait()
			}
			t.promised, t.handed = false, false
			return
		}
		t.freed.Wait()
	}
}

func (t *token) unlock() {
	t.held.Store(false)
	if t.waiting.Load() == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.promised {
		t.freed.Signal()
	} else if t.held.CompareAndSwap(false, true) { // or else whoever took it comes here next
		t.handed = true
		t.heir.Signal()
	}
}
