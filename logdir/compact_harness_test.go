package logdir

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A table is a rig for a compacted log, with the values that it should hold.
type table struct {
	*rig
	rules   Compaction
	rolling Rolling
	epoch   protocol.LeaderEpoch
	nowMs   int64
	codecs  batch.Codecs

	want    map[string]string
	pending map[int64][]batch.Record // by the producer whose transaction is open
}

func newTable(t failer) *table {
	return &table{
		rig:     newRig(t, true),
		rules:   Compaction{MaxLagMs: math.MaxInt64, SegmentBytes: math.MaxInt32, Replicated: math.MaxInt64},
		rolling: noRolls, nowMs: 1000, want: map[string]string{}, pending: map[int64][]batch.Record{},
	}
}

// records reads a list of "key=value", where no value is a tombstone.
func (tb *table) records(list string) (records []batch.Record) {
	for pair := range strings.FieldsSeq(list) {
		key, value, _ := strings.Cut(pair, "=")
		tb.nowMs++
		records = append(records, batch.Record{Timestamp: tb.nowMs, Key: []byte(key), Value: append([]byte(nil), value...)})
	}
	return records
}

func applyTo(values map[string]string, records ...batch.Record) {
	for _, r := range records {
		if values[string(r.Key)] = string(r.Value); r.Value == nil {
			delete(values, string(r.Key))
		}
	}
}

func (tb *table) append(b batch.Batch) {
	tb.t.Helper()
	_, err := tb.log.Append(b, tb.epoch, tb.rolling, tb.nowMs)
	tb.check(err)
	tb.check(tb.awaitDurable(b.NextOffset()))
}

// put appends a batch for each list.
func (tb *table) put(lists ...string) {
	for _, list := range lists {
		records := tb.records(list)
		applyTo(tb.want, records...)
		tb.append(batch.Build(records...))
	}
}

// putInTransaction must use keys that nobody else writes until the transaction ends.
func (tb *table) putInTransaction(producer int64, list string) {
	records := tb.records(list)
	tb.pending[producer] = append(tb.pending[producer], records...)
	b := batch.Build(records...)
	b.SetTransactional(producer, 0, batch.NoSequence)
	tb.append(b)
}

func (tb *table) endTransaction(producer int64, commit bool) {
	appended, err := tb.log.AppendMarker(batch.Marker{ProducerID: producer, Commit: commit}, tb.epoch, tb.rolling, tb.nowMs)
	tb.check(err)
	tb.check(tb.awaitDurable(appended.Next))
	if commit {
		applyTo(tb.want, tb.pending[producer]...)
	}
	delete(tb.pending, producer)
}

func (tb *table) seal() {
	tb.log.writing.lock()
	defer tb.log.writing.unlock()
	if s := tb.log.active(); s != nil && s.size > 0 {
		tb.check(tb.log.roll())
	}
}

// tryCompact has memory for four keys.
func (tb *table) tryCompact() error {
	offsets, _ := tb.log.Offsets()
	tb.rules.Stable = tb.log.LastStable(offsets.End)
	_, err := tb.log.Compact(context.Background(), &tb.rules, Cleaner{MemoryBytes: 12 * sortEntryBytes, Codecs: &tb.codecs}, tb.nowMs)
	return err
}

func (tb *table) compact() {
	tb.t.Helper()
	tb.check(tb.tryCompact())
}

// fetch reads as a read_committed consumer does, one range at a time. It also shows
// what that passes over.
func (tb *table) fetch(maxBytes int64, visit func(b batch.Batch, aborted bool)) {
	tb.t.Helper()
	offsets := tb.offsets()
	for from, limit := offsets.Start, tb.log.LastStable(offsets.End); from < limit; {
		found, aborted, err := tb.log.ReadCommitted(Span{from, limit, maxBytes, true})
		tb.check(err)
		if found.Size == 0 && limit == offsets.End {
			tb.t.Fatalf("a consumer is stuck at %d, before %d", from, limit)
		} else if found.Size == 0 {
			return
		}
		data := make([]byte, found.Size)
		_, err = found.File.ReadAt(data, found.Position)
		found.Release()
		tb.check(err)
		for aborting := map[int64]bool{}; len(data) > 0; {
			var b batch.Batch
			b, data, err = batch.Cut(data)
			tb.check(err)
			for i, a := range aborted {
				if a.First < b.NextOffset() && a.ProducerID == b.ProducerID() && !aborting[a.ProducerID] {
					aborting[a.ProducerID], aborted[i].ProducerID = true, -2
				}
			}
			visit(b, aborting[b.ProducerID()])
			if marker, ok := b.Marker(); ok && !marker.Commit {
				delete(aborting, b.ProducerID())
			}
			from = b.NextOffset()
		}
	}
}

func (tb *table) walk(b batch.Batch, visit func(protocol.Offset, batch.Record)) {
	tb.check(tb.codecs.Walk(b, func(r batch.Record) error {
		visit(b.BaseOffset()+protocol.Offset(r.OffsetDelta), r)
		return nil
	}))
}

// wantValues holds if no transaction is open.
func (tb *table) wantValues() {
	tb.t.Helper()
	got := map[string]string{}
	tb.fetch(300, func(b batch.Batch, aborted bool) {
		if !aborted && !b.IsControl() {
			tb.walk(b, func(_ protocol.Offset, r batch.Record) { applyTo(got, r) })
		}
	})
	if end := tb.offsets().End; !maps.Equal(got, tb.want) || tb.log.LastStable(end) != end {
		tb.t.Fatalf("got %v, stable to %d of %d, want %v, from %s", got, tb.log.LastStable(end), end, tb.want, tb.describe())
	}
}

// describe shows each record by its offset, and an empty batch as "()".
func (tb *table) describe() string {
	var parts []string
	for _, b := range tb.scanned() {
		switch marker, ok := b.Marker(); {
		case b.Count() == 0:
			parts = append(parts, fmt.Sprintf("%d:()", b.BaseOffset()))
		case ok:
			parts = append(parts, fmt.Sprintf("%d:%s", b.BaseOffset(), map[bool]string{true: "commit", false: "abort"}[marker.Commit]))
		default:
			tb.walk(b, func(offset protocol.Offset, r batch.Record) {
				parts = append(parts, fmt.Sprintf("%d:%s=%s", offset, r.Key, r.Value))
			})
		}
	}
	return strings.Join(parts, " ")
}

func (tb *table) wantLog(want string) {
	tb.t.Helper()
	if got := tb.describe(); got != want {
		tb.t.Fatalf("the log is\n\t%s\nwant\n\t%s", got, want)
	}
}

// copyTo replicates what the follower lacks.
func (tb *table) copyTo(follower *table) {
	tb.t.Helper()
	for from, end := follower.offsets().End, tb.offsets().End; from < end; from = follower.offsets().End {
		data, err := tb.read(Span{from, end, 200, true})
		tb.check(err)
		tb.check(follower.log.Inherit(tb.log.Compacted(), tb.epoch))
		tb.check(follower.log.Replicate(data, tb.epoch, follower.rolling, tb.nowMs))
	}
	tb.check(follower.log.Sync())
	follower.want, follower.nowMs = tb.want, tb.nowMs
}
