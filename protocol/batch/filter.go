package batch

import (
	"slices"

	"github.com/ottla/ottla/protocol"
)

// DeleteHorizonMs returns when the batch's tombstones or its marker may be
// removed, if compaction has set that time (KIP-534).
func (b Batch) DeleteHorizonMs() (ms int64, ok bool) {
	return b.int64At(atBaseTimestamp), b.int16At(atAttributes)&attributeDeleteHorizon != 0
}

// Emptied returns b's header with no records. It still spans b's offsets, and
// still tells of its producer's epoch and sequence.
func (b Batch) Emptied() Batch {
	empty := slices.Clone(b[:HeaderSize])
	empty.putInt16(atAttributes, b.int16At(atAttributes)&(attributeLogAppendTime|attributeTransactional|attributeControl))
	empty.putInt64(atBaseTimestamp, protocol.NoTimestamp)
	empty.putInt32(atCount, 0)
	empty.seal()
	return empty
}

// Placeholder is Emptied for a batch of which only the offsets and the leader
// epoch matter. It belongs to no producer and no transaction.
func (b Batch) Placeholder() Batch {
	empty := b.Emptied()
	empty.putInt16(atAttributes, b.int16At(atAttributes)&attributeLogAppendTime)
	empty.SetProducer(-1, -1, -1)
	return empty
}

// A Verdict is what a Filter does with a record.
type Verdict int8

// The verdicts.
const (
	Drop Verdict = iota
	Keep
	// KeepUntilHorizon also gives the batch a delete horizon, unless it has one.
	KeepUntilHorizon
)

// A Filter removes records from batches, and reuses its buffers from one to the next.
type Filter struct {
	Codecs *Codecs
	// HorizonMs is the delete horizon that batches are given.
	HorizonMs int64

	verdicts     []Verdict
	records, out []byte
}

// Apply returns b with the records that judge keeps, at their own offsets and in
// b's codec, or nil if it keeps none. The result is valid until the next call.
func (f *Filter) Apply(b Batch, judge func(Record) Verdict) (Batch, error) {
	data, place, err := f.Codecs.records(b, fromLog)
	if err != nil {
		return nil, err
	}
	defer place.release()
	f.verdicts = f.verdicts[:0]
	err = b.walk(data, func(r Record) error {
		f.verdicts = append(f.verdicts, judge(r))
		return nil
	})
	if err != nil || len(f.verdicts) == 0 || slices.Max(f.verdicts) == Drop {
		return nil, err
	}
	horizonMs, hasHorizon := b.DeleteHorizonMs()
	if !hasHorizon && slices.Contains(f.verdicts, KeepUntilHorizon) {
		horizonMs, hasHorizon = f.HorizonMs, true
	} else if !slices.Contains(f.verdicts, Drop) {
		return b, nil
	}
	return f.rebuild(b, data, horizonMs, hasHorizon)
}

// rebuild counts the records' times from the horizon if there is one, or else from the first.
func (f *Filter) rebuild(b Batch, data []byte, baseTimestamp int64, hasHorizon bool) (Batch, error) {
	var seen, count int32
	maxTimestamp := protocol.NoTimestamp
	f.records = f.records[:0]
	err := b.walk(data, func(r Record) error {
		if seen++; f.verdicts[seen-1] == Drop {
			return nil
		}
		if count++; count == 1 && !hasHorizon {
			baseTimestamp = r.Timestamp
		}
		maxTimestamp = max(maxTimestamp, r.Timestamp)
		f.records = appendRecord(f.records, r, baseTimestamp)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if f.out, err = f.Codecs.compress(b.Codec(), append(f.out[:0], b[:HeaderSize]...), f.records); err != nil {
		return nil, err
	}
	out := Batch(f.out)
	if hasHorizon {
		out.putInt16(atAttributes, b.int16At(atAttributes)|attributeDeleteHorizon)
	}
	out.putInt64(atBaseTimestamp, baseTimestamp)
	out.putInt64(atMaxTimestamp, maxTimestamp)
	out.putInt32(atCount, count)
	out.seal()
	return out, nil
}
