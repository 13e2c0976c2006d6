package logdir

import (
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ottla/ottla/testing/faultfs"
)

// dirtyTable has tombstones and transactions that reach across its segments, and
// takes three cleanings to be rid of them.
func dirtyTable(t *testing.T) *table {
	tb := newTable(t)
	long := strings.Repeat("v", indexInterval)
	tb.rules.SegmentBytes = 2 * indexInterval
	tb.put("a=1 b=1", "c="+long, "d=1")
	tb.putInTransaction(1, "x=1")
	tb.putInTransaction(2, "y=1")
	tb.seal()
	tb.put("a=", "e="+long, "d=2")
	tb.endTransaction(1, false)
	tb.seal()
	tb.endTransaction(2, true)
	tb.put("y=", "b=2 f=1")
	tb.seal()
	tb.put("g=1")
	return tb
}

func (tb *table) compactFully() (err error) {
	tb.log.ExpireProducers(math.MaxInt64)
	for i := 0; i < 3 && err == nil; i++ {
		err = tb.tryCompact()
	}
	return err
}

func TestCompactionSurvivesAFaultAtEveryStep(t *testing.T) {
	faults := map[string]func(*faultfs.Disk, uint64) error{
		"one error": func(*faultfs.Disk, uint64) error { return errors.New("the disk refused") },
	}
	for name, crash := range crashes() {
		faults[name] = func(d *faultfs.Disk, seed uint64) error { crash(d, seed); return nil }
	}
	for name, fault := range faults {
		step := int64(1)
		for reached := true; reached; step++ {
			synctest.Test(t, func(t *testing.T) {
				tb := dirtyTable(t)
				defer tb.close()
				defer func() {
					if t.Failed() {
						t.Logf("%s at step %d", name, step)
					}
				}()
				synctest.Wait()
				var steps atomic.Int64
				tb.disk.SetHook(func(faultfs.Step) error {
					if steps.Add(1) == step {
						return fault(tb.disk, uint64(step))
					}
					return nil
				})
				err := tb.compactFully()
				if reached = steps.Load() >= step; !reached {
					tb.check(err)
				}
				if name == "one error" && tb.log.offline() == nil {
					tb.wantValues()
				}
				tb.disk.SetHook(nil)
				tb.reopen()
				tb.wantValues()
				tb.disk.CutPower(0, 0) // what recovery did must last too
				tb.reopen()
				tb.wantValues()
				tb.check(tb.compactFully())
				tb.wantValues()
				tb.wantOnlyLastValuesFoundByTime()
				synctest.Wait()
				if left := append(tb.files(tempSuffix), tb.files(swapSuffix)...); len(left) > 0 || strings.Contains(tb.describe(), "abort") {
					t.Fatalf("left %v, and %s", left, tb.describe())
				}
			})
		}
		if step < 150 {
			t.Errorf("compaction took only %d steps", step)
		}
	}
}
