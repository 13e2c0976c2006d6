package chaos

import (
	"maps"
	"slices"
)

// lastValues has an empty string for a key whose last record is a tombstone.
func (l compactedLog) lastValues() map[string]string {
	values := map[string]string{}
	for _, r := range l.records {
		values[r.key] = r.value
	}
	return values
}

// tables returns the last value that was committed for each key of each partition
// of tableTopic. A transaction counts if its copies are there.
func (h *history) tables() (tables map[string]map[string]string, known bool) {
	counts, known := h.copiesOf()
	tables = map[string]map[string]string{}
	for _, u := range h.updates {
		name := partitionName(tableTopic, u.partition)
		if tables[name] == nil {
			tables[name] = map[string]string{}
		}
		if u.in == (txnID{}) || counts[u.in] > 0 {
			tables[name][u.key] = u.value
		}
	}
	return tables, known
}

// differingKey takes a deleted key and a missing one to be the same.
func differingKey(a, b map[string]string) (key string, found bool) {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if a[key] != b[key] {
			return key, true
		}
	}
	return "", false
}

func (c *checker) checkLastValues() {
	tables, known := c.tables()
	for _, log := range c.compacted {
		want, written := tables[log.partition]
		if !known || !written {
			continue
		}
		got := log.lastValues()
		if key, found := differingKey(want, got); found {
			c.report("wrong last value", "%s has %q for key %s of %s, not %q", log.holder, got[key], key, log.partition, want[key])
		}
	}
}

// checkCompactedReplicas lets each replica have removed different records. It
// covers the internal topics too, whose right contents no client knows.
func (c *checker) checkCompactedReplicas() {
	first, records := map[string]compactedLog{}, map[string]map[int64]keyedRecord{}
	for _, b := range c.compacted {
		if first[b.partition].holder == "" {
			first[b.partition], records[b.partition] = b, map[int64]keyedRecord{}
		}
		a := first[b.partition]
		if key, found := differingKey(a.lastValues(), b.lastValues()); found {
			c.report("replicas differ", "%s and %s disagree on key %q of %s", a.holder, b.holder, key, a.partition)
		}
		if a.end != b.end {
			c.report("replicas differ", "%s ends at offset %d for %s, and at %d for %s", a.partition, a.end, a.holder, b.end, b.holder)
		}
		for _, r := range b.records {
			if other, ok := records[b.partition][r.offset]; ok && other != r {
				c.report("replicas differ", "%s has %v in %s, where another has %v", b.holder, r, b.partition, other)
			}
			records[b.partition][r.offset] = r
		}
	}
}

// countCompaction shows how much the cleaner had done for the checks to judge.
func (h *history) countCompaction(totals Totals) {
	tables, _ := h.tables()
	for _, log := range h.compacted {
		got := log.lastValues()
		for key, value := range tables[log.partition] {
			totals["last values compared"]++
			if _, kept := got[key]; value == "" && !kept {
				totals["last values compared, whose tombstone was gone"]++
			}
		}
	}
}
