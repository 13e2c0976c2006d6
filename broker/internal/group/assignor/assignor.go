// Package assignor shares partitions out among the members of a group. Each
// [Func] is pure, and gives the same result for members in the same order.
package assignor

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// A Member is what an assignor knows of one. Both lists are sorted.
type Member struct {
	Topics  []protocol.UUID
	Current []protocol.PartitionID
}

// Topics lists, for each topic that some member subscribes to, the partitions
// that may be assigned, in order.
type Topics map[protocol.UUID][]int32

// A Func returns each member's partitions, sorted.
type Func func(members []Member, topics Topics) [][]protocol.PartitionID

// CompareTopics is the order of topics.
func CompareTopics(a, b protocol.UUID) int { return bytes.Compare(a[:], b[:]) }

// Compare is the order of partitions.
func Compare(a, b protocol.PartitionID) int {
	return cmp.Or(CompareTopics(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

func (t Topics) ids() []protocol.UUID { return slices.SortedFunc(maps.Keys(t), CompareTopics) }

func (t Topics) partitions(ids ...protocol.UUID) (all []protocol.PartitionID) {
	for _, id := range ids {
		for _, index := range t[id] {
			all = append(all, protocol.PartitionID{Topic: id, Index: index})
		}
	}
	return all
}

// subscribers returns the positions of each topic's members.
func subscribers(members []Member) map[protocol.UUID][]int {
	byTopic := make(map[protocol.UUID][]int)
	for i, m := range members {
		for _, id := range m.Topics {
			byTopic[id] = append(byTopic[id], i)
		}
	}
	return byTopic
}

func homogeneous(members []Member) bool {
	return !slices.ContainsFunc(members, func(m Member) bool { return !slices.Equal(m.Topics, members[0].Topics) })
}

// Range gives each subscriber of a topic one run of its partitions, so that
// topics of one size and the same subscribers are co-partitioned.
func Range(members []Member, topics Topics) [][]protocol.PartitionID {
	result, byTopic := make([][]protocol.PartitionID, len(members)), subscribers(members)
	for _, id := range topics.ids() {
		rest := topics.partitions(id)
		for n, i := range byTopic[id] {
			count := ceilDiv(len(rest), len(byTopic[id])-n)
			result[i], rest = append(result[i], rest[:count]...), rest[count:]
		}
	}
	return result
}

// Uniform evens out the members' numbers of partitions, and moves few to do so.
func Uniform(members []Member, topics Topics) [][]protocol.PartitionID {
	if !homogeneous(members) {
		return balance(members, topics)
	}
	return spread(members, topics.partitions(topics.ids()...), 1)
}

// Simple is for share groups: where members outnumber partitions, each partition
// goes to several, so that none is idle.
func Simple(members []Member, topics Topics) [][]protocol.PartitionID {
	share := func(members []Member, partitions []protocol.PartitionID) [][]protocol.PartitionID {
		return spread(members, partitions, ceilDiv(len(members), max(1, len(partitions))))
	}
	if homogeneous(members) {
		return share(members, topics.partitions(topics.ids()...))
	}
	result, byTopic := make([][]protocol.PartitionID, len(members)), subscribers(members)
	for _, id := range topics.ids() {
		sharers := make([]Member, len(byTopic[id]))
		for n, i := range byTopic[id] {
			sharers[n].Current = ofTopic(members[i].Current, id)
		}
		for n, partitions := range share(sharers, topics.partitions(id)) {
			i := byTopic[id][n]
			result[i] = append(result[i], partitions...)
		}
	}
	return result
}

func ofTopic(sorted []protocol.PartitionID, id protocol.UUID) []protocol.PartitionID {
	start, _ := slices.BinarySearchFunc(sorted, protocol.PartitionID{Topic: id}, Compare)
	end := start
	for end < len(sorted) && sorted[end].Topic == id {
		end++
	}
	return sorted[start:end]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
