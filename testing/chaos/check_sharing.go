package chaos

import (
	"math"
	"time"
)

// sharedLog is what the share group should get: the final reads of its two topics.
func (h *history) sharedLog() map[sharedRecord]value {
	log := map[sharedRecord]value{}
	for partition, records := range h.final {
		for _, s := range records {
			log[sharedRecord{target{topic, partition}, s.offset}] = s.value
		}
	}
	for partition, records := range h.finalCopies {
		for _, s := range records {
			log[sharedRecord{target{copiesTopic, partition}, s.offset}] = s.value
		}
	}
	return log
}

// owed returns each record that cannot have been settled, nor have reached the limit, with
// the highest delivery count that it was seen with. The excused may have reached it unseen.
func (h *history) owed() (owed map[sharedRecord]int16, excused int) {
	unsettled, highest, owed := h.sharedLog(), map[sharedRecord]delivery{}, map[sharedRecord]int16{}
	for _, s := range h.settlements {
		delete(unsettled, s.sharedRecord)
	}
	for _, d := range h.deliveries {
		if d.count > highest[d.sharedRecord].count {
			highest[d.sharedRecord] = d
		}
	}
	for r := range unsettled {
		switch d := highest[r]; {
		case d.count >= deliveryLimit:
		case int(d.count)+h.unseenDeliveries(r, d.asked) >= deliveryLimit:
			excused++
		default:
			owed[r] = d.count
		}
	}
	return owed, excused
}

// unseenDeliveries counts the lost fetches that may have acquired a record after the
// fetch that was sent then. One sent well before that has arrived first or never, and
// one sent once the group was done with the record cannot explain why it is.
func (h *history) unseenDeliveries(r sharedRecord, since time.Duration) (count int) {
	const overtaking = 2 * clientTimeout // outlasts the longest delay
	from, to := since-overtaking, time.Duration(math.MaxInt64)
	for _, s := range h.shareStarts {
		if s.record.target == r.target && s.record.offset > r.offset {
			to = min(to, s.at)
		}
	}
	for _, f := range h.lostFetches {
		if f.target == r.target && from <= f.asked && f.asked <= to {
			count++
		}
	}
	return count
}

// checkNoneReturns goes by when a fetch was sent, since its response may be held up.
// It excuses no leader, not even one that does not know yet that it is deposed.
func (c *checker) checkNoneReturns() {
	settled := map[sharedRecord]settlement{}
	for _, s := range c.settlements {
		if _, earlier := settled[s.sharedRecord]; s.confirmed && !earlier {
			settled[s.sharedRecord] = s
		}
	}
	for _, d := range c.deliveries {
		if s, ok := settled[d.sharedRecord]; ok && d.asked >= s.at {
			c.report("settled record returned", "%v, and then %v", s, d)
		}
	}
}

func (c *checker) checkNoneDropped() {
	if !c.shared {
		return
	}
	owed, _ := c.owed()
	for r, count := range owed {
		c.report("dropped shared record", "%v was delivered %d times, and never accepted or rejected", r, count)
	}
}

func (c *checker) checkDeliveries() {
	log, whole := c.sharedLog(), len(c.final) == partitions && len(c.finalCopies) == partitions
	for _, d := range c.deliveries {
		if d.count < 1 || d.count > deliveryLimit {
			c.report("delivery beyond the limit", "%v", d)
		}
		if kept, ok := log[d.sharedRecord]; ok && kept != d.value || !ok && whole {
			c.report("uncommitted shared record", "%v is not there at the end", d)
		}
	}
}
