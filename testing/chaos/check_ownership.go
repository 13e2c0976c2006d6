package chaos

import (
	"cmp"
	"slices"
	"time"
)

// A tenure is a time in which a member owns one partition: from the response that
// grants it, until the member revokes it, leaves or learns that it is fenced, or
// else until its session or its time to revoke could have run out.
type tenure struct {
	member   string
	from, to time.Duration
}

// tenures are in the order of their beginnings.
func (h *history) tenures(partition partitionSet) (tenures []tenure) {
	for _, l := range h.leases {
		if l.partitions&partition == 0 {
			continue
		}
		t := tenure{l.member, l.granted, l.expires}
		for _, r := range h.revocations {
			if r.at >= t.from && r.partitions&partition != 0 && r.member == t.member {
				t.to = min(t.to, r.at)
			}
		}
		if t.from < t.to {
			tenures = append(tenures, t)
		}
	}
	slices.SortFunc(tenures, func(a, b tenure) int { return cmp.Compare(a.from, b.from) })
	return tenures
}

func (c *checker) checkOwnership() {
	for partition := partitionSet(1); partition < everyPartition; partition <<= 1 {
		tenures := c.tenures(partition)
		var longest tenure
		for _, t := range tenures {
			if t.from < longest.to && t.member != longest.member {
				c.report("two owners", "%s has %v from %v, and %s until %v", t.member, partition, t.from, longest.member, longest.to)
			}
			if t.to > longest.to {
				longest = t
			}
		}
		for _, commit := range c.memberCommits {
			if commit.accepted&partition != 0 {
				c.checkStillOwner(commit, partition, tenures)
			}
		}
	}
}

func (c *checker) checkStillOwner(commit memberCommit, partition partitionSet, tenures []tenure) {
	for _, t := range tenures {
		if commit.granted < t.from && t.from < commit.sent && t.member != commit.member {
			c.report("former owner's commit", "%s committed %v in epoch %d after %v, though %s was given it after %v",
				commit.member, partition, commit.epoch, commit.sent, t.member, t.from)
		}
	}
}

// allOwnedSince reports whether every partition has been granted to somebody since then.
func (h *history) allOwnedSince(then time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	var owned partitionSet
	for _, l := range h.leases {
		if l.granted > then {
			owned |= l.partitions
		}
	}
	return owned == everyPartition
}
