package quorum

import (
	"errors"

	"github.com/hashicorp/raft"
)

// Stores is all that a node keeps across restarts.
type Stores struct {
	Log       raft.LogStore
	Stable    raft.StableStore
	Snapshots raft.SnapshotStore
}

// MemoryStores returns empty stores that last as long as the value does. They
// hold no goroutine, channel or file, and one node after another may use them.
func MemoryStores() Stores {
	store := raft.NewInmemStore()
	return Stores{Log: store, Stable: store, Snapshots: raft.NewInmemSnapshotStore()}
}

// Bootstrap forms a quorum in empty stores. Every voter must get the same entry.
// It makes one write, where raft.BootstrapCluster makes two, and a crash between
// those leaves stores that can neither elect nor be bootstrapped again.
func Bootstrap(stores Stores, voters []int32, firstEntry []byte) error {
	used, err := raft.HasExistingState(stores.Log, stores.Stable, stores.Snapshots)
	if used || err != nil {
		return err
	}
	return stores.Log.StoreLogs([]*raft.Log{
		firstConfiguration(voters),
		{Index: 2, Term: 1, Type: raft.LogCommand, Data: firstEntry},
	})
}

func firstConfiguration(voters []int32) *raft.Log {
	var configuration raft.Configuration
	for _, node := range voters {
		id := serverID(node)
		configuration.Servers = append(configuration.Servers, raft.Server{Suffrage: raft.Voter, ID: id, Address: raft.ServerAddress(id)})
	}
	return &raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(configuration)}
}

// soleVoterTerms returns where a sole voter keeps its term and vote: in memory,
// starting from the term of its last entry.
//
// Raft stores them so that a voter cannot back two leaders in one term. A sole
// voter backs only itself, and a term in which it stored no entry has left no
// trace, so the log says all that matters. This saves an election three synced
// writes, and one of them is a write whose failure makes raft panic. A quorum
// of several voters must use Stores.Stable instead.
func soleVoterTerms(stores Stores) (raft.StableStore, error) {
	last, err := lastEntry(stores.Log)
	if errors.Is(err, raft.ErrLogNotFound) {
		// Compaction always leaves trailingEntries behind.
		return nil, errors.New("it has lost all its entries; restore the data directory from a backup")
	}
	if err != nil {
		return nil, err
	}
	terms := raft.NewInmemStore()
	return terms, terms.SetUint64([]byte("CurrentTerm"), last.Term)
}
