package logdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

func TestATombstoneStaysUntilItsHorizonAndUntilEveryReplicaHasIt(t *testing.T) {
	tb := newTable(t)
	defer tb.close()
	tb.rules.DeleteRetentionMs = 100
	tb.put("a=1 b=1", "a=", "b= c=", "c=1 d=1")
	tb.seal()
	tb.put("d=2")
	tb.nowMs += 5000 // the time counts from the first cleaning
	tb.rules.Replicated = 0
	tb.compact()
	tb.wantLog("2:a= 3:b= 4:c= 5:c=1 6:d=1 7:d=2")
	tb.reopen()
	tb.nowMs, tb.rules.Replicated = tb.nowMs+99, 8
	tb.compact()
	tb.wantLog("2:a= 3:b= 5:c=1 6:d=1 7:d=2")
	tb.nowMs, tb.rules.Replicated = tb.nowMs+1, 3
	tb.compact()
	tb.reopen()
	tb.wantLog("3:b= 5:c=1 6:d=1 7:d=2")
	if got := tb.log.Compacted(); got != (Compacted{GapsBelow: 7, DeletionsBelow: 3}) {
		t.Errorf("got %+v", got)
	}
}

func TestAMarkerOutlastsItsTransactionsRecords(t *testing.T) {
	tb := newTable(t)
	defer tb.close()
	tb.putInTransaction(1, "a=1")
	tb.putInTransaction(2, "b=1")
	tb.endTransaction(1, true)
	tb.endTransaction(2, false)
	tb.putInTransaction(2, "c=1")
	tb.endTransaction(2, true)
	tb.put("a=2")
	tb.seal()
	tb.putInTransaction(3, "c=2") // open, so its segment waits
	tb.put("a=3")
	tb.seal()
	const tail = "4:c=1 5:commit 6:a=2 7:c=2 8:a=3"
	for range 3 { // producer 1 is alive, so its last batch stays, and with that its marker
		tb.rules.Replicated = 3
		tb.compact()
		tb.wantLog("0:() 2:commit 3:abort " + tail)
	}
	tb.rules.Replicated = 9
	tb.compact()
	tb.wantLog("0:() 2:commit " + tail)
	tb.log.ExpireProducers(math.MaxInt64)
	for _, want := range []string{"2:commit ", "2:commit ", ""} {
		tb.compact()
		tb.wantLog(want + tail)
	}
	tb.endTransaction(3, false)
	tb.wantValues()
}

func TestAProducerIsKnownFromItsEmptiedBatch(t *testing.T) {
	leader, follower := newTable(t), newTable(t)
	defer leader.close()
	defer follower.close()
	sent := func(sequence int32) batch.Batch {
		b := batch.Build(leader.records("a=1 b=1")...)
		b.SetProducer(7, 3, sequence)
		return b
	}
	leader.append(sent(0))
	leader.append(sent(2))
	leader.put("a=2 b=2")
	leader.seal()
	leader.compact()
	leader.copyTo(follower)
	follower.wantLog("2:() 4:a=2 5:b=2")
	if got, err := follower.log.Append(sent(2), 0, noRolls, 0); err != nil || !got.Duplicate || got.Base != 2 {
		t.Errorf("a repeat got %+v, %v", got, err)
	}
	if _, err := follower.log.Append(sent(5), 0, noRolls, 0); !errors.Is(err, kerr.OutOfOrderSequenceNumber) {
		t.Errorf("a gap got %v", err)
	}
	follower.append(sent(4))
}

