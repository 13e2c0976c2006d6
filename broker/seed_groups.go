package broker

import (
	"cmp"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A SeedGroup is a group without members.
type SeedGroup struct {
	ID, ProtocolType string
	Offsets          []SeedOffset
}

// A SeedOffset is one that a group has committed.
type SeedOffset struct {
	Topic       string
	Partition   protocol.PartitionID
	Offset      protocol.Offset
	LeaderEpoch protocol.LeaderEpoch
	Metadata    string
}

// AddGroups makes __consumer_offsets, in which the groups' retention runs from sinceMs.
func (s *Seed) AddGroups(groups []SeedGroup, sinceMs int64) error {
	if len(groups) == 0 {
		return nil
	}
	cfg, size := s.config, config.SegmentSize(s.config.OffsetsTopicSegmentBytes)
	topic := metadata.Topic{
		Name: protocol.ConsumerOffsetsTopic, ID: protocol.NewUUID(),
		Configs: map[string]string{"cleanup.policy": "compact", "compression.type": "producer", size[0]: size[1]},
	}
	records := map[int32][]batch.Record{}
	for _, g := range groups {
		index := group.PartitionFor(g.ID, cfg.OffsetsTopicPartitions)
		records[index] = append(records[index], group.SeedGroup(g.ID, g.ProtocolType, sinceMs))
		for _, o := range g.Offsets {
			records[index] = append(records[index], group.SeedOffset(g.ID, group.TopicPartition{Topic: o.Topic, Partition: o.Partition.Index},
				o.Partition.Topic, group.Position{Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: o.Metadata}, sinceMs))
		}
	}
	nowMs := time.Now().UnixMilli()
	for index := range cfg.OffsetsTopicPartitions {
		id := protocol.PartitionID{Topic: topic.ID, Index: index}
		replicas := s.Place(id, cmp.Or(int(cfg.OffsetsTopicReplicationFactor), controller.MaxInternalReplicas))
		topic.Partitions = append(topic.Partitions, metadata.Partition{Replicas: replicas})
		var batches []byte
		for offset, record := range records[index] {
			record.Timestamp = nowMs
			b := batch.Build(record)
			b.Stamp(protocol.Offset(offset), 0)
			batches = append(batches, b...)
		}
		for _, log := range s.Logs(id, topic.Name, replicas) {
			if err := log.Import(batches, 0, nowMs); err != nil {
				return err
			}
		}
	}
	return s.Metadata.AddTopic(topic)
}
