package console

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
)

type partition struct {
	topic string
	index int32
}

func partitionsOf(topics ...*metadata.Topic) (all []partition) {
	for _, topic := range topics {
		for index := range topic.Partitions {
			all = append(all, partition{topic.Name, int32(index)})
		}
	}
	return all
}

func (v *view) leaderOf(p partition) int32 {
	if topic := v.image.Topic(p.topic); topic.HasPartition(p.index) {
		return topic.Partitions[p.index].Leader
	}
	return metadata.NoLeader
}

// byLeader leaves out the partitions that have none.
func (v *view) byLeader(partitions []partition) map[int32]map[string][]int32 {
	leaders := map[int32]map[string][]int32{}
	for _, p := range partitions {
		if leader := v.leaderOf(p); leader != metadata.NoLeader {
			if leaders[leader] == nil {
				leaders[leader] = map[string][]int32{}
			}
			leaders[leader][p.topic] = append(leaders[leader][p.topic], p.index)
		}
	}
	return leaders
}

// offsetsAt has an entry for each partition whose leader answered. It is -1 for a time after the last record.
func (v *view) offsetsAt(partitions []partition, timestamp int64) map[partition]int64 {
	offsets := make(map[partition]int64, len(partitions))
	for leader, topics := range v.byLeader(partitions) {
		req := kmsg.NewPtrListOffsetsRequest()
		req.Version, req.ReplicaID = 9, -1
		for name, indexes := range topics {
			t := kmsg.NewListOffsetsRequestTopic()
			t.Topic = name
			for _, index := range indexes {
				p := kmsg.NewListOffsetsRequestTopicPartition()
				p.Partition, p.Timestamp = index, timestamp
				t.Partitions = append(t.Partitions, p)
			}
			req.Topics = append(req.Topics, t)
		}
		resp, err := ask[*kmsg.ListOffsetsResponse](v, leader, req)
		if err != nil {
			continue
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					v.note("Broker %d answered %s for some partitions, which are missing here.", leader, errorName(err))
				} else {
					offsets[partition{t.Topic, p.Partition}] = p.Offset
				}
			}
		}
	}
	return offsets
}

// learnEnds fills v.ends with high watermarks, which many groups may share.
func (v *view) learnEnds(partitions []partition) {
	var unknown []partition
	for _, p := range partitions {
		if _, known := v.ends[p]; !known {
			unknown = append(unknown, p)
		}
	}
	for p, end := range v.offsetsAt(unknown, replica.Latest) {
		v.ends[p] = end
	}
}

// sizes are the bytes of the leaders' logs, which Kafka tells only to those who may describe the cluster.
func (v *view) sizes(partitions []partition) map[partition]int64 {
	if !v.may(auth.Describe, auth.Cluster()) {
		return nil
	}
	sizes := make(map[partition]int64, len(partitions))
	for leader, topics := range v.byLeader(partitions) {
		req := kmsg.NewPtrDescribeLogDirsRequest()
		req.Version = 4
		for name, indexes := range topics {
			t := kmsg.NewDescribeLogDirsRequestTopic()
			t.Topic, t.Partitions = name, indexes
			req.Topics = append(req.Topics, t)
		}
		resp, err := ask[*kmsg.DescribeLogDirsResponse](v, leader, req)
		if err != nil {
			continue
		}
		for _, dir := range resp.Dirs {
			for _, t := range dir.Topics {
				for _, p := range t.Partitions {
					sizes[partition{t.Topic, p.Partition}] = p.Size
				}
			}
		}
	}
	return sizes
}

// known is nil for what a map lacks.
func known[Number ~int64](values map[partition]int64, p partition) *Number {
	if value, ok := values[p]; ok {
		return new(Number(value))
	}
	return nil
}