func TestWhenALogIsDue(t *testing.T) {
	tb := newTable(t)
	defer tb.close()
	tb.put("a=1", "b=1", "c=1")
	tb.seal()
	tb.compact()
	tb.nowMs = 1999
	tb.put("a=2") // a quarter of the sealed bytes, at 2000
	tb.seal()
	tb.put("a=3")
	tb.reopen()
	for _, c := range []struct {
		rules Compaction
		due   bool
	}{
		{Compaction{MinDirtyRatio: 0.24, MaxLagMs: 1000, Stable: 5}, true},
		{Compaction{MinDirtyRatio: 0.25, MaxLagMs: 1000, Stable: 5}, false},
		{Compaction{MinDirtyRatio: 0.25, MaxLagMs: 999, Stable: 5}, true},
		{Compaction{MinLagMs: 1000, MaxLagMs: 5000, Stable: 5}, true},
		{Compaction{MinLagMs: 1001, MaxLagMs: 5000, Stable: 5}, false},
		{Compaction{Stable: 3}, false},
	} {
		if ratio, due := tb.log.Dirtiness(&c.rules, 3000); due != c.due {
			t.Errorf("%+v: got %v at the ratio %v", c.rules, due, ratio)
		}
	}
}

// gapped returns a log of two compacted segments and an active one.
func gapped(t *testing.T) *table {
	tb := newTable(t)
	t.Cleanup(tb.close)
	tb.rules.SegmentBytes = 1
	for _, lists := range [][]string{{"a=1", "b=1", "a=2", "a=3", "c=1"}, {"a=4", "a=5", "d=1"}} {
		tb.put(lists...)
		tb.seal()
	}
	tb.put("e=1", "e=2")
	tb.compact()
	tb.wantLog("1:b=1 4:c=1 6:a=5 7:d=1 8:e=1 9:e=2")
	return tb
}

func TestTruncationIntoAGapEndsAtTheBatchBefore(t *testing.T) {
	for offset, end := range []protocol.Offset{0, 0, 2, 2, 2, 5, 5, 7, 8} {
		tb := gapped(t)
		tb.check(tb.log.Truncate(protocol.Offset(offset), 0))
		tb.put("z=1")
		tb.reopen()
		if got := tb.offsets().End; got != end+1 || tb.log.marks != (marks{Compacted{GapsBelow: end}, end}) {
			t.Errorf("cut at %d and appended to, the log ends at %d, with %+v", offset, got, tb.log.marks)
		}
	}
}

