package sharestate

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Kafka's ShareSnapshot and ShareUpdate records, which kmsg lacks.
const (
	snapshotType = 0
	updateType   = 1
	valueVersion = 0

	deliveryCompleteTag = 0
	// These tagged fields of a snapshot are Ottla's own, and Kafka's tools skip them.
	fenceTag  = 10000
	unreadTag = 10001

	batchBytes = 20 // of one stored [Batch]
	// fixedBytes is more than a record and its record batch take beside the group and the batches.
	fixedBytes = 192
)

func (k Key) encode(recordType int16) []byte {
	out := kbin.AppendInt16(make([]byte, 0, len(k.Group)+24), recordType)
	return kbin.AppendInt32(kbin.AppendUuid(kbin.AppendString(out, k.Group), k.TopicID), k.Partition)
}

func tombstone(key Key) batch.Record { return batch.Record{Key: key.encode(snapshotType)} }

func (e *entry) snapshotRecord(key Key) batch.Record {
	out := e.beginValue(len(e.batches))
	out = kbin.AppendInt32(kbin.AppendInt32(out, e.stateEpoch), int32(e.leaderEpoch))
	out = kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt64(out, int64(e.start)), e.createdMs), e.writtenMs)
	return batch.Record{Key: key.encode(snapshotType), Value: e.endValue(out, e.batches, snapshotType)}
}

// updateRecord takes the entry as the update leaves it.
func (e *entry) updateRecord(key Key, changed []Batch) batch.Record {
	out := kbin.AppendInt64(kbin.AppendInt32(e.beginValue(len(changed)), int32(e.leaderEpoch)), int64(e.start))
	return batch.Record{Key: key.encode(updateType), Value: e.endValue(out, changed, updateType)}
}

func (e *entry) beginValue(batches int) []byte {
	return kbin.AppendInt32(kbin.AppendInt16(make([]byte, 0, 64+batches*batchBytes), valueVersion), e.snapshotEpoch)
}

func (e *entry) endValue(out []byte, batches []Batch, recordType int16) []byte {
	out = kbin.AppendCompactArrayLen(out, len(batches))
	for _, b := range batches {
		out = kbin.AppendInt64(kbin.AppendInt64(out, int64(b.First)), int64(b.Last))
		out = append(kbin.AppendInt16(kbin.AppendInt8(out, int8(b.State)), b.Count), 0) // no tags
	}
	tagCount := len(out)
	out = append(out, 0)
	tag := func(id uint32, value int32) {
		out[tagCount]++
		out = kbin.AppendInt32(append(kbin.AppendUvarint(out, id), 4), value)
	}
	if e.deliveryComplete != Unset {
		tag(deliveryCompleteTag, e.deliveryComplete)
	}
	if recordType == snapshotType && e.fence > e.leaderEpoch {
		tag(fenceTag, int32(e.fence))
	}
	if e.unread {
		tag(unreadTag, 1)
	}
	return out
}

// Replay applies a stored record. It skips the types that a later version may add
// (KIP-915), and the markers that WriteTxnMarkers can put into any topic.
func (s *shard) Replay(in batch.Batch, record batch.Record) error {
	r := kbin.Reader{Src: record.Key}
	recordType := r.Int16()
	if in.IsControl() || !r.Ok() || recordType != snapshotType && recordType != updateType {
		return nil
	}
	key := Key{r.String(), r.Uuid(), r.Int32()}
	if err := r.Complete(); err != nil {
		return fmt.Errorf("a share partition's key: %w", err)
	}
	s.records++
	if record.Value == nil {
		if recordType == snapshotType {
			delete(s.entries, key)
		}
		return nil
	}
	stored, err := decode(recordType, record.Value)
	if err != nil {
		return fmt.Errorf("the state of share partition %q: %w", key, err)
	}
	// An update whose snapshot is pruned has a later snapshot or a tombstone behind it.
	if e := s.entries[key]; recordType == snapshotType {
		s.entries[key] = &stored
	} else if e != nil {
		e.leaderEpoch, e.fence, e.unread = stored.leaderEpoch, max(e.fence, stored.leaderEpoch), false
		e.start, e.deliveryComplete = stored.start, stored.deliveryComplete
		e.batches = combine(e.batches, stored.batches, e.start)
		e.updates++
	}
	return nil
}

func decode(recordType int16, value []byte) (entry, error) {
	r, e := kbin.Reader{Src: value}, entry{deliveryComplete: Unset}
	r.Int16() // later versions only add tags
	e.snapshotEpoch = r.Int32()
	if recordType == snapshotType {
		e.stateEpoch = r.Int32()
	}
	e.leaderEpoch, e.start = protocol.LeaderEpoch(r.Int32()), protocol.Offset(r.Int64())
	if recordType == snapshotType {
		e.createdMs, e.writtenMs = r.Int64(), r.Int64()
	}
	for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
		e.batches = append(e.batches, Batch{protocol.Offset(r.Int64()), protocol.Offset(r.Int64()), DeliveryState(r.Int8()), r.Int16()})
		kmsg.SkipTags(&r)
	}
	e.fence, e.batches = e.leaderEpoch, normalise(e.batches, e.start)
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		switch id, field := r.Uvarint(), r.Span(int(r.Uvarint())); {
		case len(field) != 4:
		case id == deliveryCompleteTag:
			e.deliveryComplete = int32(binary.BigEndian.Uint32(field))
		case id == unreadTag:
			e.unread = true
		case id == fenceTag:
			e.fence = protocol.LeaderEpoch(binary.BigEndian.Uint32(field))
		}
	}
	return e, r.Complete()
}
