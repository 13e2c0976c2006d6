package group

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// A FetchRequest asks for a group's positions.
type FetchRequest struct {
	Group      string
	All        bool // every partition with a position, in place of Partitions
	Partitions []TopicPartition
	// RequireStable withholds a position that an open transaction may move (KIP-447).
	RequireStable bool
	// Only a consumer group checks these. A tool has nil and -1.
	MemberID    *string
	MemberEpoch int32
}

// A Fetched is a group's position in one partition.
type Fetched struct {
	TopicPartition
	Position
	Err error // UNSTABLE_OFFSET_COMMIT, or nil
}

// FetchOffsets answers each request: named partitions in their order, with
// [NoPosition] where nothing is committed, and all partitions sorted. A missing
// group has committed nothing.
func (c *Coordinator) FetchOffsets(ctx context.Context, requests []FetchRequest) []Result[[]Fetched] {
	groupIDs := make([]string, len(requests))
	for i, req := range requests {
		groupIDs[i] = req.Group
	}
	return doEach(ctx, c, groupIDs, func(s *shard, _ *coordinator.Step, i int) ([]Fetched, error) {
		if g := s.consumerGroups[groupIDs[i]]; g != nil {
			if err := g.checkFetcher(&requests[i]); err != nil {
				return nil, err
			}
		}
		return s.fetchOffsets(requests[i]), nil
	})
}

func (s *shard) fetchOffsets(req FetchRequest) []Fetched {
	offsets := s.offsets[req.Group]
	if req.All {
		req.Partitions = slices.SortedFunc(maps.Keys(offsets), compareTopicPartitions)
	}
	fetched := make([]Fetched, 0, len(req.Partitions))
	for _, tp := range req.Partitions {
		switch offset, ok := offsets[tp]; {
		case req.RequireStable && s.pending.has(req.Group, tp):
			fetched = append(fetched, Fetched{tp, NoPosition(), kerr.UnstableOffsetCommit})
		case ok && !s.isSuperseded(tp.Topic, offset):
			fetched = append(fetched, Fetched{tp, offset.Position, nil})
		case !req.All:
			fetched = append(fetched, Fetched{tp, NoPosition(), nil})
		}
	}
	return fetched
}

// isSuperseded reports whether the offset's topic has given way to another of
// that name. An unknown name is not enough: this broker's metadata may lag, and
// a wrong "no offset" makes consumers skip or repeat records.
func (s *shard) isSuperseded(topic string, offset storedOffset) bool {
	current := s.config.Image().Topic(topic)
	return current != nil && !offset.belongsTo(current.ID)
}