func TestAGapThatCompactionDidNotLeaveIsDamage(t *testing.T) {
	for name, spoil := range map[string]func(*table){
		"a missing segment": func(tb *table) { tb.check(tb.disk.Mount().Remove(fileName(testFolder, 5, segmentSuffix))) },
		"a wrong offset":    func(tb *table) { tb.flip(fileName(testFolder, 8, segmentSuffix), 7) },
	} {
		tb := gapped(t)
		tb.close()
		spoil(tb)
		tb.open()
		if _, err := tb.log.Offsets(); !errors.Is(err, kerr.KafkaStorageError) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	leader, follower := gapped(t), newTable(t)
	defer follower.close()
	data, err := leader.read(Span{0, 10, 1000, true})
	leader.check(err)
	if err := follower.log.Replicate(data, 0, noRolls, 0); !errors.Is(err, kerr.CorruptMessage) {
		t.Errorf("a follower that was told of no gaps got %v", err)
	}
}

func TestALeaderForgetsTheDeletionsThatItNeverCopied(t *testing.T) {
	tb := newTable(t)
	defer tb.close()
	tb.put("a=1")
	tb.check(tb.log.Inherit(Compacted{50, 40}, 0))
	tb.epoch = 1
	tb.log.BeginEpoch(1)
	tb.put("a=2", "a=3")
	tb.reopen()
	if got := tb.log.Compacted(); got != (Compacted{1, 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestARangeInFlightKeepsItsBytes(t *testing.T) {
	tb := newTable(t)
	defer tb.close()
	tb.put("a=1", "a=2")
	tb.seal()
	span := Span{0, 2, 1000, true}
	want, err := tb.read(span)
	tb.check(err)
	found, err := tb.log.Read(span)
	tb.check(err)
	defer found.Release()
	tb.compact()
	got := make([]byte, found.Size)
	if _, err := found.File.ReadAt(got, found.Position); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %x, %v, want %x", got, err, want)
	}
	tb.wantLog("1:a=2")
}

func TestReadersGoOnWhileSegmentsAreSwapped(t *testing.T) {
	tb := gapped(t)
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for _, read := range []func() (bool, error){
		func() (bool, error) { data, err := tb.read(Span{2, 10, 1, true}); return len(data) > 0, err },
		func() (bool, error) {
			found, err := tb.log.FindTime(0, &tb.codecs, 100)
			return found != nil && found.Offset == 1, err
		},
		func() (bool, error) {
			found, err := tb.log.FindMaxTime(&tb.codecs, 100)
			return found != nil && found.Offset == 9, err
		},
		func() (bool, error) {
			var batches int
			err := tb.log.Scan(0, func(batch.Batch) error { batches++; return nil })
			return batches == 6, err
		},
	} {
		readers.Go(func() {
			for ctx.Err() == nil {
				if ok, err := read(); !ok || err != nil {
					t.Errorf("got %v, %v", ok, err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	for range 300 {
		tb.compact()
	}
	stop()
	readers.Wait()
}

func TestACleaningGivesWayToTruncationRetentionAndRemoval(t *testing.T) {
	for want, change := range map[string]func(*table) error{
		"0:a=1":       func(tb *table) error { return tb.log.Truncate(1, 0) },
		"2:a=3 3:b=1": func(tb *table) error { return tb.log.DeleteBefore(2) },
		"":            func(tb *table) error { return tb.dir.Remove([]protocol.PartitionID{testID}) },
	} {
		for step, reached := 1, true; reached; step++ {
			tb := newTable(t)
			tb.put("a=1", "a=2")
			tb.seal()
			tb.put("a=3", "b=1")
			tb.seal()
			tb.rules.Stable, reached = 4, false
			var steps int
			interfere := func(context.Context, int) error {
				if steps++; steps == step {
					reached = true
					tb.check(change(tb))
				}
				return nil
			}
			_, err := tb.log.Compact(t.Context(), &tb.rules, Cleaner{1 << 20, &tb.codecs, interfere}, 0)
			tb.check(err)
			if tb.reopen(); reached {
				tb.wantLog(want)
			}
			tb.close()
		}
	}
}

func TestTenTimesTheKeysTakeTenTimesTheIO(t *testing.T) {
	cost := func(keys int) int64 {
		tb := newTable(t)
		defer tb.close()
		for i := 0; i < 2*keys; i += 500 {
			var list strings.Builder
			for n := i; n < i+500; n++ {
				fmt.Fprintf(&list, "%06d=%06d ", n%keys, n)
			}
			tb.put(list.String())
		}
		tb.seal()
		tb.close()
		counted := &countingFS{FS: tb.disk.Mount()}
		tb.openOn(counted)
		tb.rules.Stable = tb.offsets().End
		// That memory holds 14,563 keys.
		cleaned, err := tb.log.Compact(t.Context(), &tb.rules, Cleaner{MemoryBytes: 1 << 20, Codecs: &tb.codecs}, 0)
		if err != nil || cleaned.BytesAfter != cleaned.BytesBefore/2 {
			t.Fatalf("got %+v, %v", cleaned, err)
		}
		return counted.bytes.Load()
	}
	small, large := cost(15_000), cost(150_000)
	if large > 12*small {
		t.Errorf("%d bytes were read and written, and for ten times the keys %d", small, large)
	}
}

// A countingFS adds up the bytes that are read and written.
type countingFS struct {
	vfs.FS
	bytes atomic.Int64
}

type countingFile struct {
	vfs.File
	bytes *atomic.Int64
}

func (c *countingFS) Open(name string) (vfs.File, error) {
	f, err := c.FS.Open(name)
	return countingFile{f, &c.bytes}, err
}

func (c *countingFS) Create(name string) (vfs.File, error) {
	f, err := c.FS.Create(name)
	return countingFile{f, &c.bytes}, err
}

func (f countingFile) ReadAt(data []byte, at int64) (int, error) {
	f.bytes.Add(int64(len(data)))
	return f.File.ReadAt(data, at)
}

func (f countingFile) WriteAt(data []byte, at int64) (int, error) {
	f.bytes.Add(int64(len(data)))
	return f.File.WriteAt(data, at)
}

func TestCompactionKeepsEachKeysLastValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tb := newTable(t)
		defer tb.close()
		tb.rolling.SegmentBytes, tb.rules.SegmentBytes = 12_000, rapid.Int64Range(1, 20_000).Draw(t, "segment bytes")
		tb.rules.DeleteRetentionMs = rapid.Int64Range(0, 3).Draw(t, "retention")
		epochStarts := map[protocol.LeaderEpoch]protocol.Offset{}
		list := func(t *rapid.T, prefix int64) string {
			pair := rapid.Custom(func(t *rapid.T) string {
				value := rapid.SampledFrom([]string{"", fmt.Sprint(tb.nowMs), strings.Repeat("v", 2000)}).Draw(t, "value")
				return fmt.Sprintf("%d.%d=%s", prefix, rapid.IntRange(0, 5).Draw(t, "key"), value)
			})
			return strings.Join(rapid.SliceOfN(pair, 1, 4).Draw(t, "records"), " ")
		}
		producer := rapid.Int64Range(1, 2)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				records := tb.records(list(t, 0))
				applyTo(tb.want, records...)
				b, err := tb.codecs.Rewrite(batch.Build(records...), batch.Codec(rapid.IntRange(0, 4).Draw(t, "codec")))
				tb.check(err)
				tb.append(b)
			},
			"transact": func(t *rapid.T) {
				id := producer.Draw(t, "producer")
				tb.putInTransaction(id, list(t, id))
			},
			"end": func(t *rapid.T) { tb.endTransaction(producer.Draw(t, "producer"), rapid.Bool().Draw(t, "commit")) },
			"new epoch": func(*rapid.T) {
				tb.put("old=1")
				tb.epoch++
				epochStarts[tb.epoch] = tb.log.BeginEpoch(tb.epoch)
				tb.put("old=2")
			},
			"compact":          func(*rapid.T) { tb.seal(); tb.compact() },
			"expire producers": func(*rapid.T) { tb.log.ExpireProducers(math.MaxInt64) },
			"lose a snapshot": func(t *rapid.T) {
				tb.close()
				if names := tb.files(snapshotSuffix); len(names) > 0 {
					tb.check(tb.disk.Mount().Remove(rapid.SampledFrom(names).Draw(t, "name")))
				}
				tb.open()
			},
			"": func(*rapid.T) {
				if len(tb.pending) == 0 {
					tb.wantValues()
				}
			},
		})
		tb.endTransaction(1, true)
		tb.endTransaction(2, false)
		tb.seal()
		for range 4 {
			tb.nowMs += 3
			tb.compact()
		}
		follower := newTable(t)
		defer follower.close()
		follower.rolling.SegmentBytes = 3000
		tb.copyTo(follower)
		follower.reopen()
		follower.wantLog(tb.describe())
		for _, replica := range []*table{tb, follower} {
			replica.wantValues()
			replica.wantOnlyLastValuesFoundByTime()
			for epoch, start := range epochStarts {
				if _, end := replica.log.EpochEnd(epoch - 1); end != start {
					t.Fatalf("epoch %d begins at %d, want %d", epoch, end, start)
				}
			}
		}
	})
}

func (tb *table) wantOnlyLastValuesFoundByTime() {
	var records int
	var from int64
	for _, b := range tb.scanned() {
		tb.walk(b, func(offset protocol.Offset, r batch.Record) {
			if b.IsControl() {
				from = r.Timestamp + 1
				return
			}
			found, err := tb.log.FindTime(from, &tb.codecs, math.MaxInt64)
			if records++; err != nil || found == nil || *found != (Found{offset, r.Timestamp, b.LeaderEpoch()}) {
				tb.t.Fatalf("at %d got %+v, %v, want offset %d", from, found, err, offset)
			}
			from = r.Timestamp + 1
		})
	}
	if records != len(tb.want) {
		tb.t.Fatalf("%d records are left for %d keys: %s", records, len(tb.want), tb.describe())
	}
}
