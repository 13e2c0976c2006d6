package group

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

// A shard holds the groups of one partition of __consumer_offsets.
type shard struct {
	config  *Config
	newUUID func() string // for member ids
	// maxGroups bounds those that clients make here, if it is set.
	maxGroups int

	// An id is in at most one of these.
	groups         map[string]*classicGroup
	consumerGroups map[string]*consumerGroup
	shareGroups    map[string]*shareGroup

	// offsets are by group id, and no inner map is empty. Whatever has offsets is a
	// consumer group or a classic one, if only Empty and without a record of its own.
	offsets map[string]map[TopicPartition]storedOffset
	pending pendingOffsets // likewise

	retentionCheck coordinator.Timer // set while there are groups
}

func newShard(config *Config, newUUID func() string) *shard {
	return &shard{
		config:         config,
		newUUID:        newUUID,
		groups:         make(map[string]*classicGroup),
		consumerGroups: make(map[string]*consumerGroup),
		shareGroups:    make(map[string]*shareGroup),
		offsets:        make(map[string]map[TopicPartition]storedOffset),
		pending:        newPendingOffsets(),
	}
}

// Loaded gives every member a full session in which to find its new coordinator.
func (s *shard) Loaded(step *coordinator.Step) {
	for _, g := range inOrder(s.groups) {
		for _, m := range g.members {
			g.renewSession(step, m)
		}
		if g.owesRebalance || len(g.members) > s.config.MaxSize { // the limit may have been lowered
			g.explain(step, "its coordinator found it too large, or its assignment out of date", nil, "")
			g.prepareRebalance(step)
		}
	}
	for _, g := range inOrder(s.consumerGroups) {
		g.loaded(step)
	}
	for _, g := range inOrder(s.shareGroups) {
		g.loaded(step)
	}
	s.scheduleRetentionCheck(step)
}

// inOrder sorts by id, so that the same input always gives the same records.
func inOrder[T any](byID map[string]T) []T {
	values := make([]T, 0, len(byID))
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		values = append(values, byID[id])
	}
	return values
}

func (s *shard) groupCount() int { return len(s.groups) + len(s.consumerGroups) + len(s.shareGroups) }

func (s *shard) hasGroup(id string) bool {
	return s.groups[id] != nil || s.consumerGroups[id] != nil || s.shareGroups[id] != nil
}

func (s *shard) findGroup(id string) (*classicGroup, error) {
	if g := s.groups[id]; g != nil {
		return g, nil
	}
	return nil, s.notFound(id, classicType)
}

// notFound uses Kafka's words, which its tools print and its clients look for.
func (s *shard) notFound(id, wantedType string) error {
	if s.hasGroup(id) {
		return protocol.Errorf(kerr.GroupIDNotFound, "Group %s is not a %s group.", id, wantedType)
	}
	return protocol.Errorf(kerr.GroupIDNotFound, "Group %s not found.", id)
}

// checkRoomFor refuses a new group in a shard that has its share.
func (s *shard) checkRoomFor(id string) error {
	if s.maxGroups > 0 && s.groupCount() >= s.maxGroups && !s.hasGroup(id) {
		return protocol.Errorf(kerr.PolicyViolation, "there is no room for another group; delete some, or raise ottla.max.groups")
	}
	return nil
}

func (s *shard) addGroup(step *coordinator.Step, g *classicGroup) {
	s.groups[g.id] = g
	s.scheduleRetentionCheck(step)
}

// removeGroup deletes an Empty classic or consumer group. Its offsets go first, so
// that a crash cannot leave them behind to bring the group back.
func (s *shard) removeGroup(step *coordinator.Step, id string) {
	s.removeOffsets(step, id, func(TopicPartition, storedOffset) bool { return true })
	if g := s.groups[id]; g != nil {
		g.dissolve(step)
		step.WriteEach(groupTombstone(id))
	} else {
		step.WriteEach(s.consumerGroups[id].tombstones()...)
	}
	delete(s.groups, id)
	delete(s.consumerGroups, id)
	s.cancelIdleRetentionCheck(step)
}
