package replica

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// Each replica compacts its own log. One that holds a record, and then copies on
// from a log that has lost the tombstone or marker for it, would keep a deleted
// value or an unfinished transaction for good. Two rules prevent that:
//
//  1. No replica removes a tombstone or marker until the leader has seen every
//     assigned replica, in sync or not, fetch from beyond it. Followers learn that
//     offset from their fetches.
//  2. A replica that holds records, and ends before the last deletion in its
//     leader's log, starts again from nothing, unless all it holds came from that
//     log as it is now. This covers those that the first rule could not count: one
//     restored from a backup, and a new one whose leader changes while it copies.

// compactionTag is the tagged field of a partition in a Fetch response that holds
// a CompactionState. Kafka numbers its own from 0.
const compactionTag = 10_000

// A CompactionState is what a leader tells its followers for the sake of compaction.
type CompactionState struct {
	logdir.Compacted
	// Replicated is where the shortest assigned replica ends.
	Replicated protocol.Offset
}

// CompactionState is zero for a log that has nothing to do with compaction. Call
// it after the read that it is to be sent with.
func (v *View) CompactionState() CompactionState {
	p := v.partition
	state := CompactionState{Compacted: p.log.Compacted()}
	if v.settings.Compact {
		p.mu.Lock()
		defer p.mu.Unlock()
		state.Replicated = p.replicatedEnd()
	}
	return state
}

// AddTo puts the state in a follower's answer.
func (s CompactionState) AddTo(answer *kmsg.FetchResponseTopicPartition) {
	if s != (CompactionState{}) {
		field := kbin.AppendInt64(kbin.AppendInt64(nil, int64(s.GapsBelow)), int64(s.DeletionsBelow))
		answer.UnknownTags.Set(compactionTag, kbin.AppendInt64(field, int64(s.Replicated)))
	}
}

func compactionStateOf(answer *kmsg.FetchResponseTopicPartition) (s CompactionState) {
	answer.UnknownTags.Each(func(tag uint32, field []byte) {
		if r := (kbin.Reader{Src: field}); tag == compactionTag {
			s.GapsBelow, s.DeletionsBelow, s.Replicated = protocol.Offset(r.Int64()), protocol.Offset(r.Int64()), protocol.Offset(r.Int64())
		}
	})
	return s
}

// replicatedEnd is the first rule. A replica that a leader has not heard from in
// its epoch counts as empty. It needs mu.
func (p *Partition) replicatedEnd() protocol.Offset {
	lead, end := p.leadership, p.watermark.offset
	if lead == nil {
		return min(end, p.replicated)
	}
	for _, id := range p.state.Replicas {
		if id != p.set.nodeID {
			end = min(end, lead.follower(id).end)
		}
	}
	return max(end, 0)
}

// missesDeletions is the second rule. Deletions are of committed records, so it
// never holds for a replica that could be elected.
func (f *following) missesDeletions(at position, leader logdir.Compacted) bool {
	if at.start == at.end {
		f.deletionsAtStart = leader.DeletionsBelow
	}
	return at.end < leader.DeletionsBelow && leader.DeletionsBelow != f.deletionsAtStart
}
