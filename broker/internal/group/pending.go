package group

import "slices"

type offsetKey struct {
	group string
	TopicPartition
}

// A pendingOffset was committed in a transaction that is still open.
type pendingOffset struct {
	storedOffset
	producerID int64
	// overtaken says that a record later in the log has taken effect. The later
	// record wins whenever this one commits, as it is the one that compaction keeps.
	overtaken bool
}

// pendingOffsets holds the offsets of open transactions. No inner map or list is empty.
type pendingOffsets struct {
	byGroup    map[string]map[TopicPartition][]pendingOffset // in log order, one for each producer
	byProducer map[int64]map[offsetKey]bool
}

func newPendingOffsets() pendingOffsets {
	return pendingOffsets{make(map[string]map[TopicPartition][]pendingOffset), make(map[int64]map[offsetKey]bool)}
}

func (p pendingOffsets) has(groupID string, tp TopicPartition) bool {
	return p.byGroup[groupID][tp] != nil
}

// put replaces what the producer had pending for that key.
func (p pendingOffsets) put(producerID int64, key offsetKey, offset storedOffset) {
	p.remove(producerID, key)
	if p.byGroup[key.group] == nil {
		p.byGroup[key.group] = make(map[TopicPartition][]pendingOffset)
	}
	offsets := p.byGroup[key.group]
	offsets[key.TopicPartition] = append(offsets[key.TopicPartition], pendingOffset{storedOffset: offset, producerID: producerID})
	if p.byProducer[producerID] == nil {
		p.byProducer[producerID] = make(map[offsetKey]bool)
	}
	p.byProducer[producerID][key] = true
}

func (p pendingOffsets) remove(producerID int64, key offsetKey) {
	if !p.byProducer[producerID][key] {
		return
	}
	if delete(p.byProducer[producerID], key); len(p.byProducer[producerID]) == 0 {
		delete(p.byProducer, producerID)
	}
	offsets, tp := p.byGroup[key.group], key.TopicPartition
	offsets[tp] = slices.DeleteFunc(offsets[tp], func(o pendingOffset) bool { return o.producerID == producerID })
	if len(offsets[tp]) == 0 {
		delete(offsets, tp)
	}
	if len(offsets) == 0 {
		delete(p.byGroup, key.group)
	}
}

// forget removes what any producer has pending for that key.
func (p pendingOffsets) forget(key offsetKey) {
	for p.has(key.group, key.TopicPartition) {
		p.remove(p.byGroup[key.group][key.TopicPartition][0].producerID, key)
	}
}

func overtake(earlier []pendingOffset) {
	for i := range earlier {
		earlier[i].overtaken = true
	}
}

// endTransaction applies a producer's marker.
func (s *shard) endTransaction(producerID int64, commit bool) {
	for key := range s.pending.byProducer[producerID] {
		offsets := s.pending.byGroup[key.group][key.TopicPartition]
		i := slices.IndexFunc(offsets, func(o pendingOffset) bool { return o.producerID == producerID })
		if commit && !offsets[i].overtaken {
			overtake(offsets[:i])
			s.setOffset(key.group, key.TopicPartition, offsets[i].storedOffset)
		}
		s.pending.remove(producerID, key)
	}
}
