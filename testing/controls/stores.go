package controls

import (
	"github.com/hashicorp/raft"

	"github.com/ottla/ottla/controller/quorum"
)

// fusedStores take no write once the fuse has blown. Each earlier one was synced,
// so a power cut leaves them alone.
func fusedStores(stores quorum.Stores, f *fuse) quorum.Stores {
	return quorum.Stores{Log: fusedLog{stores.Log, f}, Stable: fusedStable{stores.Stable, f}, Snapshots: fusedSnapshots{stores.Snapshots, f}}
}

type fusedLog struct {
	raft.LogStore
	fuse *fuse
}

func (l fusedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l fusedLog) StoreLogs(entries []*raft.Log) error {
	return l.fuse.pass(func() error { return l.LogStore.StoreLogs(entries) })
}

func (l fusedLog) DeleteRange(first, last uint64) error {
	return l.fuse.pass(func() error { return l.LogStore.DeleteRange(first, last) })
}

// A fusedStable drops a write without a word, since Raft panics if one fails.
type fusedStable struct {
	raft.StableStore
	fuse *fuse
}

func (s fusedStable) Set(key, value []byte) (err error) {
	_ = s.fuse.pass(func() error { err = s.StableStore.Set(key, value); return nil })
	return err
}

func (s fusedStable) SetUint64(key []byte, value uint64) (err error) {
	_ = s.fuse.pass(func() error { err = s.StableStore.SetUint64(key, value); return nil })
	return err
}

// fusedSnapshots let one that has begun finish: in memory, it has replaced the last already.
type fusedSnapshots struct {
	raft.SnapshotStore
	fuse *fuse
}

func (s fusedSnapshots) Create(version raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, transport raft.Transport,
) (sink raft.SnapshotSink, err error) {
	err = s.fuse.pass(func() error {
		sink, err = s.SnapshotStore.Create(version, index, term, configuration, configurationIndex, transport)
		return err
	})
	return sink, err
}
