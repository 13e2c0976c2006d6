package generate

import (
	"iter"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// offsetPartitions yields the topics and partitions of a list such as "a:0,1 b:0".
func (s *State) offsetPartitions(list string) iter.Seq2[string, []int32] {
	return func(yield func(string, []int32) bool) {
		for word := range strings.FieldsSeq(list) {
			if topic, partitions, _ := strings.Cut(word, ":"); !yield(topic, s.adminNumbers(partitions)) {
				return
			}
		}
	}
}

// OffsetCommit commits Offset, and one more for each further partition.
type OffsetCommit struct {
	V                int16
	Group            int
	Member, Instance string
	Ahead            int32  // of the group's generation, or of -1 if there is no Member
	Partitions       string // such as "a:0,1 b:0"
	Offset           int64
	MetadataBytes    int // negative for null
}

// Run implements Op.
func (op OffsetCommit) Run(s *State) {
	g, req := s.group(op.Group), kmsg.NewPtrOffsetCommitRequest()
	req.Version, req.Group, req.Generation = op.V, g.id, -1+op.Ahead
	if op.Member != "" {
		req.MemberID, req.InstanceID, req.Generation = g.memberID(op.Member), groupNullable(op.Instance), g.generation+op.Ahead
	}
	for name, partitions := range s.offsetPartitions(op.Partitions) {
		t := kmsg.NewOffsetCommitRequestTopic()
		t.Topic, t.TopicID = s.adminTopic(name), s.adminTopicID(name)
		for _, index := range partitions {
			p := kmsg.NewOffsetCommitRequestTopicPartition()
			if p.Partition, p.Offset, p.LeaderEpoch = index, op.Offset, int32(op.V); op.MetadataBytes >= 0 {
				p.Metadata = new(strings.Repeat("m", op.MetadataBytes))
			}
			t.Partitions = append(t.Partitions, p)
			op.Offset++
		}
		req.Topics = append(req.Topics, t)
	}
	g.send(req).Await()
}

// OffsetFetch asks each group alike. Before v8 it names only the first.
type OffsetFetch struct {
	V          int16
	Groups     []int
	Partitions string // such as "a:0,1 b:0", or "*" for all, which v1 sends as none
}

// Run implements Op.
func (op OffsetFetch) Run(s *State) {
	g, ids := s.groupIDs(op.Groups)
	req, asked := kmsg.NewPtrOffsetFetchRequest(), kmsg.NewOffsetFetchRequestGroup()
	req.Version, req.Group, req.RequireStable = op.V, g.id, true
	if op.Partitions != "*" {
		req.Topics, asked.Topics = []kmsg.OffsetFetchRequestTopic{}, []kmsg.OffsetFetchRequestGroupTopic{}
		for name, partitions := range s.offsetPartitions(op.Partitions) {
			old, t := kmsg.NewOffsetFetchRequestTopic(), kmsg.NewOffsetFetchRequestGroupTopic()
			t.Topic, t.TopicID, t.Partitions = s.adminTopic(name), s.adminTopicID(name), partitions
			old.Topic, old.Partitions = t.Topic, partitions
			req.Topics, asked.Topics = append(req.Topics, old), append(asked.Topics, t)
		}
	}
	for _, asked.Group = range ids {
		req.Groups = append(req.Groups, asked)
	}
	g.send(req).Await()
}

// OffsetDelete is one OffsetDelete, which has only v0.
type OffsetDelete struct {
	Group      int
	Partitions string // such as "a:0,1 b:0"
}

// Run implements Op.
func (op OffsetDelete) Run(s *State) {
	g, req := s.group(op.Group), kmsg.NewPtrOffsetDeleteRequest()
	req.Group = g.id
	for name, partitions := range s.offsetPartitions(op.Partitions) {
		t := kmsg.NewOffsetDeleteRequestTopic()
		t.Topic = s.adminTopic(name)
		for _, index := range partitions {
			p := kmsg.NewOffsetDeleteRequestTopicPartition()
			p.Partition = index
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	g.send(req).Await()
}

// awaitOffsetsGone waits for the coordinator, which hears of a deleted topic late.
func (s *State) awaitOffsetsGone(topic string) {
	for _, g := range s.groups.byNumber {
		req := kmsg.NewPtrOffsetFetchRequest()
		req.Version, req.Group = 2, g.id
		s.Until("a deleted topic's offsets to go", func() bool {
			topics := s.Ask(req).(*kmsg.OffsetFetchResponse).Topics
			return !slices.ContainsFunc(topics, func(t kmsg.OffsetFetchResponseTopic) bool { return t.Topic == topic })
		})
	}
}
