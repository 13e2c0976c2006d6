package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// Classic consumers embed their subscriptions and assignments in the protocol's
// opaque bytes. A version above this one starts as this one does.
const maxEmbeddedVersion = 3

type namedPartitions = kmsg.ConsumerMemberAssignmentTopic

type subscription struct {
	topics []string // not nil
	owned  []namedPartitions
	rackID *string
}

func readSubscription(embedded []byte) (sub subscription, ok bool) {
	raw := kmsg.NewConsumerMemberMetadata()
	if raw.ReadFrom(embedded) != nil || raw.Version < 0 {
		return sub, false
	}
	sub.topics = append([]string{}, raw.Topics...)
	for _, owned := range raw.OwnedPartitions {
		sub.owned = append(sub.owned, namedPartitions(owned))
	}
	if raw.Rack != nil && *raw.Rack != "" {
		sub.rackID = raw.Rack
	}
	return sub, true
}

// readAssignment takes no bytes for no partitions.
func readAssignment(embedded []byte) (topics []namedPartitions, userData []byte, ok bool) {
	raw := kmsg.NewConsumerMemberAssignment()
	ok = len(embedded) == 0 || raw.ReadFrom(embedded) == nil
	return raw.Topics, raw.UserData, ok
}

// writeAssignment uses the version of the member's subscription.
func writeAssignment(image *metadata.Image, partitions []protocol.PartitionID, subscription []byte) []byte {
	raw, r := kmsg.NewConsumerMemberAssignment(), kbin.Reader{Src: subscription}
	raw.Version = min(r.Int16(), maxEmbeddedVersion)
	for _, t := range ByTopic(partitions) {
		if topic := image.TopicByID(t.ID); topic != nil {
			named := kmsg.NewConsumerMemberAssignmentTopic()
			named.Topic, named.Partitions = topic.Name, t.Indexes
			raw.Topics = append(raw.Topics, named)
		}
	}
	return raw.AppendTo(nil)
}

// partitionIDs returns those that exist, sorted, and never nil.
func partitionIDs(image *metadata.Image, topics []namedPartitions) []protocol.PartitionID {
	ids := []protocol.PartitionID{}
	for _, named := range topics {
		topic := image.Topic(named.Topic)
		for _, index := range named.Partitions {
			if topic != nil && topic.HasPartition(index) {
				ids = append(ids, protocol.PartitionID{Topic: topic.ID, Index: index})
			}
		}
	}
	slices.SortFunc(ids, assignor.Compare)
	return slices.Compact(ids)
}
