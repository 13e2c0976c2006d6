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

	groups map[string]*classicGroup

	// offsets are by group id, and no inner map is empty. Whatever has offsets
	// is in groups, if only as an Empty group without a record of its own.
	offsets map[string]map[TopicPartition]storedOffset
	pending pendingOffsets // likewise

	retentionCheck coordinator.Timer // set while there are groups
}

func newShard(config *Config, newUUID func() string) *shard {
	return &shard{
		config:  config,
		newUUID: newUUID,
		groups:  make(map[string]*classicGroup),
		offsets: make(map[string]map[TopicPartition]storedOffset),
		pending: newPendingOffsets(),
	}
}

// Loaded gives every member a full session in which to find its new coordinator.
func (s *shard) Loaded(step *coordinator.Step) {
	for _, id := range s.groupIDs() {
		g := s.groups[id]
		for _, m := range g.members {
			g.renewSession(step, m)
		}
		if len(g.members) > s.config.MaxSize { // the limit was lowered
			g.prepareRebalance(step)
		}
	}
	s.scheduleRetentionCheck(step)
}

// groupIDs is sorted, so that the same input always gives the same records.
func (s *shard) groupIDs() []string { return slices.Sorted(maps.Keys(s.groups)) }

func (s *shard) findGroup(id string) (*classicGroup, error) {
	if g := s.groups[id]; g != nil {
		return g, nil
	}
	return nil, protocol.Errorf(kerr.GroupIDNotFound, "Group %s not found.", id)
}

// checkRoomFor refuses a new group in a shard that has its share.
func (s *shard) checkRoomFor(id string) error {
	if s.maxGroups > 0 && len(s.groups) >= s.maxGroups && s.groups[id] == nil {
		return protocol.Errorf(kerr.PolicyViolation, "there is no room for another group; delete some, or raise ottla.max.groups")
	}
	return nil
}

func (s *shard) addGroup(step *coordinator.Step, g *classicGroup) {
	s.groups[g.id] = g
	s.scheduleRetentionCheck(step)
}

// removeGroup deletes an Empty group. Its offsets go first, so that a crash
// cannot leave them behind to bring the group back.
func (s *shard) removeGroup(step *coordinator.Step, g *classicGroup) {
	s.removeOffsets(step, g.id, func(TopicPartition, storedOffset) bool { return true })
	for id := range g.pending {
		g.removePending(step, id)
	}
	step.WriteEach(groupTombstone(g.id))
	delete(s.groups, g.id)
	if len(s.groups) == 0 {
		step.Cancel(&s.retentionCheck)
	}
}
