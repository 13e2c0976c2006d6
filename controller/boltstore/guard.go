package boltstore

import (
	"runtime/debug"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// guard turns bbolt's two reactions to a bad page into errors: a failed
// assertion, and a fault in its memory map.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(cause)
		}
	}()
	return use()
}

// A guardedStore guards those of the quorum's calls that look at more than verify
// did: writes, and the read of the stored term.
type guardedStore struct {
	*raftboltdb.BoltStore
	reserve reserve
}

func (s guardedStore) write(do func() error) error {
	return s.reserve.spend(func() error { return guard(do) })
}

func (s guardedStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s guardedStore) StoreLogs(entries []*raft.Log) error {
	return s.write(func() error { return s.BoltStore.StoreLogs(entries) })
}

func (s guardedStore) Set(key, value []byte) error {
	return s.write(func() error { return s.BoltStore.Set(key, value) })
}

func (s guardedStore) SetUint64(key []byte, value uint64) error {
	return s.write(func() error { return s.BoltStore.SetUint64(key, value) })
}

func (s guardedStore) DeleteRange(first, last uint64) error {
	return s.write(func() error { return s.BoltStore.DeleteRange(first, last) })
}

func (s guardedStore) GetUint64(key []byte) (value uint64, err error) {
	err = guard(func() error {
		value, err = s.BoltStore.GetUint64(key)
		return err
	})
	return value, err
}
