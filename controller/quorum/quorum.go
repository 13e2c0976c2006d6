// Package quorum keeps a log of opaque entries in hashicorp/raft and feeds it
// to a state machine. Every workaround for that library lives here.
//
// The quorum is one voter. An entry is in the log store before it is applied,
// and is applied before Propose returns. A write that fails is an error, and
// the quorum leads again by itself once writes succeed.
//
// One goroutine at a time may call Lead, Propose and Close.
package quorum

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// A restart replays every entry after the snapshot, at some 15 ms a thousand.
	snapshotEntries       = 1000
	snapshotCheckInterval = 5 * time.Second
	// Far more than can be uncommitted, or snapshot installs can loop
	// (hashicorp/raft issue 697).
	trailingEntries = 1000
)

// Config says which node this is and what it keeps.
type Config struct {
	NodeID  int32
	Stores  Stores
	Machine Machine
	// FirstEntry starts the log if the stores are empty.
	FirstEntry []byte
	Logger     *slog.Logger
}

// A Quorum is this node's part in the Raft group.
type Quorum struct {
	raft *raft.Raft
	log  *watchedLog
	fsm  *fsm
	// progress is signalled after each write to the log and each applied entry.
	progress signal
}

// Open starts the node from its stores, and forms a quorum of one if they are
// empty. The machine then holds the newest snapshot; Lead waits for the rest.
func Open(config Config) (*Quorum, error) {
	id := raft.ServerID(strconv.Itoa(int(config.NodeID)))
	if err := bootstrap(config.Stores, id, config.FirstEntry); err != nil {
		return nil, fmt.Errorf("starting a new metadata log: %w", err)
	}
	progress := make(signal, 1)
	q := &Quorum{
		log:      &watchedLog{LogStore: config.Stores.Log, written: progress},
		fsm:      &fsm{machine: config.Machine, progress: progress},
		progress: progress,
	}
	if err := q.startRaft(id, config); err != nil {
		return nil, fmt.Errorf("loading the metadata log: %w", err)
	}
	if err := q.campaign(id); err != nil {
		return nil, errors.Join(err, q.raft.Shutdown().Error())
	}
	return q, nil
}

func (q *Quorum) startRaft(id raft.ServerID, config Config) (err error) {
	// NewRaft panics on an entry that it cannot read, before any goroutine starts.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an entry or a snapshot is missing or damaged (%v); restore the data directory from a backup", cause)
		}
		if err != nil && q.fsm.restoreErr != nil {
			err = q.fsm.restoreErr // raft only logs why it passed over a snapshot
		}
	}()
	terms, err := soleVoterTerms(config.Stores)
	if err != nil {
		return err
	}
	settings := raft.DefaultConfig()
	settings.LocalID = id
	settings.Logger = RaftLogger(config.Logger)
	settings.SnapshotThreshold = snapshotEntries
	settings.SnapshotInterval = snapshotCheckInterval
	settings.TrailingLogs = trailingEntries
	// This transport ignores raft's heartbeat fast path, as any other must: the
	// path changes the term under the main loop (hashicorp/raft issue 695).
	_, transport := raft.NewInmemTransport(raft.ServerAddress(id))
	q.raft, err = raft.NewRaft(settings, q.fsm, q.log, terms, config.Stores.Snapshots, transport)
	return err
}

// campaign starts the first election now, not in one to two seconds. Lowering
// the heartbeat timeout fires a follower's timer, and one that has never heard
// from a leader then stands. The timeouts stay as good as unchanged.
func (q *Quorum) campaign(id raft.ServerID) error {
	voters := q.raft.GetConfiguration().Configuration().Servers
	if len(voters) != 1 {
		return fmt.Errorf("the metadata log names %d voters, and this release of Ottla runs with exactly one", len(voters))
	}
	if owner := voters[0].ID; owner != id {
		return fmt.Errorf("the metadata log belongs to node %s, and this is node %s; "+
			"set node.id=%s, or use another data directory", owner, id, owner)
	}
	settings := q.raft.ReloadableConfig()
	settings.HeartbeatTimeout -= time.Nanosecond
	return q.raft.ReloadConfig(settings)
}

// Lead waits until this node leads and its machine has applied the whole log.
// It gives up when an attempt to take office fails for want of a write.
func (q *Quorum) Lead(ctx context.Context) error {
	earlier := q.log.failure.Load()
	for {
		switch failure := q.log.failure.Load(); {
		case failure == nil:
			if done, err := q.caughtUp(); done || err != nil {
				return err
			}
		case failure != earlier:
			return failure
		}
		select {
		case <-q.progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// caughtUp does the work of raft's Barrier without its write: a leader that
// has stored the opening entry of its term will commit all that came before.
func (q *Quorum) caughtUp() (bool, error) {
	// In this order, because an entry that halts the machine counts as applied.
	applied := q.fsm.applied.Load()
	if err := q.fsm.halted(); err != nil {
		return false, err
	}
	if q.raft.State() != raft.Leader {
		return false, nil
	}
	last, err := lastEntry(q.log)
	if err != nil || last.Term != q.raft.CurrentTerm() {
		return false, err
	}
	pending, err := hasCommandAfter(q.log, applied, last)
	return !pending && err == nil, err
}

// Propose appends an entry and waits until it is applied. It returns the
// machine's verdict, or a *WriteError, or raft's reason for not leading. After
// either of the last two the entry may still be applied.
func (q *Quorum) Propose(entry []byte) error {
	future := q.raft.Apply(entry, 0)
	if err := future.Error(); err != nil {
		return err
	}
	verdict, _ := future.Response().(error)
	return verdict
}

// Close stops the node. The stores stay open.
func (q *Quorum) Close() error {
	if q.fsm.halted() == nil && q.fsm.applied.Load() > q.fsm.snapshotted.Load() {
		// The snapshot only shortens the next start, and raft logs its failure.
		_ = q.raft.Snapshot().Error()
	}
	return q.raft.Shutdown().Error()
}

// A signal has one slot, so that raising it never waits and is never missed.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
