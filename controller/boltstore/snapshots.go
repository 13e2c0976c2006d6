package boltstore

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/ottla/ottla/controller/quorum"
)

// The older snapshot stands in if the newer one turns out to be damaged.
const retainedSnapshots = 2

// A snapshotStore is raft's file store with two gaps closed: that store leaves
// unfinished snapshots behind, and does not sync a snapshot's own folder.
type snapshotStore struct {
	*raft.FileSnapshotStore
	dir string
}

func openSnapshots(parent string, logger *slog.Logger) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(parent, retainedSnapshots, quorum.RaftLogger(logger))
	if err != nil {
		return nil, err
	}
	store := &snapshotStore{FileSnapshotStore: files, dir: filepath.Join(parent, "snapshots")}
	return store, store.removeUnfinished()
}

// removeUnfinished must not run while a snapshot is being written.
func (s *snapshotStore) removeUnfinished() error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".tmp") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, entry.Name())))
		}
	}
	return err
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	voters raft.Configuration, votersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	if err := s.removeUnfinished(); err != nil {
		return nil, err
	}
	sink, err := s.FileSnapshotStore.Create(version, index, term, voters, votersIndex, transport)
	if err != nil {
		return nil, err
	}
	return syncedSink{SnapshotSink: sink, dir: filepath.Join(s.dir, sink.ID())}, nil
}

type syncedSink struct {
	raft.SnapshotSink
	dir string
}

// Close returns once the snapshot is durable, since raft then discards the
// entries that it covers.
func (s syncedSink) Close() error {
	if err := s.SnapshotSink.Close(); err != nil {
		return err
	}
	return syncDir(s.dir)
}
