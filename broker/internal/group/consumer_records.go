package group

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/protocol/batch"
)

func appendMillis(value []byte, d time.Duration) []byte {
	return kbin.AppendInt32(value, int32(d.Milliseconds()))
}

func (d *decoder) millis() time.Duration { return time.Duration(d.Int32()) * time.Millisecond }

func (g *consumerGroup) memberRecord(id string, p consumerProfile) batch.Record {
	value := appendSubscriber(kbin.AppendCompactNullableString(newValue(), p.instanceID), p.subscriber)
	value = appendMillis(kbin.AppendCompactString(value, p.regex), p.rebalanceTimeout)
	value = kbin.AppendCompactNullableString(value, p.assignor)
	const null, notNull = 0, 1
	tag := []byte{null} // Kafka always writes this tag, and its decoder does not read a missing one as null
	if p.classic != nil {
		tag = appendMillis([]byte{notNull}, p.classic.sessionTimeout)
		tag = endStruct(appendArray(tag, p.classic.protocols, func(tag []byte, supported Protocol) []byte {
			return endStruct(kbin.AppendCompactBytes(kbin.AppendCompactString(tag, supported.Name), supported.Metadata), nil)
		}), nil)
	}
	return withValue(g.tombstone(consumerMemberType, id), endStruct(value, tag))
}

func (d *decoder) consumerProfile() (p consumerProfile) {
	p.instanceID, p.subscriber = d.CompactNullableString(), d.subscriber()
	if regex := d.CompactNullableString(); regex != nil {
		p.regex = *regex
	}
	p.rebalanceTimeout, p.assignor = d.millis(), d.CompactNullableString()
	d.endStruct(func(tag *decoder) {
		if tag.Uvarint() == 0 {
			return
		}
		p.classic = &classicProfile{tag.millis(), readArray(tag, func() Protocol {
			defer tag.endStruct(nil)
			return Protocol{tag.CompactString(), bytes.Clone(tag.CompactBytes())}
		})}
		tag.damaged = len(p.classic.protocols) == 0
	})
	return p
}

func (g *consumerGroup) holdingRecord(m *consumerMember) batch.Record {
	value := kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(newValue(), m.epoch), m.previousEpoch), int8(m.holding.state))
	for _, list := range []grants{m.holding.assigned, m.holding.revoking} {
		value = appendPartitions(value, list.partitions, list.epochs)
	}
	return withValue(g.tombstone(consumerHoldingType, m.id), endStruct(value, nil))
}

func (d *decoder) grants() (list grants) {
	list.partitions, list.epochs = d.partitions()
	d.damaged = d.damaged || len(list.partitions) != len(list.epochs)
	return list
}

func (g *consumerGroup) regexRecord(expression string, topics []string) batch.Record {
	value := appendArray(newValue(), topics, kbin.AppendCompactString)
	value = kbin.AppendInt64(kbin.AppendInt64(value, int64(g.resolution.imageVersion)), g.resolution.at.UnixMilli())
	return withValue(g.tombstone(consumerRegexType, expression), endStruct(value, nil))
}

// records describes a group that has no resolved expression.
func (g *consumerGroup) records() []batch.Record {
	records := []batch.Record{g.epochRecord(), g.assignmentRecord()}
	for _, m := range g.sortedMembers() {
		records = append(records, g.memberRecord(m.id, m.profile), g.targetRecord(&m.modernMember), g.holdingRecord(m))
	}
	return records
}

func (g *consumerGroup) tombstones() (records []batch.Record) {
	for _, m := range g.sortedMembers() {
		records = append(records, g.memberTombstones(m.id)...)
	}
	for _, expression := range slices.Sorted(maps.Keys(g.resolved)) {
		records = append(records, g.tombstone(consumerRegexType, expression))
	}
	return append(records, g.groupTombstones()...)
}

// replayConsumerGroup takes records in any order, since compaction keeps only the
// last of each key. The value is nil for a tombstone. The indexes are built afterwards.
func (s *shard) replayConsumerGroup(recordType int16, id, subject string, d *decoder) {
	g := s.consumerGroups[id]
	switch {
	case d == nil && g == nil:
		return
	case d == nil:
		s.forgetInConsumerGroup(g, recordType, subject)
		return
	case g == nil:
		g = newConsumerGroup(s, id)
		s.consumerGroups[id] = g
		delete(s.groups, id) // which only stood for its offsets
	}
	member := func() *consumerMember {
		if g.members[subject] == nil {
			g.members[subject] = newConsumerMember(subject)
		}
		return g.members[subject]
	}
	switch recordType {
	case consumerEpochType:
		g.replayEpoch(d)
	case consumerAssignmentType:
		g.replayAssignment(d)
	case consumerRegexType:
		g.resolved[subject] = readArray(d, d.CompactString)
	case consumerMemberType:
		member().profile = d.consumerProfile()
	case consumerTargetType:
		member().target, _ = d.partitions()
	case consumerHoldingType:
		m := member()
		m.epoch, m.previousEpoch, m.holding = d.Int32(), d.Int32(), holding{memberState(d.Int8()), d.grants(), d.grants()}
	}
}

func (s *shard) forgetInConsumerGroup(g *consumerGroup, recordType int16, subject string) {
	switch m := g.members[subject]; {
	case recordType == consumerEpochType:
		delete(s.consumerGroups, g.id)
		s.keepGroupForOffsets(g.id)
	case recordType == consumerAssignmentType:
		g.assignmentEpoch, g.assignedAtMs = 1, 0
	case recordType == consumerRegexType:
		delete(g.resolved, subject)
	case m == nil:
	case recordType == consumerMemberType:
		delete(g.members, subject)
	case recordType == consumerTargetType:
		m.target = nil
	case recordType == consumerHoldingType:
		m.epoch, m.previousEpoch, m.holding = 0, -1, holding{}
	}
}
