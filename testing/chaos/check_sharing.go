package chaos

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

// owed returns each record that cannot have been settled, nor have reached the
// limit, with the highest delivery count that it was seen with.
func (h *history) owed() map[sharedRecord]int16 {
	h.mu.Lock()
	defer h.mu.Unlock()
	counts, unseen, owed := map[sharedRecord]int16{}, map[target]int16{}, map[sharedRecord]int16{}
	for _, d := range h.deliveries {
		counts[d.sharedRecord] = max(counts[d.sharedRecord], d.count)
	}
	for _, t := range h.unseenFetches {
		unseen[t]++
	}
	for r := range h.sharedLog() {
		if counts[r]+unseen[r.target] < deliveryLimit {
			owed[r] = counts[r]
		}
	}
	for _, s := range h.settlements {
		delete(owed, s.sharedRecord)
	}
	return owed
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
	for r, count := range c.owed() {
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
