package assignor

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
)

func indexes(n int) (all []int32) {
	for i := range int32(n) {
		all = append(all, i)
	}
	return all
}

// draw gives members whose current partitions may overlap, be unwanted, or not exist.
func draw(t *rapid.T, alike bool) ([]Member, Topics) {
	members, topics := make([]Member, rapid.IntRange(1, 9).Draw(t, "members")), Topics{}
	for id := range byte(rapid.IntRange(1, 4).Draw(t, "topics")) {
		size := rapid.IntRange(0, 7).Draw(t, "partitions")
		for i := range members {
			if alike || rapid.Bool().Draw(t, "subscribes") {
				members[i].Topics, topics[protocol.UUID{id}] = append(members[i].Topics, protocol.UUID{id}), indexes(size)
			}
			for _, index := range indexes(size + 1) {
				if rapid.IntRange(0, 3).Draw(t, "holds") == 0 {
					members[i].Current = append(members[i].Current, protocol.PartitionID{Topic: protocol.UUID{id}, Index: index})
				}
			}
		}
	}
	return members, topics
}

// holders checks that a result is sorted, wanted and complete.
func holders(t *rapid.T, members []Member, topics Topics, result [][]protocol.PartitionID) map[protocol.PartitionID]int {
	counts := map[protocol.PartitionID]int{}
	for i, partitions := range result {
		for n, p := range partitions {
			if counts[p]++; n > 0 && Compare(partitions[n-1], p) >= 0 || !slices.Contains(members[i].Topics, p.Topic) || !slices.Contains(topics[p.Topic], p.Index) {
				t.Fatalf("member %d got %v", i, partitions)
			}
		}
	}
	if all := topics.partitions(topics.ids()...); len(counts) != len(all) {
		t.Fatalf("%d of %d partitions are assigned", len(counts), len(all))
	}
	return counts
}

func holding(members []Member, result [][]protocol.PartitionID) []Member {
	next := slices.Clone(members)
	for i := range next {
		next[i].Current = result[i]
	}
	return next
}

func TestUniformIsExclusiveEvenAndSettled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, topics := draw(t, rapid.Bool().Draw(t, "alike"))
		result := Uniform(members, topics)
		for p, n := range holders(t, members, topics, result) {
			if n != 1 {
				t.Fatalf("%v has %d owners", p, n)
			}
		}
		for i, partitions := range result {
			for j, other := range members {
				if len(partitions) > len(result[j])+1 && slices.ContainsFunc(partitions, func(p protocol.PartitionID) bool { return slices.Contains(other.Topics, p.Topic) }) {
					t.Fatalf("member %d could take from member %d: %v", j, i, result)
				}
			}
		}
		if diff := cmp.Diff(result, Uniform(holding(members, result), topics)); diff != "" {
			t.Fatalf("a second run moved partitions:\n%s", diff)
		}
	})
}

func TestAJoinMovesOnlyWhatTheNewMemberGets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, topics := draw(t, true)
		before := holding(members, Uniform(members, topics))
		after := Uniform(append([]Member{{Topics: members[0].Topics}}, before...), topics)
		for i, m := range before {
			if slices.ContainsFunc(after[i+1], func(p protocol.PartitionID) bool { return !slices.Contains(m.Current, p) }) {
				t.Fatalf("member %d went from %v to %v", i, m.Current, after[i+1])
			}
		}
	})
}

func TestRangeCopartitions(t *testing.T) {
	a, b := protocol.UUID{1}, protocol.UUID{2}
	both := Member{Topics: []protocol.UUID{a, b}}
	topics := Topics{a: indexes(3), b: indexes(3)}
	all := topics.partitions(a, b)
	want := [][]protocol.PartitionID{{all[0], all[1], all[3], all[4]}, {all[2], all[5]}}
	if diff := cmp.Diff(want, Range([]Member{both, both}, topics)); diff != "" {
		t.Error(diff)
	}
}

func TestSimpleLeavesNoMemberIdle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, topics := draw(t, rapid.Bool().Draw(t, "alike"))
		result := Simple(members, topics)
		holders(t, members, topics, result)
		for i, m := range members {
			if len(result[i]) == 0 && len(topics.partitions(m.Topics...)) > 0 {
				t.Fatalf("member %d is idle: %v", i, result)
			}
		}
	})
}
