package quorum

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

// errForked is what comes of a voter that was restored from an old copy: with one
// that is behind, it makes a majority that lacks committed entries. Raft would
// overwrite those here, under a machine that has already applied them.
var errForked = errors.New("the other controllers lack committed metadata that this node has, as when one is restored from a backup; " +
	"keep a copy of this node's data directory, which may hold records that they lack; " +
	"to follow them anyway, remove its metadata folder")

// A position names an entry of the log.
type position struct{ index, term uint64 }

// excludes reports whether no log can hold both entries, since terms never fall.
func (p position) excludes(other position) bool {
	return other.index <= p.index && other.term > p.term || other.index >= p.index && other.term < p.term
}

// noteSnapshot starts from what the newest snapshot shows to be committed.
func (q *Quorum) noteSnapshot() error {
	kept, err := q.config.Stores.Snapshots.List()
	if len(kept) > 0 {
		q.fsm.committed.Store(&position{kept[0].Index, kept[0].Term})
	}
	return err
}

// checkHistory halts the machine if the leader contradicts a committed entry.
// A deposed leader may do so in good faith, and Raft refuses it by its term.
func (q *Quorum) checkHistory(req *raft.AppendEntriesRequest) error {
	<-q.started
	committed := q.fsm.committed.Load() // before the term, which is then no older than the commit
	if committed == nil || q.raft == nil || req.Term < q.raft.CurrentTerm() ||
		!slices.ContainsFunc(req.Entries, func(e *raft.Log) bool { return committed.excludes(position{e.Index, e.Term}) }) {
		return nil
	}
	err := fmt.Errorf("entry %d of the metadata log: %w", committed.index, errForked)
	if q.fsm.halt.CompareAndSwap(nil, &err) {
		q.config.Logger.Error("this node no longer follows the metadata log", "cause", err)
	}
	return err
}
