package metadata

import (
	"maps"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// NoLeader is the leader of a partition that has none.
const NoLeader = -1

// A Topic is identified by its ID: a topic that is deleted and created again
// has the same name and another id.
type Topic struct {
	Name string        `json:"name"`
	ID   protocol.UUID `json:"id"`
	// Configs holds only what was set on this topic.
	Configs map[string]string `json:"configs,omitempty"`
	// Partitions is indexed by partition number, and is never empty.
	Partitions []Partition `json:"partitions"`
}

// A Partition says which brokers hold a log and which of them leads it.
type Partition struct {
	Leader int32 `json:"leader"`
	// LeaderEpoch rises with every new leadership, even one by the same broker.
	LeaderEpoch protocol.LeaderEpoch `json:"leaderEpoch,omitempty"`
	// PartitionEpoch rises with every change to this struct.
	PartitionEpoch int32 `json:"partitionEpoch,omitempty"`
	// Replicas starts with the preferred leader.
	Replicas []int32 `json:"replicas"`
	ISR      []int32 `json:"isr"`
}

func (t *Topic) equal(other *Topic) bool {
	if t == other || t == nil || other == nil {
		return t == other
	}
	return t.Name == other.Name && t.ID == other.ID && maps.Equal(t.Configs, other.Configs) &&
		slices.EqualFunc(t.Partitions, other.Partitions, Partition.equal)
}

func (p Partition) equal(other Partition) bool {
	return p.Leader == other.Leader && p.LeaderEpoch == other.LeaderEpoch && p.PartitionEpoch == other.PartitionEpoch &&
		slices.Equal(p.Replicas, other.Replicas) && slices.Equal(p.ISR, other.ISR)
}

// HasPartition reports whether the topic, which may be nil, has that partition.
func (t *Topic) HasPartition(index int32) bool {
	return t != nil && 0 <= index && int(index) < len(t.Partitions)
}
