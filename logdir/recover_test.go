package logdir

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/faultfs"
)

var filledBatchSize = int64(len(makeBatch(0, 1000, 0)))

func (r *rig) contentsOf(names []string) (all [][]byte) {
	for _, name := range names {
		data, err := readFile(r.disk.Mount(), name, math.MaxInt32)
		r.check(err)
		all = append(all, data)
	}
	return all
}

func TestTornTailIsCutAndReported(t *testing.T) {
	r := newRig(t, true)
	defer r.close()
	r.fill(3, noRolls)
	r.close()
	name := r.files(segmentSuffix)[0]
	f, _ := r.disk.Mount().Open(name)
	_, _ = f.WriteAt(makeBatch(0, 1000, 0)[:500], 3*filledBatchSize)
	r.open()
	if size, _ := f.Size(); r.offsets().End != 3 || size != 3*filledBatchSize {
		t.Errorf("the log spans %+v in %d bytes", r.offsets(), size)
	}
	r.wantLogged("cutting", name, fmt.Sprint("position=", 3*filledBatchSize))
}

func TestDamageIsReportedAndNeverCut(t *testing.T) {
	remove := func(r *rig, name string) { r.check(r.disk.Mount().Remove(name)) }
	for name, test := range map[string]struct {
		harm    func(r *rig, segments []string) (report string)
		repairs protocol.Offset
	}{
		"a byte of the active segment": {func(r *rig, s []string) string {
			r.flip(s[2], filledBatchSize+100)
			return fmt.Sprintf("%s is damaged at position %d", s[2], filledBatchSize)
		}, 37},
		"a byte of a sealed segment": {func(r *rig, s []string) string {
			r.flip(s[0], 5*filledBatchSize+100)
			return fmt.Sprintf("%s is damaged at position %d", s[0], 5*filledBatchSize)
		}, 5},
		"a base offset, which no CRC covers": {func(r *rig, s []string) string {
			r.flip(s[2], 2*filledBatchSize+6)
			return fmt.Sprintf("%s is damaged at position %d", s[2], 2*filledBatchSize)
		}, 38},
		"a file cut between batches": {func(r *rig, s []string) string {
			f, _ := r.disk.Mount().Open(s[2])
			r.check(f.Truncate(filledBatchSize))
			return fmt.Sprintf("%s is damaged at position %d", s[2], filledBatchSize)
		}, 37},
		"the first segment": {func(r *rig, s []string) string { remove(r, s[0]); return s[1] + " is damaged at position 0" }, 0},
		"a middle segment":  {func(r *rig, s []string) string { remove(r, s[1]); return s[2] + " is damaged at position 0" }, 18},
		"the folder":        {func(r *rig, _ []string) string { remove(r, testFolder); return testFolder + " is damaged" }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, true)
				defer r.close()
				r.fill(40, smallRolls)
				r.close()
				report := test.harm(r, r.files(segmentSuffix))
				harmed := r.contentsOf(r.files(segmentSuffix))
				for _, scrub := range []time.Duration{time.Minute, 0} { // a restart must know it at once
					r.reopen()
					if _, err := r.log.Offsets(); scrub == 0 && err == nil {
						t.Fatal("a restart forgot the damage")
					}
					time.Sleep(scrub)
					if _, err := r.log.Append(makeBatch(0, 1, 0), 0, noRolls, 0); !errors.Is(err, kerr.KafkaStorageError) ||
						!strings.Contains(err.Error(), report) {
						t.Fatalf("append answered %v, want %q", err, report)
					}
				}
				r.wantLogged(report, "ottla.log.repair")
				if !slices.EqualFunc(harmed, r.contentsOf(r.files(segmentSuffix)), bytes.Equal) {
					t.Fatal("the segments changed")
				}
				r.options.Repair = true
				r.reopen()
				r.options.Repair = false
				r.disk.CutPower(0, 0)
				r.reopen()
				r.fill(1, smallRolls)
				if got := len(r.scanned()); got != int(test.repairs)+1 {
					t.Errorf("%d batches follow the repair, want %d", got, test.repairs+1)
				}
			})
		})
	}
}

func TestIndexesAndSnapshotsAreDispensable(t *testing.T) {
	rolling := Rolling{SegmentBytes: 1 << 20, SegmentMs: math.MaxInt64}
	for _, suffix := range []string{indexSuffix, snapshotSuffix} {
		for _, at := range []int64{-1, 8, summaryBytes + 7, 122*entrySize + 11} { // -1 removes the file
			r := newRig(t, true)
			r.fill(2500, rolling)
			r.close()
			for _, name := range r.files(suffix) {
				if size := int64(len(r.contentsOf([]string{name})[0])); at < 0 {
					r.check(r.disk.Mount().Remove(name))
				} else if at < size {
					r.flip(name, at)
				}
			}
			r.open()
			for offset := range protocol.Offset(2500) {
				data, err := r.read(Span{From: offset, Limit: 2500, AtLeastOne: true})
				if err != nil || int64(len(data)) != filledBatchSize || data[500] != byte(offset) {
					t.Fatalf("with %s harmed at %d, offset %d read wrongly: %v", suffix, at, offset, err)
				}
			}
			r.close()
		}
	}
}

func TestFullDiskFailsTheWriteAndRetentionStillFreesIt(t *testing.T) {
	r := newRig(t, true)
	defer r.close()
	r.fill(30, smallRolls)
	r.disk.SetFree(400)
	if _, err := r.log.Append(makeBatch(0, 1000, 0), 0, smallRolls, 0); !errors.Is(err, kerr.KafkaStorageError) || !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("append answered %v", err)
	}
	r.disk.SetFree(0)
	r.disk.CutPower(0, 0.5)
	r.reopen()
	if got := len(r.scanned()); got != 30 {
		t.Fatalf("%d batches are left", got)
	}
	r.check(r.log.Expire(Retention{Ms: -1, Bytes: 1000}, 30, 0))
	r.fill(3, smallRolls)
	if got, want := r.offsets(), (Offsets{18, 33, 33}); got != want {
		t.Errorf("the log spans %+v, want %+v", got, want)
	}
}

func TestFailedSyncTakesTheDirectoryOfflineForGood(t *testing.T) {
	r := newRig(t, true)
	defer r.close()
	r.fill(1, noRolls)
	other := r.dir.Log(protocol.PartitionID{Topic: protocol.UUID{9}}, "other", func() {})
	r.disk.SetHook(func(step faultfs.Step) error {
		if step.Op != "sync" || !strings.HasSuffix(step.Name, segmentSuffix) {
			return nil
		}
		r.disk.SetHook(nil) // a second try would succeed
		return syscall.EIO
	})
	_, err := r.log.Append(makeBatch(0, 1, 0), 0, noRolls, 0)
	r.check(err)
	if err := errors.Join(r.awaitDurable(2), <-r.failed); !errors.Is(err, kerr.KafkaStorageError) || !errors.Is(err, syscall.EIO) {
		t.Errorf("the wait ended with %v", err)
	}
	if offsets, _ := r.log.Offsets(); r.log.Sync() == nil || offsets.Durable != 1 {
		t.Errorf("the log went on to %+v", offsets)
	}
	if _, err := other.Append(makeBatch(0, 1, 0), 0, noRolls, 0); !errors.Is(err, kerr.KafkaStorageError) {
		t.Errorf("another log answered %v", err)
	}
}
