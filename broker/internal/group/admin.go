package group

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// The types of group, by the names that clients see.
const (
	classicType  = "classic"
	consumerType = "consumer"
	shareType    = "share"
)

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
	wanted := make(map[string]bool) // no state has a type's name
	for _, state := range []State{Empty, PreparingRebalance, CompletingRebalance, Assigning, Reconciling, Stable} {
		wanted[string(state)] = admits(trimEach(states), string(state))
	}
	for _, groupType := range []string{classicType, consumerType, shareType} {
		wanted[groupType] = admits(types, groupType)
	}
	var all []Listing
	for _, partition := range c.runtime.Partitions() {
		var found []Listing
		err := coordinator.Do(ctx, c.runtime, partition, func(s *shard, _ *coordinator.Step) error {
			found = slices.DeleteFunc(s.list(), func(l Listing) bool { return !wanted[l.Type] || !wanted[string(l.State)] })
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

func (s *shard) list() (listings []Listing) {
	for _, g := range inOrder(s.groups) {
		listings = append(listings, Listing{g.id, classicType, g.state, g.protocolType})
	}
	for _, g := range inOrder(s.consumerGroups) {
		listings = append(listings, Listing{g.id, consumerType, g.state(), consumerProtocolType})
	}
	for _, g := range inOrder(s.shareGroups) {
		listings = append(listings, Listing{g.id, shareType, g.state(), shareType})
	}
	return listings
}

// Describe describes each classic group. Any other has GROUP_ID_NOT_FOUND.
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
	results := doEach(ctx, c, groupIDs, func(s *shard, step *coordinator.Step, i int) (isShareGroup bool, err error) {
		if s.shareGroups[groupIDs[i]] != nil {
			return true, nil
		}
		return false, s.deleteGroup(step, groupIDs[i])
	})
	errs := make([]error, len(results))
	for i, result := range results {
		if errs[i] = result.Err; result.Value {
			outcome, err := c.administer(ctx, groupIDs[i], func(s *shard, step *coordinator.Step, reply outcomes) error {
				return s.deleteShareGroup(step, groupIDs[i], reply)
			})
			errs[i] = cmp.Or(err, cmp.Or(outcome...))
		}
	}
	return errs
}

func (s *shard) deleteGroup(step *coordinator.Step, groupID string) error {
	switch classic, consumer := s.groups[groupID], s.consumerGroups[groupID]; {
	case classic == nil && consumer == nil:
		return s.notFound(groupID, classicType)
	case classic != nil && classic.state != Empty, consumer != nil && len(consumer.members) > 0:
		return kerr.NonEmptyGroup
	}
	s.removeGroup(step, groupID)
	return nil
}
