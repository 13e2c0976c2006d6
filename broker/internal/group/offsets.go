package group

import (
	"cmp"
	"slices"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A TopicPartition is what an offset is committed for. Stored keys hold the
// topic's name; its id is kept with the value.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func compareTopicPartitions(a, b TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// A Position is how far a group has read in one partition.
type Position struct {
	Offset      protocol.Offset
	LeaderEpoch protocol.LeaderEpoch
	Metadata    string
}

// NoPosition is the position of a group that has committed nothing.
func NoPosition() Position {
	return Position{Offset: protocol.NoOffset, LeaderEpoch: protocol.NoLeaderEpoch}
}

type storedOffset struct {
	Position
	topicID     protocol.UUID // zero in a record from before Kafka stored it
	committedMs int64
	expiresMs   int64 // protocol.NoTimestamp unless the client chose a retention
}

// belongsTo reports whether the offset was committed for the topic with this
// id, and not for an earlier one of the same name.
func (o storedOffset) belongsTo(topicID protocol.UUID) bool {
	return o.topicID == topicID || o.topicID == protocol.UUID{}
}

// putOffset applies a commit outside any transaction.
func (s *shard) putOffset(groupID string, tp TopicPartition, offset storedOffset) {
	overtake(s.pending.byGroup[groupID][tp])
	s.setOffset(groupID, tp, offset)
}

func (s *shard) setOffset(groupID string, tp TopicPartition, offset storedOffset) {
	if s.offsets[groupID] == nil {
		s.offsets[groupID] = make(map[TopicPartition]storedOffset)
	}
	s.offsets[groupID][tp] = offset
}

// forgetOffset applies a tombstone, which takes the pending offsets too.
func (s *shard) forgetOffset(groupID string, tp TopicPartition) {
	s.pending.forget(offsetKey{groupID, tp})
	delete(s.offsets[groupID], tp)
	if len(s.offsets[groupID]) == 0 {
		delete(s.offsets, groupID)
	}
}

func (s *shard) hasOffsets(groupID string) bool {
	return s.offsets[groupID] != nil || s.pending.byGroup[groupID] != nil
}

// removeOffsets deletes those offsets of a group that doomed picks. One tombstone
// takes a partition's committed and pending offsets, so it must pick them all.
func (s *shard) removeOffsets(step *coordinator.Step, groupID string, doomed func(TopicPartition, storedOffset) bool) {
	var picked []TopicPartition
	committed, pending := s.offsets[groupID], s.pending.byGroup[groupID]
	sparesPending := func(tp TopicPartition) bool {
		return slices.ContainsFunc(pending[tp], func(p pendingOffset) bool { return !doomed(tp, p.storedOffset) })
	}
	for tp, offset := range committed {
		if doomed(tp, offset) && !sparesPending(tp) {
			picked = append(picked, tp)
		}
	}
	for tp := range pending {
		if _, seen := committed[tp]; !seen && !sparesPending(tp) {
			picked = append(picked, tp)
		}
	}
	slices.SortFunc(picked, compareTopicPartitions)
	tombstones := make([]batch.Record, len(picked))
	for i, tp := range picked {
		tombstones[i] = offsetTombstone(groupID, tp)
		s.forgetOffset(groupID, tp)
	}
	step.WriteEach(tombstones...)
}
