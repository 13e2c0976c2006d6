package chaos

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var (
	schedules = flag.Uint64("schedules", 24, "how many simulated schedules to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first schedule")
	kills     = flag.Int("kills", 3, "how many real leaders to kill")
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

func TestLeaderKills(t *testing.T) {
	const killsPerCluster = 25
	binary := filepath.Join(t.TempDir(), "ottla.exe")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/ottla").CombinedOutput(); err != nil {
		t.Fatalf("cannot build the broker: %v\n%s", err, output)
	}
	count := tally(t)
	for done := 0; done < *kills; done += killsPerCluster {
		t.Run(fmt.Sprint("from-", done), func(t *testing.T) {
			t.Parallel()
			count(KillLeaders(t, binary, min(killsPerCluster, *kills-done)))
		})
	}
}
