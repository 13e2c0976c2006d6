package generate

import "github.com/twmb/franz-go/pkg/kmsg"

// A Point is a place in a partition: by time, leader epoch or offset, as its request has it.
type Point struct {
	Topic     string
	Partition int32
	At        int64
	// Epoch is the leader epoch that the client believes in, usually -1.
	Epoch int32
}

func (p Point) topic() string { return p.Topic }

// ListOffsets looks offsets up by time.
type ListOffsets struct {
	Version   int16
	Isolation int8
	// Replica is usually -1.
	Replica int32
	Points  []Point
}

// Run implements Op.
func (op ListOffsets) Run(s *State) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.Version, req.IsolationLevel, req.ReplicaID = op.Version, op.Isolation, usually(op.Replica, -1)
	for name, points := range runsByTopic(op.Points, Point.topic) {
		t := kmsg.NewListOffsetsRequestTopic()
		t.Topic = s.Topic(name)
		for _, point := range points {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp, p.CurrentLeaderEpoch = point.Partition, point.At, usually(point.Epoch, -1)
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	s.Do(req)
}

// OffsetForLeaderEpoch asks where leader epochs end.
type OffsetForLeaderEpoch struct {
	Version int16
	Points  []Point
}

// Run implements Op.
func (op OffsetForLeaderEpoch) Run(s *State) {
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.Version, req.ReplicaID = op.Version, -1
	for name, points := range runsByTopic(op.Points, Point.topic) {
		t := kmsg.NewOffsetForLeaderEpochRequestTopic()
		t.Topic = s.Topic(name)
		for _, point := range points {
			p := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
			p.Partition, p.LeaderEpoch, p.CurrentLeaderEpoch = point.Partition, int32(point.At), usually(point.Epoch, -1)
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	s.Do(req)
}

// DeleteRecords raises the start of logs.
type DeleteRecords struct {
	Version int16
	Points  []Point
}

// Run implements Op.
func (op DeleteRecords) Run(s *State) {
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Version = op.Version
	for name, points := range runsByTopic(op.Points, Point.topic) {
		t := kmsg.NewDeleteRecordsRequestTopic()
		t.Topic = s.Topic(name)
		for _, point := range points {
			p := kmsg.NewDeleteRecordsRequestTopicPartition()
			p.Partition, p.Offset = point.Partition, point.At
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	s.Do(req)
}
