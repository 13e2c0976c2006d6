package quorum

import (
	"errors"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// A WriteError is the log store's failure to take an entry.
type WriteError struct{ Cause error }

func (e *WriteError) Error() string { return "writing the metadata log: " + e.Cause.Error() }
func (e *WriteError) Unwrap() error { return e.Cause }

// A watchedLog reports how its newest append went. Raft itself only steps down
// when one fails, and stands again a second or two later.
type watchedLog struct {
	raft.LogStore
	failure atomic.Pointer[WriteError] // nil after a success
	written signal
}

func (l *watchedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *watchedLog) StoreLogs(entries []*raft.Log) error {
	defer l.written.raise()
	if err := l.LogStore.StoreLogs(entries); err != nil {
		failure := &WriteError{err}
		l.failure.Store(failure)
		return failure
	}
	l.failure.Store(nil)
	return nil
}

func lastEntry(log raft.LogStore) (raft.Log, error) {
	var entry raft.Log
	index, err := log.LastIndex()
	if err == nil {
		err = log.GetLog(index, &entry)
	}
	return entry, err
}

// hasCommandAfter reports whether an entry above index, up to last, is meant for
// the machine. Raft's own entries never reach it.
func hasCommandAfter(log raft.LogStore, index uint64, last raft.Log) (bool, error) {
	for entry := last; entry.Index > index; {
		if entry.Type == raft.LogCommand {
			return true, nil
		}
		if entry.Index == index+1 {
			break
		}
		err := log.GetLog(entry.Index-1, &entry)
		if errors.Is(err, raft.ErrLogNotFound) {
			break // compacted, so already in a snapshot
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}
