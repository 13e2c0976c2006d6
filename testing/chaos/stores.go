package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/ottla/ottla/controller/quorum"
)

// A slowLog makes Raft's appends take as long as a sync.
type slowLog struct {
	raft.LogStore
	sync func()
}

func (l slowLog) StoreLogs(entries []*raft.Log) error {
	l.sync()
	return l.LogStore.StoreLogs(entries)
}

// copyStores gives a node's next life what a crash left. The crashed life keeps
// the originals until it has wound down, since Raft panics if a store fails.
// Nothing may write to them meanwhile.
func copyStores(from quorum.Stores) (quorum.Stores, error) {
	to := quorum.MemoryStores()
	return to, errors.Join(copyLog(to.Log, from.Log), copyStable(to.Stable, from.Stable), copySnapshot(to.Snapshots, from.Snapshots))
}

func copyLog(to, from raft.LogStore) error {
	first, firstErr := from.FirstIndex()
	last, lastErr := from.LastIndex()
	err := errors.Join(firstErr, lastErr)
	for index := first; index <= last && err == nil; index++ {
		if entry := new(raft.Log); from.GetLog(index, entry) == nil { // a snapshot may have left a gap
			err = to.StoreLog(entry)
		}
	}
	return err
}

// copyStable has to know the keys, as a store cannot list them.
func copyStable(to, from raft.StableStore) (err error) {
	for _, key := range []string{"CurrentTerm", "LastVoteTerm", "LastVoteCand", "CatchingUp"} {
		if number, missing := from.GetUint64([]byte(key)); missing == nil {
			err = errors.Join(err, to.SetUint64([]byte(key), number))
		}
		if data, missing := from.Get([]byte(key)); missing == nil {
			err = errors.Join(err, to.Set([]byte(key), data))
		}
	}
	return err
}

func copySnapshot(to, from raft.SnapshotStore) error {
	snapshots, err := from.List()
	if err != nil || len(snapshots) == 0 {
		return err
	}
	meta, source, err := from.Open(snapshots[0].ID)
	if err != nil {
		return err
	}
	_, addresses := raft.NewInmemTransport("")
	sink, err := to.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, addresses)
	if err != nil {
		return err
	}
	_, err = io.Copy(sink, source)
	return errors.Join(err, sink.Close(), source.Close())
}

// noteMetadataLog adds the controller's decisions to the logs, as one voter has them.
func (s *simulation) noteMetadataLog() {
	log := s.machines[s.nodes("cx")[0]-1].stores.Log
	var entry raft.Log
	for index := uint64(1); log.GetLog(index, &entry) == nil; index++ {
		if entry.Type == raft.LogCommand {
			text := entry.Data[max(0, bytes.Index(entry.Data, []byte(`{"`))):] // after its version and checksum
			_, _ = fmt.Fprintf(s.history, "metadata %d, term %d, %v: %s\n", index, entry.Term, entry.AppendedAt.Sub(s.history.began), text)
		}
	}
}
