package boltstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolterrors "go.etcd.io/bbolt/errors"
)

// verify reads the whole log, which snapshots keep short, without writing to
// the file. Damage that raft met later would panic on a goroutine of its own.
//
// Two kinds are beyond it. bbolt takes a bad newest meta page for a torn write,
// and silently goes back one commit; and it follows a page that leads back to
// itself until memory runs out.
func verify(path string) (empty bool, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return false, damaged("it is empty")
	}
	readOnly := options(path)
	readOnly.BoltOptions.ReadOnly = true
	err = guard(func() error {
		log, err := raftboltdb.New(readOnly)
		if err != nil {
			return explainOpen(err)
		}
		defer func() { _ = log.Close() }() // nothing was written
		if empty, err = readAll(log); err != nil {
			return damaged(err)
		}
		return nil
	})
	return empty, err
}

func readAll(log raft.LogStore) (empty bool, err error) {
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	if err := errors.Join(firstErr, lastErr); err != nil || first == 0 && last == 0 {
		return true, err
	}
	if first > last {
		return false, fmt.Errorf("it runs from entry %d to entry %d", first, last)
	}
	for index := first; index <= last; index++ {
		var entry raft.Log
		if err := log.GetLog(index, &entry); err != nil {
			return false, fmt.Errorf("entry %d: %w", index, err)
		}
		if entry.Index != index || entry.Type > raft.LogConfiguration {
			return false, fmt.Errorf("entry %d claims index %d and type %d", index, entry.Index, entry.Type)
		}
	}
	return false, nil
}

// explainOpen tells the system's refusals from bbolt's complaints about the content.
func explainOpen(err error) error {
	_, isPathError := errors.AsType[*fs.PathError](err)
	_, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return errors.New("another process has it open; stop that process first")
	case isPathError || isErrno:
		return err
	}
	return damaged(err)
}

func damaged(cause any) error {
	return fmt.Errorf("the file is damaged (%v); restore the data directory from a backup", cause)
}
