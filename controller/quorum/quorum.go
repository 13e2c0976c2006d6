// Package quorum keeps a log of opaque entries in hashicorp/raft and feeds it
// to a state machine. Every workaround for that library lives here.
//
// Every node holds the log: the voters, which are fixed, and any other broker as
// an observer. An entry is in a majority's stores before it is applied, and is
// applied here before Propose returns. A write that fails is an error, and a sole
// voter leads again by itself once writes succeed.
//
// One goroutine at a time may write: Lead, Barrier, Propose, Observe, Dismiss and
// then Close, after which Raft would leave a write unanswered. The rest is safe
// for concurrent use.
package quorum

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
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
	// Propose tells followers of a commit at once, so Raft's own reminders can be rare.
	commitReminder = 250 * time.Millisecond
)

// RejoinAdvice is for a node whose stores are damaged. An old copy of them would
// vote as if it had never acknowledged what came later.
const RejoinAdvice = "but while the other voters have theirs, use no backup: remove this node's metadata folder, and they will send it again"

// Config says which node this is and what it keeps.
type Config struct {
	NodeID  int32
	Stores  Stores
	Machine Machine
	// FirstEntry starts a sole voter's log if the stores are empty.
	FirstEntry []byte
	Logger     *slog.Logger

	// Voters gives each voter's address. With none, the node is a quorum by
	// itself and has no use for the Network.
	Voters  map[int32]string
	Network Network
	// Returning means that the node has been in a cluster, whatever its stores hold.
	Returning bool
}

// A Quorum is this node's part in the Raft group.
type Quorum struct {
	config    Config
	life      string
	raft      *raft.Raft
	started   chan struct{} // closed once raft is set, or never will be
	log       *watchedLog
	fsm       *fsm
	peers     *peers
	transport *transport
	// progress is signalled after each write to the log and each applied entry.
	progress signal

	handle     atomic.Pointer[func(context.Context, json.RawMessage) json.RawMessage]
	catchingUp atomic.Bool
	ledTerm    uint64 // the last in which Lead has seen the whole log applied
}

// Open starts the node from its stores. If they are empty, a voter forms the
// quorum or finds that it exists, for which it may have to wait for the others.
// The machine then holds the newest snapshot.
func Open(ctx context.Context, config Config) (*Quorum, error) {
	progress := make(signal, 1)
	q := &Quorum{
		config: config, life: rand.Text(), started: make(chan struct{}), progress: progress,
		log: &watchedLog{LogStore: config.Stores.Log, written: progress},
		fsm: &fsm{machine: config.Machine, progress: progress},
	}
	if len(config.Voters) == 0 {
		q.config.Voters = map[int32]string{config.NodeID: ""}
	}
	q.peers = newPeers(config.Network, q.answer)
	err := q.start(ctx)
	if close(q.started); err == nil {
		err = q.campaign()
	}
	if err != nil {
		return nil, errors.Join(err, q.shutDown())
	}
	return q, nil
}

func (q *Quorum) isVoter() bool {
	_, ok := q.config.Voters[q.config.NodeID]
	return ok
}

// IsSoleVoter reports whether this node leads whenever it can write.
func (q *Quorum) IsSoleVoter() bool { return q.isVoter() && len(q.config.Voters) == 1 }

func (q *Quorum) start(ctx context.Context) (err error) {
	if q.IsSoleVoter() {
		err = Bootstrap(q.config.Stores, q.Voters(), q.config.FirstEntry)
	} else if q.isVoter() {
		err = q.prepareVoter(ctx)
	}
	if err != nil {
		return fmt.Errorf("starting the metadata log: %w", err)
	}
	if err := q.startRaft(); err != nil && !q.IsSoleVoter() {
		return fmt.Errorf("loading the metadata log: %w; %s", err, RejoinAdvice)
	} else if err != nil {
		return fmt.Errorf("loading the metadata log: %w", err)
	}
	return nil
}

