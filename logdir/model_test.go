package logdir

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A model is a log as a slice.
type model struct {
	batches    []batch.Batch
	start, end protocol.Offset
}

func (m *model) append(b batch.Batch) {
	m.batches, m.end = append(m.batches, b), b.NextOffset()
}

// live returns the batches that hold offset or later ones.
func (m *model) live(offset protocol.Offset) []batch.Batch {
	return slices.DeleteFunc(slices.Clone(m.batches), func(b batch.Batch) bool { return b.NextOffset() <= offset })
}

func (m *model) truncate(offset protocol.Offset) {
	if offset >= m.end {
		return
	}
	cut := m.live(offset)
	if offset < m.start || cut[0].BaseOffset() < m.start {
		*m = model{start: offset, end: offset}
		return
	}
	m.batches, m.end = slices.Clone(m.batches[:len(m.batches)-len(cut)]), cut[0].BaseOffset()
}

func sameBatches(a, b []batch.Batch) bool {
	return slices.EqualFunc(a, b, func(a, b batch.Batch) bool { return bytes.Equal(a, b) })
}

// A machine does the same to a log and to its model.
type machine struct {
	*rig
	model
	rolling Rolling
	epoch   protocol.LeaderEpoch
	codecs  batch.Codecs
	// highWatermark is the highest that the log was told, as far as it still reaches.
	highWatermark protocol.Offset
}

func (m *machine) offset(t *rapid.T) protocol.Offset {
	return protocol.Offset(rapid.Int64Range(max(0, int64(m.start)-2), int64(m.end)+2).Draw(t, "offset"))
}

func (m *machine) Append(t *rapid.T) {
	m.epoch += protocol.LeaderEpoch(rapid.IntRange(0, 1).Draw(t, "new epoch"))
	size := rapid.SampledFrom([]int{0, 100, 1500}).Draw(t, "size")
	timestamps := rapid.SliceOfN(rapid.Int64Range(0, 1000), 1, 4).Draw(t, "timestamps")
	for i := range rapid.SampledFrom([]int{1, 5, 150}).Draw(t, "batches") {
		timestamps[0] = (timestamps[0] + int64(i)) % 1000
		b := makeBatch(byte(m.end), size, timestamps...)
		appended, err := m.log.Append(b, m.epoch, m.rolling, 0)
		if err != nil || appended.Base != m.end {
			t.Fatalf("appended at %d, want %d: %v", appended.Base, m.end, err)
		}
		m.append(b)
	}
}

func (m *machine) Read(t *rapid.T) {
	span := Span{m.offset(t), m.offset(t), rapid.Int64Range(0, 30_000).Draw(t, "bytes"), rapid.Bool().Draw(t, "at least one")}
	got, err := m.read(span)
	if outside := span.From < m.start || span.From > m.end; outside || err != nil {
		if !outside || !errors.Is(err, kerr.OffsetOutOfRange) {
			t.Fatalf("%+v of %d to %d: %v", span, m.start, m.end, err)
		}
		return
	}
	var want []byte
	for i, b := range m.live(span.From) {
		startsSegment := slices.Contains(m.files(segmentSuffix), fileName(testFolder, b.BaseOffset(), segmentSuffix))
		if b.NextOffset() > span.Limit || i > 0 && startsSegment ||
			int64(len(want)+len(b)) > span.MaxBytes && (i > 0 || !span.AtLeastOne) {
			break
		}
		want = append(want, b...)
	}
	if !bytes.Equal(got, want) {
		t.Fatalf("%+v read %d bytes, want %d", span, len(got), len(want))
	}
}

func (m *machine) FindTime(t *rapid.T) {
	timestamp := rapid.Int64Range(0, 1001).Draw(t, "timestamp")
	var want *Found
	for _, b := range m.batches {
		m.check(m.codecs.Walk(b, func(r batch.Record) error {
			if offset := b.BaseOffset() + protocol.Offset(r.OffsetDelta); want == nil && offset >= m.start && r.Timestamp >= timestamp {
				want = &Found{offset, r.Timestamp, b.LeaderEpoch()}
			}
			return nil
		}))
	}
	got, err := m.log.FindTime(timestamp, &m.codecs, batch.MaxDecompressedBytes)
	if err != nil || (got == nil) != (want == nil) || got != nil && *got != *want {
		t.Fatalf("time %d found %+v, want %+v: %v", timestamp, got, want, err)
	}
}

func (m *machine) EpochEnd(t *rapid.T) {
	live := m.live(m.start)
	if len(live) == 0 {
		t.Skip()
	}
	epoch := rapid.SampledFrom(live).Draw(t, "batch").LeaderEpoch()
	want := m.end
	if i := slices.IndexFunc(live, func(b batch.Batch) bool { return b.LeaderEpoch() > epoch }); i >= 0 {
		want = live[i].BaseOffset()
	}
	if gotEpoch, got := m.log.EpochEnd(epoch); gotEpoch != epoch || got != want {
		t.Fatalf("epoch %d ends as epoch %d at %d, want %d", epoch, gotEpoch, got, want)
	}
}

func (m *machine) Truncate(t *rapid.T) {
	offset := m.offset(t)
	m.check(m.log.Truncate(offset, 0))
	m.truncate(offset)
}

func (m *machine) DeleteBefore(t *rapid.T) {
	offset := m.offset(t)
	m.check(m.log.DeleteBefore(offset))
	m.start = max(m.start, min(offset, m.end))
}

func (m *machine) Snapshot(*rapid.T) { m.check(m.log.save(0)) }

func (m *machine) Restart(*rapid.T) { m.reopen() }

func (m *machine) Kill(*rapid.T) {
	m.disk.Kill()
	m.reopen()
}

func (m *machine) CutPower(t *rapid.T) {
	durable := m.start
	if m.options.Fsync {
		durable = m.offsets().Durable
	}
	m.disk.CutPower(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]float64{0, 0.5, 0.99}).Draw(t, "keep"))
	m.reopen()
	end := m.offsets().End
	if end < durable {
		t.Fatalf("the log ends at %d, and was durable to %d", end, durable)
	}
	m.truncate(end)
}

func (m *machine) Check(t *rapid.T) {
	m.highWatermark = min(m.highWatermark, m.end)
	if got := m.offsets(); got.Start != m.start || got.End != m.end {
		t.Fatalf("the log spans %+v, want %d to %d", got, m.start, m.end)
	}
	if m.start < m.end && !sameBatches(m.scanned(), m.live(m.start)) {
		t.Fatalf("the log's batches differ from the model's")
	}
}

func TestLogBehavesAsASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{rig: newRig(t, rapid.Bool().Draw(t, "fsync"))}
		defer m.close()
		m.rolling = rapid.SampledFrom([]Rolling{smallRolls, noRolls, {SegmentBytes: 500_000, SegmentMs: 700}}).Draw(t, "rolling")
		t.Repeat(map[string]func(*rapid.T){
			"": m.Check, "append": m.Append, "append more": m.Append, "read": m.Read, "read more": m.Read,
			"find time": m.FindTime, "epoch end": m.EpochEnd, "truncate": m.Truncate, "delete before": m.DeleteBefore,
			"snapshot": m.Snapshot, "restart": m.Restart, "kill": m.Kill, "cut power": m.CutPower,
			"transact": m.Transact, "transact more": m.Transact, "raise watermark": m.RaiseWatermark,
			"read committed": m.ReadCommitted, "read more committed": m.ReadCommitted,
		})
	})
}
