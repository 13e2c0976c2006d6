package group

import (
	"slices"

	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/protocol"
)

// Sets of topics and of partitions are sorted lists, which are replaced and never changed.

func containsName(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func containsPartition(sorted []protocol.PartitionID, p protocol.PartitionID) bool {
	_, found := slices.BinarySearchFunc(sorted, p, assignor.Compare)
	return found
}

func hasTopic(sorted []protocol.PartitionID, id protocol.UUID) bool {
	i, _ := slices.BinarySearchFunc(sorted, protocol.PartitionID{Topic: id}, assignor.Compare)
	return i < len(sorted) && sorted[i].Topic == id
}

// with takes more in any order.
func with(sorted, more []protocol.PartitionID) []protocol.PartitionID {
	all := slices.Concat(sorted, more)
	slices.SortFunc(all, assignor.Compare)
	return slices.Compact(all)
}

func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

// count keeps only the keys whose count is not 0.
func count[K comparable](counts map[K]int, delta int, keys ...K) {
	for _, key := range keys {
		if counts[key] += delta; counts[key] == 0 {
			delete(counts, key)
		}
	}
}

// A TopicPartitions is a run of partitions of one topic.
type TopicPartitions struct {
	ID      protocol.UUID
	Indexes []int32
}

// ByTopic groups sorted partitions.
func ByTopic(partitions []protocol.PartitionID) (topics []TopicPartitions) {
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			topics = append(topics, TopicPartitions{ID: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Indexes = append(last.Indexes, p.Index)
	}
	return topics
}
