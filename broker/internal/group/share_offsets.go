package group

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

// A ShareStore reaches the share coordinators. Its methods return an error or nil for each partition.
type ShareStore interface {
	Initialize(ctx context.Context, stateEpoch int32, starts []sharestate.Start) []error
	Delete(ctx context.Context, keys []sharestate.Key) []error
}

// An outcomes function answers an administrator with an error or nil for each item, once the call has ended.
type outcomes = coordinator.Reply[[]error]

// administer runs op when the share group has no call under way. Op either returns an error or sees to the reply.
func (c *Coordinator) administer(ctx context.Context, groupID string, op func(*shard, *coordinator.Step, outcomes) error) ([]error, error) {
	if err := requireGroupID(groupID); err != nil {
		return nil, err
	}
	result, err := coordinator.Defer(ctx, c.runtime, c.partition(groupID), func(s *shard, step *coordinator.Step, reply coordinator.Reply[Result[[]error]]) {
		s.whenIdle(step, groupID, func(step *coordinator.Step) {
			if err := op(s, step, func(step *coordinator.Step, errs []error) { reply(step, Result[[]error]{Value: errs}) }); err != nil {
				reply(step, Result[[]error]{Err: err})
			}
		})
	})
	if err != nil {
		return nil, err
	}
	return result.Value, result.Err
}

// SharePartitions returns, sorted, those in which a share group has state.
func (c *Coordinator) SharePartitions(ctx context.Context, groupID string) ([]protocol.PartitionID, error) {
	return do(ctx, c, groupID, func(s *shard, _ *coordinator.Step) ([]protocol.PartitionID, error) {
		if g := s.shareGroups[groupID]; g != nil {
			return g.partitions.initialized, nil
		}
		return nil, nil
	})
}

// AlterShareOffsets starts an empty or new share group afresh at these offsets of
// partitions that exist, and returns an error or nil for each.
func (c *Coordinator) AlterShareOffsets(ctx context.Context, groupID string, starts []sharestate.Start) ([]error, error) {
	return c.administer(ctx, groupID, func(s *shard, step *coordinator.Step, reply outcomes) error {
		return s.alterShareOffsets(step, groupID, starts, reply)
	})
}

func (s *shard) alterShareOffsets(step *coordinator.Step, groupID string, starts []sharestate.Start, reply outcomes) error {
	g, err := s.shareGroupToUse(groupID)
	switch {
	case err != nil:
		return err
	case g.state() != Empty:
		return kerr.NonEmptyGroup
	case len(starts) == 0:
		reply(step, nil)
		return nil
	}
	// Under the same epoch, a share coordinator would take a start without an offset for a repeated call.
	if s.shareGroups[groupID] == g && slices.ContainsFunc(starts, func(start sharestate.Start) bool { return start.Offset == sharestate.Unset }) {
		g.advance(step, "its offsets were unset")
		g.markAssigned(0)
		g.flush(step)
	}
	if err := g.initialize(step, starts, reply); err != nil {
		return err
	}
	s.addShareGroup(step, g)
	g.altering = true
	g.flush(step)
	return nil
}

// DeleteShareOffsets makes an empty share group forget these topics, and returns an error or nil for each.
func (c *Coordinator) DeleteShareOffsets(ctx context.Context, groupID string, topics []protocol.UUID) ([]error, error) {
	return c.administer(ctx, groupID, func(s *shard, step *coordinator.Step, reply outcomes) error {
		return s.deleteShareOffsets(step, groupID, topics, reply)
	})
}

func (s *shard) findEmptyShareGroup(id string) (*shareGroup, error) {
	g, err := s.findShareGroup(id)
	if err == nil && g.state() != Empty {
		return nil, kerr.NonEmptyGroup
	}
	return g, err
}

// ErrNoShareOffsets is the outcome for a topic in which a share group has no state.
var ErrNoShareOffsets = protocol.Errorf(kerr.UnknownTopicOrPartition, "There is no offset information to delete.")

func (s *shard) deleteShareOffsets(step *coordinator.Step, groupID string, topics []protocol.UUID, reply outcomes) error {
	g, err := s.findEmptyShareGroup(groupID)
	if err != nil {
		return err
	}
	defer g.flush(step)
	known := without(topics, func(id protocol.UUID) bool {
		return !hasTopic(g.partitions.initialized, id) && !slices.Contains(g.partitions.deleting, id)
	})
	return g.deleteState(step, known, func(step *coordinator.Step, byTopic map[protocol.UUID]error) {
		errs := make([]error, len(topics))
		for i, id := range topics {
			var asked bool
			if errs[i], asked = byTopic[id]; !asked {
				errs[i] = ErrNoShareOffsets
			}
		}
		reply(step, errs)
	})
}

// deleteShareGroup deletes the group's state first, since nothing else would know of it afterwards.
func (s *shard) deleteShareGroup(step *coordinator.Step, groupID string, reply outcomes) error {
	g, err := s.findEmptyShareGroup(groupID)
	if err != nil {
		return err
	}
	defer g.flush(step)
	topics := slices.Clone(g.partitions.deleting)
	for _, t := range ByTopic(with(g.partitions.initialized, g.partitions.initializing)) {
		topics = append(topics, t.ID)
	}
	return g.deleteState(step, topics, func(step *coordinator.Step, byTopic map[protocol.UUID]error) {
		var err error
		if i := slices.IndexFunc(topics, func(id protocol.UUID) bool { return byTopic[id] != nil }); i >= 0 {
			err = byTopic[topics[i]]
		} else if g.state() != Empty {
			err = kerr.NonEmptyGroup // a member joined meanwhile
		} else {
			g.note(g.tombstone(sharePartitionsType))
			g.note(g.groupTombstones()...)
			delete(s.shareGroups, groupID)
			s.cancelIdleRetentionCheck(step)
		}
		reply(step, []error{err})
	})
}
