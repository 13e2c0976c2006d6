// Package boltstore keeps a node's Raft stores in a directory: the log in
// raft.db, a bbolt file, and the snapshots in a folder beside it. It is the only
// importer of raft-boltdb, whose dependencies not every program can build with.
//
// Every write is on disk when it returns. raft.db appears only once it is whole,
// so a file that does not open is damaged, and is never replaced. The stores
// are safe for concurrent use.
package boltstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/ottla/ottla/controller/quorum"
)

const fileName = "raft.db"

// Open opens the stores in dir, and creates dir and them if need be. The caller
// must hold the data directory's lock, and closes the closer after the quorum.
func Open(dir string, logger *slog.Logger) (quorum.Stores, io.Closer, error) {
	// The metadata holds SCRAM credentials, and Raft's snapshots get whatever mode the umask leaves.
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return quorum.Stores{}, nil, fmt.Errorf("making %s private: %w", dir, err)
	}
	snapshots, err := openSnapshots(dir, logger)
	if err != nil {
		return quorum.Stores{}, nil, fmt.Errorf("opening the metadata snapshots in %s: %w", dir, err)
	}
	path := filepath.Join(dir, fileName)
	log, err := openLog(path, snapshots)
	if err != nil {
		return quorum.Stores{}, nil, fmt.Errorf("opening the metadata log %s: %w", path, err)
	}
	guarded := guardedStore{log, reserve(filepath.Join(dir, reserveName))}
	guarded.reserve.fill()
	return quorum.Stores{Log: guarded, Stable: guarded, Snapshots: snapshots}, log, nil
}

func openLog(path string, snapshots *snapshotStore) (*raftboltdb.BoltStore, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if kept, _ := snapshots.List(); len(kept) > 0 {
			return nil, damaged("it is missing, though its snapshots are there")
		}
		err = create(path)
	}
	if err != nil {
		return nil, err
	}
	empty, err := verify(path)
	if err != nil {
		return nil, err
	}
	// Asking whether the log is empty, and not whether it was created just now,
	// covers a first start that was killed at this point.
	if empty {
		dir := filepath.Dir(path)
		if err := errors.Join(syncDir(dir), syncDir(filepath.Dir(dir))); err != nil {
			return nil, err
		}
	}
	var log *raftboltdb.BoltStore
	err = guard(func() (err error) {
		log, err = raftboltdb.New(options(path))
		return err
	})
	return log, err
}

// create builds an empty log under another name, so that it needs only one sync
// of ours and a crash leaves either no log or a whole one.
func create(path string) error {
	building := options(path + ".new")
	building.NoSync = true
	if err := os.RemoveAll(building.Path); err != nil {
		return err
	}
	log, err := raftboltdb.New(building)
	if err != nil {
		return err
	}
	if err := errors.Join(log.Sync(), log.Close()); err != nil {
		return err
	}
	return os.Rename(building.Path, path)
}

func options(path string) raftboltdb.Options {
	return raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{
		// Without a timeout bbolt waits for its own lock forever.
		Timeout: time.Millisecond,
		// The commit's own fdatasync covers the new length, as it does for every
		// segment of a partition.
		NoGrowSync: true,
	}}
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // a directory cannot be opened for syncing there
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