func (q *Quorum) startRaft() (err error) {
	// NewRaft panics on an entry that it cannot read, before any goroutine starts.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an entry or a snapshot is missing or damaged (%v); restore the data directory from a backup", cause)
		}
		if err != nil && q.fsm.restoreErr != nil {
			err = q.fsm.restoreErr // raft only logs why it passed over a snapshot
		}
	}()
	stores := q.config.Stores
	if q.IsSoleVoter() {
		if stores.Stable, err = soleVoterTerms(stores); err != nil {
			return err
		}
	}
	if err := q.noteSnapshot(); err != nil {
		return err
	}
	settings := raft.DefaultConfig()
	settings.LocalID = serverID(q.config.NodeID)
	settings.Logger = RaftLogger(q.config.Logger)
	settings.SnapshotThreshold = snapshotEntries
	settings.SnapshotInterval = snapshotCheckInterval
	settings.TrailingLogs = trailingEntries
	settings.CommitTimeout = commitReminder
	// A follower's slow disk delays its heartbeats here, so the lease is as long as can be.
	settings.LeaderLeaseTimeout = settings.HeartbeatTimeout - time.Millisecond
	q.transport = newTransport(q)
	q.raft, err = raft.NewRaft(settings, q.fsm, q.log, stores.Stable, stores.Snapshots, q.transport)
	return err
}

// campaign starts the first election now, not in one to two seconds. Lowering
// the heartbeat timeout fires a follower's timer, and one that has never heard
// from a leader then stands. The timeouts stay as good as unchanged. Only the
// lowest voter does so, and pre-vote keeps it from disturbing a running leader.
func (q *Quorum) campaign() error {
	var logged []int32
	for _, server := range q.servers() {
		if server.Suffrage == raft.Voter {
			logged = append(logged, nodeOf(server.ID))
		}
	}
	slices.Sort(logged)
	switch self := q.config.NodeID; {
	case len(logged) == 1 && q.IsSoleVoter() && logged[0] != self:
		return fmt.Errorf("the metadata log belongs to node %d, and this is node %d; set node.id=%[1]d, or use another data directory", logged[0], self)
	case len(logged) > 0 && !slices.Equal(logged, q.Voters()):
		return fmt.Errorf("the cluster was formed with the voters %v, which cannot change, and the settings give %v; "+
			"put controller.quorum.voters back, or use another data directory", logged, q.Voters())
	case self != q.Voters()[0]:
		return nil
	}
	settings := q.raft.ReloadableConfig()
	settings.HeartbeatTimeout -= time.Nanosecond
	return q.raft.ReloadConfig(settings)
}

// Lead returns once this node leads and its machine has applied the whole log.
// One of several voters fails at once if it does not lead.
func (q *Quorum) Lead(ctx context.Context) error {
	if q.IsSoleVoter() {
		return q.leadAlone(ctx)
	}
	if term := q.raft.CurrentTerm(); term != q.ledTerm || q.raft.State() != raft.Leader {
		if err := q.Barrier(); err != nil {
			return err
		}
		q.ledTerm = term
	}
	return q.Halted()
}

// Barrier returns once this node, as leader, has applied all that is in its log.
func (q *Quorum) Barrier() error { return q.raft.Barrier(0).Error() }

// Halted returns why the machine can no longer follow the log, if it cannot.
func (q *Quorum) Halted() error { return q.fsm.halted() }

// leadAlone gives up when an attempt to take office fails for want of a write.
func (q *Quorum) leadAlone(ctx context.Context) error {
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
	if len(q.servers()) > 1 {
		q.raft.Barrier(0) // followers learn of a commit only with the next entry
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
	return q.shutDown()
}

func (q *Quorum) shutDown() (err error) {
	if q.raft != nil {
		stopped := q.raft.Shutdown()
		_ = q.transport.Close() // first, or Raft would wait for exchanges with unreachable nodes
		err = stopped.Error()
	} else if q.transport != nil {
		_ = q.transport.Close()
	}
	q.peers.close()
	return err
}

// A signal has one slot, so that raising it never waits and is never missed.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
