package controller

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// place chooses replicas for count partitions of a topic, numbered from first.
//
// Leaders go round the unfenced brokers, from a point that the topic's random
// id picks. Small topics therefore spread out, and added partitions carry on
// where the others stopped. Followers come from the racks that the partition
// uses least, and shift with each round, so that a failed broker's leaderships
// pass to many others. Fenced brokers only make up the number.
func place(image *metadata.Image, topic protocol.UUID, first, count, replicationFactor int) ([]metadata.Partition, error) {
	ring, fenced := brokerRing(image)
	switch registered := len(ring) + len(fenced); {
	case len(ring) == 0:
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor, "no broker is running to hold the partitions; start one")
	case replicationFactor > registered:
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor,
			"Unable to replicate the partition %d time(s): The target replication factor of %[1]d cannot be reached "+
				"because only %d broker(s) are registered or some brokers have all their log directories cordoned.",
			replicationFactor, registered)
	}
	start := int(binary.BigEndian.Uint16(topic[:]))
	partitions := make([]metadata.Partition, count)
	for i := range partitions {
		turn := start + first + i
		replicas := pickReplicas(ring, turn%len(ring), turn/len(ring), min(replicationFactor, len(ring)))
		isr := replicas
		for j := 0; len(replicas) < replicationFactor; j++ {
			replicas = append(slices.Clip(replicas), fenced[(turn+j)%len(fenced)].ID)
		}
		partitions[i] = metadata.Partition{Leader: isr[0], Replicas: replicas, ISR: isr}
	}
	return partitions, nil
}

// brokerRing orders the unfenced brokers so that racks alternate: the first of
// each rack, then the second of each, and so on.
func brokerRing(image *metadata.Image) (ring, fenced []*metadata.Broker) {
	inRack := map[string]int{}
	rank := map[int32]int{}
	for broker := range image.Brokers() {
		if broker.Fenced {
			fenced = append(fenced, broker)
			continue
		}
		ring = append(ring, broker)
		rank[broker.ID] = inRack[broker.Rack]
		inRack[broker.Rack]++
	}
	slices.SortFunc(ring, func(a, b *metadata.Broker) int {
		return cmp.Or(cmp.Compare(rank[a.ID], rank[b.ID]), cmp.Compare(a.Rack, b.Rack))
	})
	return ring, fenced
}

// pickReplicas returns ring[leader] and count-1 others.
func pickReplicas(ring []*metadata.Broker, leader, round, count int) []int32 {
	replicas := append(make([]int32, 0, count), ring[leader].ID)
	inRack := map[string]int{ring[leader].Rack: 1}
	for others := len(ring) - 1; len(replicas) < count; {
		var best *metadata.Broker
		for i := range others {
			candidate := ring[(leader+1+(round+i)%others)%len(ring)]
			if !slices.Contains(replicas, candidate.ID) && (best == nil || inRack[candidate.Rack] < inRack[best.Rack]) {
				best = candidate
			}
		}
		replicas = append(replicas, best.ID)
		inRack[best.Rack]++
	}
	return replicas
}

// assign makes a partition on the brokers that a client chose.
func assign(image *metadata.Image, index int, replicas []int32, replicationFactor int) (metadata.Partition, error) {
	isr := keep(replicas, func(id int32) bool { return image.Broker(id).IsLive() })
	switch err := checkReplicas(image, index, replicas); {
	case err != nil:
		return metadata.Partition{}, err
	case len(replicas) != replicationFactor:
		return metadata.Partition{}, errAssignment(index, "has %d replicas; give it %d, like the topic's other partitions", len(replicas), replicationFactor)
	case len(isr) == 0:
		return metadata.Partition{}, errAssignment(index, "names only fenced brokers; include one that is running")
	}
	return metadata.Partition{Leader: isr[0], Replicas: replicas, ISR: isr}, nil
}

func checkReplicas(image *metadata.Image, index int, replicas []int32) error {
	if len(replicas) == 0 {
		return errAssignment(index, "is empty; name at least one broker")
	}
	for i, id := range replicas {
		switch {
		case image.Broker(id) == nil:
			return protocol.Errorf(kerr.InvalidReplicaAssignment,
				"The manual partition assignment includes broker %d, but no such broker is registered.", id)
		case slices.Contains(replicas[:i], id):
			return errAssignment(index, "names broker %d twice; a broker holds one replica of a partition", id)
		}
	}
	return nil
}

func errAssignment(index int, format string, args ...any) error {
	return protocol.Errorf(kerr.InvalidReplicaAssignment, "the assignment for partition %d "+format, append([]any{index}, args...)...)
}
