package quorum

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"
)

func TestALeaderThatContradictsACommittedEntryHaltsTheMachine(t *testing.T) {
	// Each is counted from the last committed entry.
	for name, c := range map[string]struct {
		leader, index, term int
		forked              bool
	}{
		"the next entry":                  {2, 1, 2, false},
		"the same entry again":            {2, 0, 0, false},
		"an earlier entry again":          {2, -1, -1, false},
		"a deposed leader's entry":        {-1, 0, -1, false},
		"a later term in its place":       {2, 0, 2, true},
		"a later term before it":          {2, -1, 2, true},
		"an earlier term in its place":    {2, 0, -1, true},
		"an earlier term that follows it": {2, 1, -1, true},
	} {
		for _, fromSnapshot := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				stores := MemoryStores()
				n := lead(t, stores)
				must(t, n.Propose([]byte("x")))
				last, err := lastEntry(stores.Log)
				must(t, err)
				if fromSnapshot {
					must(t, n.Close())
					n = lead(t, stores)
				}
				err = n.checkHistory(&raft.AppendEntriesRequest{
					Term:    last.Term + uint64(c.leader),
					Entries: []*raft.Log{{Index: last.Index + uint64(c.index), Term: last.Term + uint64(c.term)}},
				})
				if errors.Is(err, errForked) != c.forked || errors.Is(n.Halted(), errForked) != c.forked {
					t.Errorf("%s, from a snapshot %v: got %v, and halted by %v", name, fromSnapshot, err, n.Halted())
				}
				must(t, n.Close())
			})
		}
	}
}
