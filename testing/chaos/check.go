package chaos

import (
	"cmp"
	"fmt"
	"slices"
)

// A violation is a broken promise.
type violation struct{ kind, detail string }

type checker struct {
	*history
	violations []violation
}

// check returns the first violation of each kind. The run must be over.
func check(h *history) []violation {
	c := checker{history: h}
	c.checkNothingLost()
	c.checkOrder()
	c.checkOneValueAtEachOffset()
	c.checkWatermarks()
	c.checkCommittedOffsets()
	c.checkReplicas()
	c.checkIsolation()
	c.checkConsumersMissNothing()
	c.checkAtomicity()
	c.checkExactlyOnce()
	c.checkLastValues()
	c.checkCompactedReplicas()
	c.checkOwnership()
	c.checkNoneDropped()
	c.checkNoneReturns()
	c.checkDeliveries()
	for _, problem := range h.problems {
		c.violations = append(c.violations, violation{"problem", problem})
	}
	return c.violations
}

func (c *checker) report(kind, format string, args ...any) {
	if !slices.ContainsFunc(c.violations, func(v violation) bool { return v.kind == kind }) {
		c.violations = append(c.violations, violation{kind, fmt.Sprintf(format, args...)})
	}
}

// checkNothingLost holds a record that was consumed to be as sure as one that was acknowledged.
func (c *checker) checkNothingLost() {
	for _, s := range slices.Concat(c.acknowledged, c.consumed) {
		if log, read := c.final[s.partition]; read && (s.offset >= int64(len(log)) || log[s.offset].value != s.value) {
			c.report("lost write", "%v is not there at the end", s)
		}
	}
}

func (c *checker) checkOrder() {
	for _, log := range c.final {
		seen, next := map[value]bool{}, map[int]int{}
		for i, s := range log {
			switch {
			case s.offset != int64(i):
				c.report("gap", "%v comes where offset %d should", s, i)
			case seen[s.value]:
				c.report("duplicated write", "%v is there already", s)
			case s.number != next[s.producer]:
				c.report("reordered write", "%v comes where record %d should", s, next[s.producer])
			}
			seen[s.value], next[s.producer] = true, max(next[s.producer], s.number+1)
		}
	}
}

func (c *checker) checkOneValueAtEachOffset() {
	first := map[place]sighting{}
	for _, s := range slices.Concat(c.acknowledged, c.consumed) {
		if earlier, ok := first[s.place]; !ok {
			first[s.place] = s
		} else if earlier.value != s.value {
			c.report("two values at one offset", "%v, and %v", earlier, s)
		}
	}
}

// checkWatermarks goes by leader epoch first, since a deposed leader may go on
// answering with what it last knew.
func (c *checker) checkWatermarks() {
	byEpoch := func(a, b watermark) int { return cmp.Compare(a.leaderEpoch, b.leaderEpoch) }
	last := map[int32]watermark{}
	for _, w := range slices.SortedStableFunc(slices.Values(c.watermarks), byEpoch) {
		if w.offset < last[w.partition].offset {
			c.report("falling watermark", "%+v, and then %+v", last[w.partition], w)
		}
		if log, read := c.final[w.partition]; read && int64(len(log)) < w.offset {
			c.report("falling watermark", "%+v, and the log ends at %d", w, len(log))
		}
		last[w.partition] = w
	}
}

func (c *checker) checkCommittedOffsets() {
	type commit struct {
		group  string
		offset int64
	}
	sent, floor := map[commit]groupEventKind{}, map[string]int64{}
	for _, e := range c.groups {
		outcome, wasSent := sent[commit{e.group, e.offset}]
		least, hasFloor := floor[e.group]
		switch {
		case e.kind != offsetRead:
			if sent[commit{e.group, e.offset}] = e.kind; e.kind == commitAcknowledged {
				floor[e.group] = e.offset
			}
		case !wasSent && e.offset != noOffset:
			c.report("invented committed offset", "%+v", e)
		case hasFloor && e.offset < least && outcome != commitUnanswered:
			c.report("falling committed offset", "%+v, though %d was committed", e, least)
		}
	}
}

func (c *checker) checkReplicas() {
	first := map[string]replicaLog{}
	for _, b := range c.replicas {
		a, ok := first[b.partition]
		if !ok {
			first[b.partition] = b
			continue
		}
		same := 0
		for same < min(len(a.batches), len(b.batches)) && a.batches[same] == b.batches[same] {
			same++
		}
		if same < max(len(a.batches), len(b.batches)) {
			c.report("replicas differ", "brokers %d and %d have %d and %d batches of %s, and share only the first %d",
				a.broker, b.broker, len(a.batches), len(b.batches), a.partition, same)
		}
	}
}

func (s sighting) String() string {
	return fmt.Sprintf("producer %d's record %d, seen at offset %d of partition %d after %v", s.producer, s.number, s.offset, s.partition, s.at)
}
