package assignor

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// maxPasses bounds the search for an even load. A few passes nearly always find it.
const maxPasses = 32

// A holder is a member's part in one topic.
type holder struct {
	member     int
	load       *int // over all topics
	partitions []protocol.PartitionID
}

func (h *holder) take(p protocol.PartitionID) {
	h.partitions = append(h.partitions, p)
	*h.load++
}

// balance serves members whose subscriptions differ. They keep what they may, the
// rest goes to the least loaded subscribers, and then partitions move until no
// holder has two more than another subscriber.
func balance(members []Member, topics Topics) [][]protocol.PartitionID {
	ids, byTopic := topics.ids(), subscribers(members)
	// Topics that leave little choice are placed first.
	slices.SortStableFunc(ids, func(a, b protocol.UUID) int { return cmp.Compare(len(byTopic[a]), len(byTopic[b])) })
	loads := make([]int, len(members))
	holders, kept := make([][]*holder, len(ids)), make(map[protocol.PartitionID]bool)
	for t, id := range ids {
		for _, i := range byTopic[id] {
			h := &holder{member: i, load: &loads[i]}
			for _, p := range ofTopic(members[i].Current, id) {
				if _, exists := slices.BinarySearch(topics[id], p.Index); exists && !kept[p] {
					kept[p] = true
					h.take(p)
				}
			}
			holders[t] = append(holders[t], h)
		}
	}
	for t, id := range ids {
		lightest := newQueue(holders[t], +1)
		for _, p := range topics.partitions(id) {
			if !kept[p] {
				lightest.holders[0].take(p)
				heap.Fix(lightest, 0)
			}
		}
	}
	for pass, moved := 0, true; moved && pass < maxPasses; pass++ {
		moved = false
		for _, ofOneTopic := range holders {
			moved = level(ofOneTopic) || moved
		}
	}
	result := make([][]protocol.PartitionID, len(members))
	for _, h := range slices.Concat(holders...) {
		result[h.member] = append(result[h.member], h.partitions...)
	}
	for _, partitions := range result {
		slices.SortFunc(partitions, Compare)
	}
	return result
}

// level moves one topic's partitions from its most to its least loaded subscribers.
// A move changes a holder's place in the other queue too, which a further pass makes up for.
func level(holders []*holder) (moved bool) {
	heaviest, lightest := newQueue(holders, -1), newQueue(holders, +1)
	for heaviest.Len() > 0 {
		from, to := heaviest.holders[0], lightest.holders[0]
		if *from.load-*to.load < 2 {
			break
		}
		last := len(from.partitions) - 1
		if last < 0 {
			heap.Pop(heaviest)
			continue
		}
		to.take(from.partitions[last])
		from.partitions, moved = from.partitions[:last], true
		*from.load--
		heap.Fix(heaviest, 0)
		heap.Fix(lightest, 0)
	}
	return moved
}

// A queue implements heap.Interface, by load in one direction and then by position.
type queue struct {
	holders   []*holder
	direction int
}

func newQueue(holders []*holder, direction int) *queue {
	q := &queue{slices.Clone(holders), direction}
	heap.Init(q)
	return q
}

func (q *queue) Len() int      { return len(q.holders) }
func (q *queue) Swap(i, j int) { q.holders[i], q.holders[j] = q.holders[j], q.holders[i] }
func (q *queue) Push(h any)    { q.holders = append(q.holders, h.(*holder)) }

func (q *queue) Less(i, j int) bool {
	a, b := q.holders[i], q.holders[j]
	return cmp.Or(q.direction*(*a.load-*b.load), a.member-b.member) < 0
}

func (q *queue) Pop() any {
	last := q.holders[len(q.holders)-1]
	q.holders = q.holders[:len(q.holders)-1]
	return last
}
