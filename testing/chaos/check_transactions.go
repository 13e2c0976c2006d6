package chaos

import (
	"fmt"
	"slices"
)

// copiesOf counts each transaction's records in the final reads. It reports false
// unless every partition could be read.
func (h *history) copiesOf() (counts map[txnID]int, whole bool) {
	counts = map[txnID]int{}
	for _, log := range h.finalCopies {
		for _, s := range log {
			counts[s.in]++
		}
	}
	return counts, len(h.finalCopies) == partitions
}

// checkIsolation looks at all that read_committed has shown.
func (c *checker) checkIsolation() {
	byID, final := map[txnID]transaction{}, map[place]copySighting{}
	for _, txn := range c.transactions {
		byID[txn.txnID] = txn
	}
	all := slices.Clone(c.consumedCopies)
	for _, log := range c.finalCopies {
		for _, s := range log {
			all, final[s.place] = append(all, s), s
		}
	}
	for _, s := range all {
		_, read := c.finalCopies[s.partition]
		switch txn, kept := byID[s.in], final[s.place]; {
		case txn.outcome != maybeCommitted && txn.outcome != surelyCommitted:
			c.report("aborted read", "%v, though nobody asked to commit that", s)
		case s.at < txn.commitSent:
			c.report("uncommitted read", "%v, and the commit was sent after %v", s, txn.commitSent)
		case read && (kept.in != s.in || kept.value != s.value):
			c.report("aborted read", "%v is not there at the end", s)
		}
	}
}

// checkConsumersMissNothing catches a consumer that was told to drop committed records.
func (c *checker) checkConsumersMissNothing() {
	seen, reached := map[place]bool{}, map[int32]int64{}
	for _, s := range c.consumedCopies {
		seen[s.place], reached[s.partition] = true, max(reached[s.partition], s.offset)
	}
	for partition, log := range c.finalCopies {
		for _, s := range log {
			if s.offset < reached[partition] && !seen[s.place] {
				c.report("skipped read", "%v, and the consumer went past it", s)
			}
		}
	}
}

func (c *checker) checkAtomicity() {
	for _, where := range c.hanging {
		c.report("hanging transaction", "%s", where)
	}
	counts, whole := c.copiesOf()
	if !whole {
		return
	}
	for _, txn := range c.transactions {
		switch count, want := counts[txn.txnID], partitions*txn.records; {
		case count == 0 && txn.outcome == surelyCommitted:
			c.report("lost transaction", "nothing is left of %+v", txn)
		case count > 0 && count < want:
			c.report("torn transaction", "%d of the %d records of %+v are there", count, want, txn)
		}
	}
}

// checkExactlyOnce demands that each partition of copies holds, in order, just
// the input that lies before each copier's offset.
func (c *checker) checkExactlyOnce() {
	for _, position := range c.copied {
		input, read := c.final[position.partition]
		if !read {
			continue
		}
		for partition, log := range c.finalCopies {
			copies := slices.DeleteFunc(slices.Clone(log), func(s copySighting) bool { return s.in.copier != int(position.partition) })
			for i, s := range copies {
				if i >= len(input) || s.value != input[i].value {
					c.report("not exactly once", "%v comes where the copy of offset %d should", s, i)
				}
			}
			if int64(len(copies)) != position.offset {
				c.report("not exactly once", "copier %d is at offset %d, and partition %d has %d of its copies", position.partition, position.offset, partition, len(copies))
			}
		}
	}
}

func (s copySighting) String() string {
	return fmt.Sprintf("copier %d's transaction %d with %v", s.in.copier, s.in.serial, s.sighting)
}
