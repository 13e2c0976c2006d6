package logdir

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestATokenHasOneHolderAndWakesEveryWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const holders, turns = 16, 300
		var lock token
		var count int
		var all sync.WaitGroup
		for range holders {
			all.Go(func() {
				for turn := range turns {
					lock.lock()
					seen := count
					if turn%7 == 0 {
						time.Sleep(time.Millisecond)
					} else if turn%3 == 0 {
						runtime.Gosched()
					}
					count = seen + 1
					lock.unlock()
				}
			})
		}
		if all.Wait(); count != holders*turns {
			t.Errorf("%d turns were counted, of %d", count, holders*turns)
		}
	})
}

func TestAHolderThatComesRightBackStarvesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lock token
		var served bool
		lock.lock()
		go func() {
			lock.lock()
			served = true
			lock.unlock()
		}()
		for range 2 {
			synctest.Wait()
			lock.unlock()
			lock.lock()
		}
		if lock.unlock(); !served {
			t.Error("the waiter was passed over twice")
		}
	})
}
