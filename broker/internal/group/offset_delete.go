package group

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

// DeleteOffsets deletes a group's offsets of topics that it no longer consumes,
// and returns an error or nil for each partition (KIP-496).
func (c *Coordinator) DeleteOffsets(ctx context.Context, groupID string, partitions []TopicPartition) ([]error, error) {
	if err := requireGroupID(groupID); err != nil {
		return nil, err
	}
	return do(ctx, c, groupID, func(s *shard, step *coordinator.Step) ([]error, error) {
		return s.deleteOffsets(step, groupID, partitions)
	})
}

func (s *shard) deleteOffsets(step *coordinator.Step, groupID string, partitions []TopicPartition) ([]error, error) {
	var isSubscribedTo func(topic string) bool
	switch classic, consumer := s.groups[groupID], s.consumerGroups[groupID]; {
	case consumer != nil:
		isSubscribedTo = consumer.isSubscribedTo
	case classic == nil:
		return nil, s.notFound(groupID, consumerType)
	case classic.state != Empty && classic.protocolType != consumerProtocolType:
		return nil, kerr.NonEmptyGroup // there is no telling what its members use
	default:
		isSubscribedTo = classic.isSubscribedTo
	}
	errs := make([]error, len(partitions))
	doomed := make(map[TopicPartition]bool)
	for i, tp := range partitions {
		if isSubscribedTo(tp.Topic) {
			errs[i] = kerr.GroupSubscribedToTopic
		} else {
			doomed[tp] = true
		}
	}
	s.removeOffsets(step, groupID, func(tp TopicPartition, _ storedOffset) bool { return doomed[tp] })
	return errs, nil
}

func (s *shard) topicsDeleted(step *coordinator.Step, deleted map[protocol.UUID]bool) {
	for _, g := range inOrder(s.shareGroups) {
		g.forgetTopics(step, func(id protocol.UUID) bool { return deleted[id] })
	}
	for _, groupID := range slices.Concat(slices.Sorted(maps.Keys(s.groups)), slices.Sorted(maps.Keys(s.consumerGroups))) {
		s.removeOffsets(step, groupID, func(_ TopicPartition, offset storedOffset) bool { return deleted[offset.topicID] })
	}
}
