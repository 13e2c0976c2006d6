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
	// ISR holds the leader, if there is one, and no fenced broker.
	ISR []int32 `json:"isr"`
	// MinISR is min.insync.replicas, at most the replication factor. It is decided
	// here because Eligible is only right if leader and controller agree on it.
	MinISR int `json:"minIsr,omitempty"`
	// Eligible replicas left the ISR as it fell below MinISR. The high watermark has
	// held still since, so they have all that is committed (KIP-966).
	Eligible []int32 `json:"eligible,omitempty"`
	// Survivors were in sync or eligible, and then may have lost unsynced writes.
	Survivors []Survivor `json:"survivors,omitempty"`
	// Adding and Removing are the Replicas that a reassignment is changing (KIP-455).
	Adding   []int32 `json:"adding,omitempty"`
	Removing []int32 `json:"removing,omitempty"`
}

// A Survivor is what a crash left of a replica that did not sync its writes.
type Survivor struct {
	Broker int32                `json:"broker"`
	Epoch  protocol.LeaderEpoch `json:"epoch"`
	End    protocol.Offset      `json:"end"`
	// Last means that nothing has been committed without it.
	Last bool `json:"last,omitempty"`
}

// IsReassigning reports whether the replicas are changing.
func (p Partition) IsReassigning() bool { return len(p.Adding)+len(p.Removing) > 0 }

// ReplicationFactor leaves out the replicas that a reassignment has yet to fill.
func (p Partition) ReplicationFactor() int { return len(p.Replicas) - len(p.Adding) }

func (t *Topic) equal(other *Topic) bool {
	if t == other || t == nil || other == nil {
		return t == other
	}
	return t.Name == other.Name && t.ID == other.ID && maps.Equal(t.Configs, other.Configs) &&
		slices.EqualFunc(t.Partitions, other.Partitions, Partition.Equal)
}

// Equal compares every field.
func (p Partition) Equal(other Partition) bool {
	return p.Leader == other.Leader && p.LeaderEpoch == other.LeaderEpoch && p.PartitionEpoch == other.PartitionEpoch &&
		slices.Equal(p.Replicas, other.Replicas) && slices.Equal(p.ISR, other.ISR) && p.MinISR == other.MinISR &&
		slices.Equal(p.Eligible, other.Eligible) && slices.Equal(p.Survivors, other.Survivors) &&
		slices.Equal(p.Adding, other.Adding) && slices.Equal(p.Removing, other.Removing)
}

// HasPartition reports whether the topic, which may be nil, has that partition.
func (t *Topic) HasPartition(index int32) bool {
	return t != nil && 0 <= index && int(index) < len(t.Partitions)
}

// Indexes returns the number of each partition, in order.
func (t *Topic) Indexes() []int32 {
	indexes := make([]int32, len(t.Partitions))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}
