package group

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

const classicGroupType = "classic"

// A Listing is a group's entry in a list of groups.
type Listing struct {
	ID           string
	Type         string
	State        State
	ProtocolType string
}

// A Description is a group with its members. The protocol and the members'
// metadata are given only while the group is Stable.
type Description struct {
	State        State
	ProtocolType string
	Protocol     string
	Members      []MemberInfo
}

// List returns this broker's groups that have one of the states and one of the
// types, in any letter case. An empty filter admits all.
func (c *Coordinator) List(ctx context.Context, states, types []string) ([]Listing, error) {
	wanted := make(map[State]bool)
	for _, state := range []State{Empty, PreparingRebalance, CompletingRebalance, Stable} {
		wanted[state] = admits(types, classicGroupType) && admits(trimEach(states), string(state))
	}
	var all []Listing
	for _, partition := range c.runtime.Partitions() {
		var found []Listing
		err := coordinator.Do(ctx, c.runtime, partition, func(s *shard, _ *coordinator.Step) error {
			found = s.list(wanted)
			return nil
		})
		switch {
		case err == nil:
			all = append(all, found...)
		case !errors.Is(err, kerr.NotCoordinator): // its new leader lists it
			return nil, err
		}
	}
	return all, nil
}

func admits(filter []string, name string) bool {
	return len(filter) == 0 || slices.ContainsFunc(filter, func(f string) bool { return strings.EqualFold(f, name) })
}

func trimEach(texts []string) []string {
	trimmed := make([]string, len(texts))
	for i, text := range texts {
		trimmed[i] = strings.TrimSpace(text)
	}
	return trimmed
}

func (s *shard) list(wanted map[State]bool) []Listing {
	var listings []Listing
	for _, id := range s.groupIDs() {
		if g := s.groups[id]; wanted[g.state] {
			listings = append(listings, Listing{id, classicGroupType, g.state, g.protocolType})
		}
	}
	return listings
}

// Describe describes each group. A missing one has GROUP_ID_NOT_FOUND.
func (c *Coordinator) Describe(ctx context.Context, groupIDs []string) []Result[Description] {
	return doEach(ctx, c, groupIDs, func(s *shard, _ *coordinator.Step, i int) (Description, error) {
		return s.describe(groupIDs[i])
	})
}

func (s *shard) describe(groupID string) (Description, error) {
	g, err := s.findGroup(groupID)
	if err != nil {
		return Description{}, err
	}
	if g.state != Stable {
		return Description{g.state, g.protocolType, "", g.memberInfos(nil)}, nil
	}
	return Description{g.state, g.protocolType, *g.protocol, g.memberInfos(g.protocol)}, nil
}

// Delete deletes Empty groups with their offsets, and returns an error or nil for each.
func (c *Coordinator) Delete(ctx context.Context, groupIDs []string) []error {
	results := doEach(ctx, c, groupIDs, func(s *shard, step *coordinator.Step, i int) (struct{}, error) {
		return struct{}{}, s.deleteGroup(step, groupIDs[i])
	})
	errs := make([]error, len(results))
	for i, result := range results {
		errs[i] = result.Err
	}
	return errs
}

func (s *shard) deleteGroup(step *coordinator.Step, groupID string) error {
	g, err := s.findGroup(groupID)
	if err != nil {
		return err
	}
	if g.state != Empty {
		return kerr.NonEmptyGroup
	}
	s.removeGroup(step, g)
	return nil
}
