package chaos

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

func (s *simulation) hostsBut(id int32) []int32 {
	return slices.DeleteFunc(append(s.nodes("bcx"), clientsID), func(other int32) bool { return other == id })
}

// sides are two sets of hosts. Whoever is in neither reaches both, and the
// clients mostly do, so that they can find two leaders.
func (s *simulation) sides() (a, b []int32) {
	ids := s.shuffled(s.nodes("bcx"))
	split := 1 + s.random.IntN(len(ids)/2)
	a, b = ids[:split:split], ids[split:]
	switch s.random.IntN(6) {
	case 0, 1:
		b = b[:1]
	case 2:
		b = append(b, clientsID)
	}
	if s.random.IntN(2) == 0 {
		return b, a
	}
	return a, b
}

func onLinks(from, to []int32, strike func(from, to netip.Addr) (mend func())) (mend func()) {
	var mends []func()
	for _, a := range from {
		for _, b := range to {
			mends = append(mends, strike(ipOf(a), ipOf(b)))
		}
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

func (s *simulation) cut(a, b []int32) (mend func()) {
	there, back := onLinks(a, b, s.network.Cut), onLinks(b, a, s.network.Cut)
	return func() { there(); back() }
}

func (s *simulation) partition() (string, func()) {
	a, b := s.sides()
	return fmt.Sprint("between ", a, " and ", b), s.cut(a, b)
}

// isolate leaves a node with the clients alone.
func (s *simulation) isolate(n *node) (mend func()) {
	return s.cut([]int32{n.id}, slices.DeleteFunc(s.nodes("bcx"), func(id int32) bool { return id == n.id }))
}

func (s *simulation) partitionOneWay() (string, func()) {
	from, to := s.sides()
	return fmt.Sprint("from ", from, " to ", to), onLinks(from, to, s.network.Cut)
}

func (s *simulation) delay() (string, func()) {
	from, to := s.sides()
	by := time.Duration(pick(s.random, 30, 200, 700, 1500)) * time.Millisecond
	return fmt.Sprint(by, " from ", from, " to ", to), onLinks(from, to, func(a, b netip.Addr) func() { return s.network.Delay(a, b, by) })
}

func (s *simulation) reset() (string, func()) {
	id := pick(s.random, append(s.nodes("bcx"), clientsID)...)
	s.network.Reset(ipOf(id))
	return fmt.Sprint("host ", id), nil
}
