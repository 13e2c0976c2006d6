package logdir

import (
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
)

func TestProducerSequences(t *testing.T) {
	steps := []struct {
		epoch    int16
		sequence int32
		base     protocol.Offset
		err      error
	}{
		{0, math.MaxInt32 - 2, 0, nil}, // an unknown producer starts anywhere
		{0, math.MaxInt32, 2, nil},     // the batch's second record wraps to 0
		{0, 1, 4, nil},
		{0, math.MaxInt32, 2, nil}, // a repeat
		{0, 4, 0, kerr.OutOfOrderSequenceNumber},
		{0, 3, 6, nil}, {0, 5, 8, nil}, {0, 7, 10, nil},
		{0, math.MaxInt32, 2, nil},                               // the fifth last
		{0, math.MaxInt32 - 2, 0, kerr.OutOfOrderSequenceNumber}, // the sixth last
		{1, 9, 0, kerr.OutOfOrderSequenceNumber},
		{1, 0, 12, nil},
		{0, 9, 0, kerr.InvalidProducerEpoch},
		{1, 0, 12, nil},
	}
	for name, between := range map[string]func(*rig){
		"nothing":     func(*rig) {},
		"a power cut": func(r *rig) { r.disk.CutPower(0, 0); r.reopen() },
		"retention":   func(r *rig) { r.check(r.log.DeleteBefore(r.offsets().End)); r.disk.CutPower(0, 0); r.reopen() },
	} {
		r := newRig(t, true)
		for i, step := range steps {
			b := makeBatch(0, 10, 1, 2)
			b.SetProducer(42, step.epoch, step.sequence)
			got, err := r.log.Append(b, 0, noRolls, 0)
			if !errors.Is(err, step.err) || got.Base != step.base {
				t.Fatalf("with %s in between, step %d gave offset %d and %v", name, i, got.Base, err)
			}
			r.check(r.awaitDurable(got.Next))
			between(r)
		}
		r.close()
	}
}

func TestIdleProducersExpire(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	send := func(sequence int32) error {
		b := makeBatch(0, 1, 0)
		b.SetProducer(1, 0, sequence)
		_, err := r.log.Append(b, 0, noRolls, 1000)
		return err
	}
	r.check(send(0))
	if r.log.ExpireProducers(1000); send(5) == nil {
		t.Error("an active producer was forgotten")
	}
	r.log.ExpireProducers(1001)
	r.check(send(5))
}

func TestRetention(t *testing.T) {
	// 40 records timed 0 to 39, in segments from offsets 0, 18 and 36.
	for _, test := range []struct {
		retention Retention
		limit     protocol.Offset
		nowMs     int64
		start     protocol.Offset
		segments  int
	}{
		{Retention{-1, -1}, 40, 1e9, 0, 3},
		{Retention{100, -1}, 40, 117, 0, 3},
		{Retention{100, -1}, 40, 118, 18, 2},
		{Retention{100, -1}, 40, 140, 40, 1},
		{Retention{100, -1}, 35, 140, 18, 2},
		{Retention{-1, 22*filledBatchSize + 1}, 40, 0, 0, 3},
		{Retention{-1, 22 * filledBatchSize}, 40, 0, 18, 2},
	} {
		r := newRig(t, true)
		r.fill(40, smallRolls)
		r.check(r.log.Expire(test.retention, test.limit, test.nowMs))
		segments := len(r.files(segmentSuffix))
		r.reopen()
		if got := r.offsets(); got.Start != test.start || got.End != 40 || segments != test.segments {
			t.Errorf("%+v left %+v in %d segments", test, got, segments)
		}
		r.close()
	}
}

func TestSegmentsRollByAge(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	r.fill(25, Rolling{SegmentBytes: 1 << 20, SegmentMs: 10})
	if got := r.files(segmentSuffix); len(got) != 3 || !strings.HasSuffix(got[2], "22.log") {
		t.Errorf("the segments are %v", got)
	}
	if found, err := r.log.FindMaxTime(new(batch.Codecs), batch.MaxDecompressedBytes); err != nil || found.Offset != 24 {
		t.Errorf("the latest record is %+v: %v", found, err)
	}
}

