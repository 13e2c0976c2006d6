package coordinator

import (
	"container/heap"
	"time"
)

// A Timer is one deadline of a shard, set through a [Step]. The zero value is
// not set. It must not be copied while it is set.
type Timer struct {
	due      time.Time
	sequence uint64      // orders timers that are due together
	fire     func(*Step) // nil unless set
	index    int         // in the agenda's heap, while set
}

// IsSet reports whether the timer has yet to fire.
func (t *Timer) IsSet() bool { return t.fire != nil }

// An Agenda holds the timers of one shard that are set, earliest first. The
// zero value is empty.
type Agenda struct {
	timers   timerHeap
	sequence uint64
}

// Next returns the earliest deadline.
func (a *Agenda) Next() (due time.Time, ok bool) {
	if len(a.timers) == 0 {
		return time.Time{}, false
	}
	return a.timers[0].due, true
}

func (a *Agenda) set(timer *Timer, due time.Time, fire func(*Step)) {
	a.remove(timer)
	a.sequence++
	*timer = Timer{due: due, sequence: a.sequence, fire: fire}
	heap.Push(&a.timers, timer)
}

func (a *Agenda) remove(timer *Timer) {
	if timer.IsSet() {
		heap.Remove(&a.timers, timer.index)
		timer.fire = nil
	}
}

// popDue removes the earliest timer and returns its action, or nil if none is due.
func (a *Agenda) popDue(now time.Time) func(*Step) {
	if due, ok := a.Next(); !ok || due.After(now) {
		return nil
	}
	fire := a.timers[0].fire
	a.remove(a.timers[0])
	return fire
}

// timerHeap implements heap.Interface.
type timerHeap []*Timer

func (h *timerHeap) Len() int { return len(*h) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if a.due.Equal(b.due) {
		return a.sequence < b.sequence
	}
	return a.due.Before(b.due)
}

func (h *timerHeap) Swap(i, j int) {
	timers := *h
	timers[i], timers[j] = timers[j], timers[i]
	timers[i].index, timers[j].index = i, j
}

func (h *timerHeap) Push(element any) {
	timer := element.(*Timer)
	timer.index = len(*h)
	*h = append(*h, timer)
}

func (h *timerHeap) Pop() any {
	timers, last := *h, len(*h)-1
	timer := timers[last]
	timers[last] = nil
	*h = timers[:last]
	return timer
}
