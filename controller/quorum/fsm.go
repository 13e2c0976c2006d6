package quorum

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// A Machine is the state that the log adds up to. Its functions are never
// called at the same time. They must be deterministic, and must not act on the
// world, because a restart replays states that are long past.
type Machine struct {
	// Apply takes the next entry. The verdict goes to whoever proposed it. An
	// error means that the machine cannot follow the log, and halts it for good.
	Apply func(entry []byte) (verdict, err error)
	// Snapshot captures the state. Encode runs later, alongside Apply.
	Snapshot func() (encode func() []byte)
	// Restore replaces the state with what an encode returned.
	Restore func(snapshot []byte) error
}

// A snapshot is: format version (1 byte) | applied index (8 bytes) | the machine's bytes.
const (
	snapshotVersion     = 1
	snapshotHeaderBytes = 9
)

// fsm adapts a Machine to raft.FSM.
type fsm struct {
	machine  Machine
	progress signal
	// applied is the index of the last entry that the machine has seen. Raft's
	// AppliedIndex will not do: it moves when an entry is queued for the machine.
	applied     atomic.Uint64
	snapshotted atomic.Uint64            // applied, as of the newest snapshot
	committed   atomic.Pointer[position] // an entry known to be committed, if any
	halt        atomic.Pointer[error]
	restoreErr  error // why the newest snapshot was refused; read only before raft runs
}

func (f *fsm) halted() error {
	if err := f.halt.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *fsm) Apply(entry *raft.Log) any {
	defer f.progress.raise()
	defer f.applied.Store(entry.Index)
	if err := f.halted(); err != nil {
		return err
	}
	f.committed.Store(&position{entry.Index, entry.Term})
	verdict, err := f.machine.Apply(entry.Data)
	if err != nil {
		err = fmt.Errorf("entry %d of the metadata log: %w", entry.Index, err)
		f.halt.Store(&err)
		return err
	}
	return verdict
}

// Snapshot fails once the machine has halted, or raft would discard entries
// that were never applied.
func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if err := f.halted(); err != nil {
		return nil, err
	}
	return &snapshot{fsm: f, applied: f.applied.Load(), encode: f.machine.Snapshot()}, nil
}

func (f *fsm) Restore(source io.ReadCloser) error {
	err := f.restore(source)
	if err != nil && f.restoreErr == nil {
		f.restoreErr = fmt.Errorf("its snapshot: %w", err)
	}
	return err
}

func (f *fsm) restore(source io.Reader) error {
	data, err := io.ReadAll(source)
	switch {
	case err != nil:
		return err
	case len(data) < snapshotHeaderBytes:
		return errors.New("it is cut short; restore the data directory from a backup")
	case data[0] > snapshotVersion:
		return fmt.Errorf("it has format version %d, and this release of Ottla reads up to %d; "+
			"run the newer release that wrote it", data[0], snapshotVersion)
	}
	if err := f.machine.Restore(data[snapshotHeaderBytes:]); err != nil {
		return err
	}
	applied := binary.BigEndian.Uint64(data[1:])
	f.applied.Store(applied)
	f.snapshotted.Store(applied)
	return nil
}

type snapshot struct {
	fsm     *fsm
	applied uint64
	encode  func() []byte
}

// Persist leaves closing and cancelling the sink to raft, which does both.
func (s *snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(binary.BigEndian.AppendUint64([]byte{snapshotVersion}, s.applied)); err != nil {
		return err
	}
	if _, err := sink.Write(s.encode()); err != nil {
		return err
	}
	s.fsm.snapshotted.Store(s.applied)
	return nil
}

func (s *snapshot) Release() {}
