package metadata

import (
	"bytes"
	"iter"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// maxHistory bounds the steps and topic ids that an image remembers.
const maxHistory = 4096

// A step names the topics that one entry touched. Images that share a step have
// the same past up to it, so only the topics of later steps can differ.
type step struct {
	previous *step // nil where the history was cut
	touched  []protocol.UUID
	size     int // steps and ids, from the cut up to and including this one
}

// then returns the step after s. A full history is dropped whole, which costs
// a reader one full comparison for every maxHistory changes.
func (s *step) then(touched []protocol.UUID) *step {
	if s == nil || s.size+1+len(touched) > maxHistory {
		return &step{}
	}
	return &step{previous: s, touched: touched, size: s.size + 1 + len(touched)}
}

// Changes yields (before, after) for each topic id that differs between old and
// m. Before is nil for a created topic, and after for a deleted one. Deletions
// come first, so a name is free before it is used again. Old may be nil, or any
// other image; when it is a recent ancestor, the cost follows the size of the
// change and not that of the cluster.
func (m *Image) Changes(old *Image) iter.Seq2[*Topic, *Topic] {
	if old == nil {
		old = &Image{}
	}
	return func(yield func(before, after *Topic) bool) {
		ids := m.mayDiffer(old)
		for _, deletions := range [...]bool{true, false} {
			for _, id := range ids {
				before, after := old.TopicByID(id), m.TopicByID(id)
				if (after == nil) == deletions && !before.equal(after) && !yield(before, after) {
					return
				}
			}
		}
	}
}

// mayDiffer returns distinct ids that include every topic that differs.
func (m *Image) mayDiffer(old *Image) []protocol.UUID {
	var ids []protocol.UUID
	at := m.history
	for ; at != nil && at != old.history; at = at.previous {
		ids = append(ids, at.touched...)
	}
	if at == nil {
		ids = slices.Concat(m.unsharedWith(old), old.unsharedWith(m))
	}
	slices.SortFunc(ids, func(a, b protocol.UUID) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(ids)
}

func (m *Image) unsharedWith(other *Image) (ids []protocol.UUID) {
	for topic := range m.Topics() {
		if other.TopicByID(topic.ID) != topic {
			ids = append(ids, topic.ID)
		}
	}
	return ids
}
