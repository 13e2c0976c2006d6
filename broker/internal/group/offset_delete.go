package group

import (
	"context"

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
	g, err := s.findGroup(groupID)
	if err != nil {
		return nil, err
	}
	if g.state != Empty && g.protocolType != consumerProtocolType {
		return nil, kerr.NonEmptyGroup // there is no telling what its members use
	}
	errs := make([]error, len(partitions))
	doomed := make(map[TopicPartition]bool)
	for i, tp := range partitions {
		if g.isSubscribedTo(tp.Topic) {
			errs[i] = kerr.GroupSubscribedToTopic
		} else {
			doomed[tp] = true
		}
	}
	s.removeOffsets(step, groupID, func(tp TopicPartition, _ storedOffset) bool { return doomed[tp] })
	return errs, nil
}

func (s *shard) topicsDeleted(step *coordinator.Step, deleted map[protocol.UUID]bool) {
	for _, groupID := range s.groupIDs() {
		s.removeOffsets(step, groupID, func(_ TopicPartition, offset storedOffset) bool { return deleted[offset.topicID] })
	}
}