func TestOneSyncCoversAllAppendsThatWaitedForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		defer r.close()
		var syncs atomic.Int32
		r.disk.SetHook(func(step faultfs.Step) error {
			if step.Op == "sync" && strings.HasSuffix(step.Name, segmentSuffix) {
				syncs.Add(1)
				time.Sleep(time.Second)
			}
			return nil
		})
		for range 100 {
			_, err := r.log.Append(makeBatch(0, 10, 0), 0, noRolls, 0)
			r.check(err)
			synctest.Wait()
		}
		if data, err := r.read(Span{Limit: 100, MaxBytes: 1 << 20}); len(data) == 0 || r.offsets().Durable != 0 {
			t.Fatalf("during the first sync, a read gave %v and the log spans %+v", err, r.offsets())
		}
		r.check(r.awaitDurable(100))
		if syncs.Load() != 2 {
			t.Errorf("100 appends took %d syncs", syncs.Load())
		}
	})
}

func TestARangeOutlivesItsSegment(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	r.fill(40, smallRolls)
	found, err := r.log.Read(Span{From: 1, Limit: 40, AtLeastOne: true})
	r.check(err)
	r.check(r.dir.Remove([]protocol.PartitionID{testID}))
	header := make(batch.Batch, batch.HeaderSize)
	if _, err := found.File.ReadAt(header, found.Position); err != nil || header.BaseOffset() != 1 {
		t.Errorf("read offset %d: %v", header.BaseOffset(), err)
	}
	if found.Release(); r.dir.files.open.Len() != 0 {
		t.Error("the file stayed open")
	}
}

func TestOpenFilesAreBounded(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	for i := range int32(maxIdleFiles + 100) {
		_, err := r.dir.Log(protocol.PartitionID{Index: i}, "t", func() {}).Append(makeBatch(0, 1, 0), 0, noRolls, 0)
		r.check(err)
	}
	if open := r.dir.files.open.Len(); open > maxIdleFiles {
		t.Errorf("%d files are open", open)
	}
}

func TestFolderNamesIdentifyPartitions(t *testing.T) {
	for _, topic := range []string{"a", "a-1.b", "-", strings.Repeat("x", 249)} {
		name := folderName(testID, topic)
		if id, ok := parseFolderName(name); !ok || id != testID || len(name+removedSuffix) > 255 {
			t.Errorf("%q is read as %v", name, id)
		}
	}
	for _, name := range []string{"lost+found", "metadata", "orders-0", identityName, ".0123456789abcdef0123456789abcdef"} {
		if _, ok := parseFolderName(name); ok {
			t.Errorf("%q is taken for a partition", name)
		}
	}
}

func TestOpenRefusals(t *testing.T) {
	for want, prepare := range map[string]func(vfs.FS){
		"written by Apache Kafka":         func(fs vfs.FS) { _, _ = fs.Create("meta.properties") },
		"with `ottla import`":             func(fs vfs.FS) { _, _ = fs.Create("bootstrap.checkpoint") },
		"locked by another process":       func(fs vfs.FS) { _, _ = fs.Lock(lockName) },
		"ottla.json is missing":           func(fs vfs.FS) { _ = fs.Mkdir(testFolder) },
		"cannot read /faultfs/checkpoint": func(fs vfs.FS) { _, _ = fs.Create(checkpointName) },
		"has format 2": func(fs vfs.FS) {
			f, _ := fs.Create(identityName)
			_, _ = f.WriteAt([]byte(`{"format":2}`), 0)
		},
	} {
		disk := faultfs.New()
		prepare(disk.Mount())
		disk.SetHook(func(step faultfs.Step) error {
			t.Errorf("a refused directory saw %v", step)
			return nil
		})
		if _, err := Open(disk.Mount(), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnAppendThatAnotherSyncCoveredIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		defer r.close()
		var announced atomic.Int64
		r.log.changed = func() {
			if announced.Swap(int64(r.offsets().Durable)) == 0 {
				_, err := r.log.Append(makeBatch(2, 10, 2), 0, noRolls, 0)
				r.check(errors.Join(err, r.log.Sync()))
			}
		}
		_, err := r.log.Append(makeBatch(1, 10, 1), 0, noRolls, 0)
		r.check(err)
		if synctest.Wait(); announced.Load() != 2 {
			t.Errorf("the last durable end announced is %d, not 2", announced.Load())
		}
	})
}
