package group

import (
	"fmt"
	"testing"

	"github.com/ottla/ottla/protocol"
)

// Every join takes a census, in a step that the shard's other groups wait for.
func TestACensusLooksUpASharedSubscriptionOnce(t *testing.T) {
	const members = 200
	s, g := newScript(), new(modernGroup)
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("topic", i))
		s.createTopic(names[i], protocol.UUID{9, byte(i)}, 1)
	}
	g.shard = s.shard
	m := new(modernMember)
	allocations := testing.AllocsPerRun(1, func() {
		c := g.newCensus(allPartitions)
		for range members {
			c.add(m, names)
		}
	})
	if allocations >= members {
		t.Errorf("%v allocations for %d members", allocations, members)
	}
}
