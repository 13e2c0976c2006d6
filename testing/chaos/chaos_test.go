package chaos

import (
	"flag"
	"fmt"
	"sync"
	"testing"
)

var (
	schedules = flag.Uint64("schedules", 24, "how many simulated schedules to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first schedule")
)

// tally returns where parallel subtests add their totals, which are logged once all have ended.
func tally(t *testing.T) func(Totals) {
	var mu sync.Mutex
	sum := Totals{}
	t.Cleanup(func() { t.Logf("totals:\n%v", sum) })
	return func(totals Totals) {
		mu.Lock()
		defer mu.Unlock()
		for name, count := range totals {
			sum[name] += count
		}
	}
}

func TestSchedules(t *testing.T) {
	count := tally(t)
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			count(Simulate(t, seed))
		})
	}
}
