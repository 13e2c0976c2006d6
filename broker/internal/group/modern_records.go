package group

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// The types of the records of consumer and share groups, whose layouts kmsg lacks.
// A key holds the group's id, and then a member's id or an expression if it is
// about one. Every value is of version 0 and flexible.
const (
	consumerEpochType      = 3
	consumerMemberType     = 5
	consumerAssignmentType = 6
	consumerTargetType     = 7
	consumerHoldingType    = 8
	shareMemberType        = 10
	shareEpochType         = 11
	shareAssignmentType    = 12
	shareTargetType        = 13
	shareHoldingType       = 14
	sharePartitionsType    = 15
	consumerRegexType      = 16
)

// recordTypes are those that both kinds of group have.
type recordTypes struct{ epoch, member, assignment, target, holding int16 }

// tombstone returns the record that deletes a key.
func (g *modernGroup) tombstone(recordType int16, subject ...string) batch.Record {
	key := kbin.AppendString(kbin.AppendInt16(nil, recordType), g.id)
	for _, text := range subject {
		key = kbin.AppendString(key, text)
	}
	return batch.Record{Key: key}
}

func (g *modernGroup) memberTombstones(id string) []batch.Record {
	return []batch.Record{g.tombstone(g.types.holding, id), g.tombstone(g.types.target, id), g.tombstone(g.types.member, id)}
}

// groupTombstones must come after all others of the group.
func (g *modernGroup) groupTombstones() []batch.Record {
	return []batch.Record{g.tombstone(g.types.assignment), g.tombstone(g.types.epoch)}
}

func (g *modernGroup) epochRecord() batch.Record {
	value, hash := kbin.AppendInt32(newValue(), g.epoch), kbin.AppendInt64(nil, g.metadataHash)
	if g.types.epoch == shareEpochType {
		return withValue(g.tombstone(g.types.epoch), endStruct(append(value, hash...), nil))
	}
	return withValue(g.tombstone(g.types.epoch), endStruct(value, hash))
}

func (g *modernGroup) replayEpoch(d *decoder) {
	if g.epoch = d.Int32(); g.types.epoch == shareEpochType {
		g.metadataHash = d.Int64()
	}
	d.endStruct(func(tag *decoder) { g.metadataHash = tag.Int64() })
}

func (g *modernGroup) assignmentRecord() batch.Record {
	return withValue(g.tombstone(g.types.assignment), endStruct(kbin.AppendInt32(newValue(), g.assignmentEpoch), kbin.AppendInt64(nil, g.assignedAtMs)))
}

func (g *modernGroup) replayAssignment(d *decoder) {
	g.assignmentEpoch, g.assignedAtMs = d.Int32(), 0
	d.endStruct(func(tag *decoder) { g.assignedAtMs = tag.Int64() })
}

func (g *modernGroup) targetRecord(m *modernMember) batch.Record {
	return withValue(g.tombstone(g.types.target, m.id), endStruct(appendPartitions(newValue(), m.target, nil), nil))
}

func newValue() []byte { return kbin.AppendInt16(nil, 0) }

// endStruct appends the tagged fields. No struct here has any but tag 0.
func endStruct(value, tag0 []byte) []byte {
	if tag0 == nil {
		return append(value, 0)
	}
	return append(kbin.AppendUvarint(append(value, 1, 0), uint32(len(tag0))), tag0...)
}

func appendArray[T any](value []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	value = kbin.AppendCompactArrayLen(value, len(items))
	for _, item := range items {
		value = appendItem(value, item)
	}
	return value
}

func appendSubscriber(value []byte, s subscriber) []byte {
	value = kbin.AppendCompactNullableString(value, s.rackID)
	value = kbin.AppendCompactString(kbin.AppendCompactString(value, s.clientID), s.clientHost)
	return appendArray(value, s.topics, kbin.AppendCompactString)
}

// appendPartitions takes an epoch for each partition, or none.
func appendPartitions(value []byte, partitions []protocol.PartitionID, epochs []int32) []byte {
	return appendArray(value, ByTopic(partitions), func(value []byte, t TopicPartitions) []byte {
		var tag []byte
		if n := len(t.Indexes); epochs != nil {
			tag, epochs = appendArray(nil, epochs[:n], kbin.AppendInt32), epochs[n:]
		}
		return endStruct(appendArray(kbin.AppendUuid(value, t.ID), t.Indexes, kbin.AppendInt32), tag)
	})
}

// maxHoldingBytes bounds the batch of a member that holds or is revoking these
// partitions, apart from the ids in its key. A topic may be in both lists.
func maxHoldingBytes(partitions []protocol.PartitionID) int {
	const frameBytes, topicBytes, partitionBytes = 128, 32, 8
	return frameBytes + 2*topicBytes*len(ByTopic(partitions)) + partitionBytes*len(partitions)
}

// A decoder reads a value, and copies all that it returns.
type decoder struct {
	kbin.Reader
	damaged bool
}

func (d *decoder) err() error {
	if d.damaged || !d.Ok() {
		return errors.New("its value is damaged")
	}
	return nil
}

// endStruct passes tag 0 to read, if both are there.
func (d *decoder) endStruct(read func(tag *decoder)) {
	for n := d.Uvarint(); n > 0 && d.Ok(); n-- {
		number := d.Uvarint()
		tag := decoder{Reader: kbin.Reader{Src: d.Span(int(d.Uvarint()))}}
		if number == 0 && read != nil {
			read(&tag)
			d.damaged = d.damaged || tag.err() != nil
		}
	}
}

func readArray[T any](d *decoder, read func() T) (items []T) {
	for n := d.CompactArrayLen(); n > 0 && d.Ok(); n-- {
		items = append(items, read())
	}
	return items
}

func (d *decoder) subscriber() subscriber {
	return subscriber{d.CompactNullableString(), d.CompactString(), d.CompactString(), readArray(d, d.CompactString)}
}

// partitions also returns their epochs, where they are stored.
func (d *decoder) partitions() (partitions []protocol.PartitionID, epochs []int32) {
	for n := d.CompactArrayLen(); n > 0 && d.Ok(); n-- {
		id := d.Uuid()
		for _, index := range readArray(d, d.Int32) {
			partitions = append(partitions, protocol.PartitionID{Topic: id, Index: index})
		}
		d.endStruct(func(tag *decoder) { epochs = append(epochs, readArray(tag, tag.Int32)...) })
	}
	return partitions, epochs
}
