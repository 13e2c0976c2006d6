package generate

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// groupIDs returns the first of the groups, and all their ids. No groups means group 0.
func (s *State) groupIDs(numbers []int) (first *groupModel, ids []string) {
	if len(numbers) == 0 {
		numbers = []int{0}
	}
	for _, number := range numbers {
		ids = append(ids, s.group(number).id)
	}
	return s.group(numbers[0]), ids
}

// FindCoordinator asks the home broker. Before v4 it names only the first group.
type FindCoordinator struct {
	V      int16
	Groups []int
	Type   int8
}

// Run implements Op.
func (op FindCoordinator) Run(s *State) {
	g, ids := s.groupIDs(op.Groups)
	s.Coordinator(g.id) // a new cluster has none at first
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.Version, req.CoordinatorType, req.CoordinatorKey, req.CoordinatorKeys = op.V, op.Type, g.id, ids
	s.Do(req)
}

// DescribeGroups is one DescribeGroups.
type DescribeGroups struct {
	V          int16
	Groups     []int
	Operations bool
}

// Run implements Op.
func (op DescribeGroups) Run(s *State) {
	g, ids := s.groupIDs(op.Groups)
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Version, req.Groups, req.IncludeAuthorizedOperations = op.V, ids, op.Operations
	g.send(req).Await()
}

// ListGroups asks the groups' coordinator.
type ListGroups struct {
	V             int16
	States, Types string
}

// Run implements Op.
func (op ListGroups) Run(s *State) {
	req := kmsg.NewPtrListGroupsRequest()
	req.Version, req.StatesFilter, req.TypesFilter = op.V, strings.Fields(op.States), strings.Fields(op.Types)
	s.group(0).send(req).Await()
}

// DeleteGroups is one DeleteGroups.
type DeleteGroups struct {
	V      int16
	Groups []int
}

// Run implements Op.
func (op DeleteGroups) Run(s *State) {
	g, ids := s.groupIDs(op.Groups)
	req := kmsg.NewPtrDeleteGroupsRequest()
	req.Version, req.Groups = op.V, ids
	for _, result := range g.send(req).Await().(*kmsg.DeleteGroupsResponse).Groups {
		for _, known := range s.groups.byNumber {
			if result.ErrorCode == 0 && known.id == result.Group {
				clear(known.pending)
			}
		}
	}
}
