package group

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

func (g *shareGroup) memberRecord(id string, profile subscriber) batch.Record {
	return withValue(g.tombstone(shareMemberType, id), endStruct(appendSubscriber(newValue(), profile), nil))
}

func (g *shareGroup) holdingRecord(m *shareMember) batch.Record {
	value := kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(newValue(), m.epoch), m.previousEpoch), int8(stable))
	return withValue(g.tombstone(shareHoldingType, m.id), endStruct(appendPartitions(value, m.assigned, nil), nil))
}

// partitionsRecord has the topics' names for those who read the log; they are not read back.
func (g *shareGroup) partitionsRecord(p sharePartitions) batch.Record {
	image := g.image()
	appendTopic := func(value []byte, id protocol.UUID) []byte {
		name := ""
		if topic := image.TopicByID(id); topic != nil {
			name = topic.Name
		}
		return kbin.AppendCompactString(kbin.AppendUuid(value, id), name)
	}
	value := newValue()
	for _, list := range [][]protocol.PartitionID{p.initializing, p.initialized} {
		value = appendArray(value, ByTopic(list), func(value []byte, t TopicPartitions) []byte {
			return endStruct(appendArray(appendTopic(value, t.ID), t.Indexes, kbin.AppendInt32), nil)
		})
	}
	value = appendArray(value, p.deleting, func(value []byte, id protocol.UUID) []byte { return endStruct(appendTopic(value, id), nil) })
	return withValue(g.tombstone(sharePartitionsType), endStruct(value, nil))
}

func (d *decoder) sharePartitions() (p sharePartitions) {
	topic := func() protocol.UUID {
		id := d.Uuid()
		d.CompactString()
		return id
	}
	for _, list := range []*[]protocol.PartitionID{&p.initializing, &p.initialized} {
		for n := d.CompactArrayLen(); n > 0 && d.Ok(); n-- {
			id := topic()
			for _, index := range readArray(d, d.Int32) {
				*list = append(*list, protocol.PartitionID{Topic: id, Index: index})
			}
			d.endStruct(nil)
		}
	}
	p.deleting = readArray(d, func() protocol.UUID {
		defer d.endStruct(nil)
		return topic()
	})
	return p
}

// replayShareGroup works as replayConsumerGroup does.
func (s *shard) replayShareGroup(recordType int16, id, memberID string, d *decoder) {
	g := s.shareGroups[id]
	if d == nil {
		if g != nil {
			s.forgetInShareGroup(g, recordType, memberID)
		}
		return
	}
	if g == nil {
		g = newShareGroup(s, id)
		s.shareGroups[id] = g
		delete(s.groups, id) // which only stood for offsets that are gone
	}
	m := g.members[memberID]
	if m == nil && memberID != "" {
		m = newShareMember(memberID)
		g.members[memberID] = m
	}
	switch recordType {
	case shareEpochType:
		g.replayEpoch(d)
	case shareAssignmentType:
		g.replayAssignment(d)
	case sharePartitionsType:
		g.partitions = d.sharePartitions()
	case shareMemberType:
		m.profile = d.subscriber()
	case shareTargetType:
		m.target, _ = d.partitions()
	case shareHoldingType:
		m.epoch, m.previousEpoch, _ = d.Int32(), d.Int32(), d.Int8()
		m.assigned, _ = d.partitions()
	}
}

func (s *shard) forgetInShareGroup(g *shareGroup, recordType int16, memberID string) {
	switch m := g.members[memberID]; {
	case recordType == shareEpochType:
		delete(s.shareGroups, g.id)
	case recordType == shareAssignmentType:
		g.assignmentEpoch, g.assignedAtMs = 1, 0
	case recordType == sharePartitionsType:
		g.partitions = sharePartitions{}
	case m == nil:
	case recordType == shareMemberType:
		delete(g.members, memberID)
	case recordType == shareTargetType:
		m.target = nil
	case recordType == shareHoldingType:
		m.epoch, m.previousEpoch, m.assigned = 0, -1, nil
	}
}
