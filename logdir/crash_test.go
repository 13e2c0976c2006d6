package logdir

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/faultfs"
)

// An action is done to a log and, as if it succeeded, to a model.
type action func(r *rig, m *model) error

func appendBatches(n int, epoch protocol.LeaderEpoch) action {
	return func(r *rig, m *model) error {
		var err error
		for range n {
			b := makeBatch(byte(m.end)+byte(epoch), 2500, int64(m.end), int64(m.end))
			b.SetProducer(9, int16(epoch), int32(len(m.live(0))-firstOfEpoch(m, epoch))*2)
			b.Stamp(m.end, epoch)
			m.append(b)
			if err == nil {
				_, err = r.log.Append(b, epoch, smallRolls, 0)
			}
		}
		if err != nil {
			return err
		}
		return r.awaitDurable(m.end)
	}
}

func firstOfEpoch(m *model, epoch protocol.LeaderEpoch) (i int) {
	for i < len(m.batches) && m.batches[i].LeaderEpoch() < epoch {
		i++
	}
	return i
}

func truncateTo(offset protocol.Offset) action {
	return func(r *rig, m *model) error {
		m.truncate(offset)
		return r.log.Truncate(offset, 0)
	}
}

func deleteBefore(offset protocol.Offset) action {
	return func(r *rig, m *model) error {
		m.start = offset
		return r.log.DeleteBefore(offset)
	}
}

func saveAll(r *rig, _ *model) error {
	if err := r.log.save(0); err != nil {
		return err
	}
	return r.dir.writeCheckpoint()
}

func removeLog(r *rig, m *model) error {
	*m = model{}
	return r.dir.Remove([]protocol.PartitionID{testID})
}

// Three batches fill a segment, and each holds two offsets.
var crashScript = []action{
	appendBatches(1, 0), appendBatches(7, 0), saveAll, truncateTo(9), appendBatches(5, 1), deleteBefore(7), saveAll,
	appendBatches(2, 1), truncateTo(20), deleteBefore(20), appendBatches(2, 2), truncateTo(3), appendBatches(4, 3), saveAll,
	transact(3, 4), saveAll, truncateTo(24), deleteBefore(17), transact(1, 5), removeLog,
}

// runUntilCrash returns the model before and after the action that the crash interrupted.
func runUntilCrash(r *rig, step int64, crash func()) (before, after model, crashed bool) {
	var steps atomic.Int64
	r.disk.SetHook(func(faultfs.Step) error {
		if steps.Add(1) == step {
			crash()
		}
		return nil
	})
	for _, act := range crashScript {
		before = after
		if err := act(r, &after); err != nil {
			if steps.Load() < step {
				r.t.Fatalf("failed with no crash: %v", err)
			}
			break
		}
		before = after
	}
	r.close()
	r.disk.SetHook(nil)
	return before, after, steps.Load() >= step
}

// between reports whether the log holds a state that an interrupted action may leave.
func between(r *rig, before, after model) bool {
	got := r.offsets()
	if got.Start == 0 && got.End == 0 && len(after.batches) == 0 { // a reset passes through nothing
		return true
	}
	short, long := before, after
	if short.end > long.end {
		short, long = long, short
	}
	if got.Start != before.start && got.Start != after.start || got.End < short.end || got.End > long.end {
		return false
	}
	long.truncate(got.End)
	long.start = got.Start
	r.checkTransactions(long, got.Start, got.End, 1)
	return got.Start == got.End || sameBatches(r.scanned(), long.live(got.Start))
}

func crashes() map[string]func(*faultfs.Disk, uint64) {
	return map[string]func(*faultfs.Disk, uint64){
		"kill":      func(d *faultfs.Disk, _ uint64) { d.Kill() },
		"lose all":  func(d *faultfs.Disk, seed uint64) { d.CutPower(seed, 0) },
		"lose half": func(d *faultfs.Disk, seed uint64) { d.CutPower(seed, 0.5) },
		"lose few":  func(d *faultfs.Disk, seed uint64) { d.CutPower(seed, 0.9) },
	}
}

func TestCrashAtEveryStep(t *testing.T) {
	for name, crash := range crashes() {
		step := int64(1)
		for crashed := true; crashed; step++ {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, true)
				defer r.close()
				var before, after model
				before, after, crashed = runUntilCrash(r, step, func() { crash(r.disk, uint64(step)) })
				r.open()
				if !between(r, before, after) {
					t.Fatalf("%s at step %d left %+v, between %s and %s", name, step, r.offsets(), before.span(), after.span())
				}
				// What recovery calls durable must survive a second, total, power cut.
				recovered := r.offsets()
				r.disk.CutPower(0, 0)
				r.reopen()
				if got := r.offsets(); got.End < recovered.Durable && len(after.batches) > 0 {
					t.Fatalf("%s at step %d recovered %+v, and then kept %+v", name, step, recovered, got)
				}
			})
		}
		if step < 150 {
			t.Errorf("the script took only %d steps", step)
		}
	}
}

func (m *model) span() string { return fmt.Sprintf("%d to %d", m.start, m.end) }
