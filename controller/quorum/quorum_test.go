package quorum

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errDeclined = errors.New("declined")

// A node's state is its entries joined together. It declines the entry "?",
// and cannot follow the entry "!".
type node struct {
	*Quorum
	state    string
	replayed int
	logged   bytes.Buffer
}

func open(t *testing.T, id int32, stores Stores) (*node, error) {
	t.Helper()
	n := &node{}
	var err error
	n.Quorum, err = Open(t.Context(), Config{
		NodeID: id, Stores: stores, FirstEntry: []byte("^"),
		Logger: slog.New(slog.NewTextHandler(&n.logged, nil)),
		Machine: Machine{
			Apply: n.apply,
			Snapshot: func() func() []byte {
				state := n.state
				return func() []byte { return []byte(state) }
			},
			Restore: func(snapshot []byte) error { n.state = string(snapshot); return nil },
		},
	})
	return n, err
}

func (n *node) apply(entry []byte) (verdict, err error) {
	switch string(entry) {
	case "?":
		return errDeclined, nil
	case "!":
		return nil, errors.New("gibberish")
	}
	n.state += string(entry)
	n.replayed++
	return nil, nil
}

func lead(t *testing.T, stores Stores) *node {
	t.Helper()
	n, err := open(t, 1, stores)
	must(t, err)
	must(t, n.Lead(t.Context()))
	return n
}

// crash stops the node without Close's snapshot.
func (n *node) crash(t *testing.T) { must(t, n.raft.Shutdown().Error()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// A disk counts appends, and refuses them while it is full.
type disk struct {
	raft.LogStore
	full   atomic.Bool
	writes atomic.Int32
}

func onDisk() (Stores, *disk) {
	stores := MemoryStores()
	d := &disk{LogStore: stores.Log}
	stores.Log = d
	return stores, d
}

func (d *disk) StoreLogs(entries []*raft.Log) error {
	if d.full.Load() {
		return syscall.ENOSPC
	}
	d.writes.Add(1)
	return d.LogStore.StoreLogs(entries)
}

// The bubble's clock moves only if everything waits for a timer, so this fails
// if a release of raft stops reacting to the lowered heartbeat timeout.
func TestStartWaitsForNoTimerWritesLittleAndLogsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores, disk := onDisk()
		began := time.Now()
		for start, wantWrites := range []int32{2, 1, 1} {
			n := lead(t, stores)
			must(t, n.Close())
			if waited := time.Since(began); waited != 0 {
				t.Errorf("start %d waited %v", start, waited)
			}
			if writes := disk.writes.Swap(0); writes != wantWrites {
				t.Errorf("start %d made %d writes, want %d", start, writes, wantWrites)
			}
			if n.state != "^" || n.logged.Len() > 0 {
				t.Errorf("start %d has state %q and logged %q", start, n.state, &n.logged)
			}
		}
	})
}

func TestEveryStartHasAHigherTermAndTheWholeLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores, want, term := MemoryStores(), "^", uint64(0)
		for start := range 6 {
			n := lead(t, stores)
			if n.state != want || n.raft.CurrentTerm() <= term {
				t.Fatalf("state %q in term %d, want %q in a term above %d", n.state, n.raft.CurrentTerm(), want, term)
			}
			term = n.raft.CurrentTerm()
			if start%3 != 2 {
				must(t, n.Propose([]byte("x")))
				want += "x"
			}
			if start == 3 {
				must(t, n.Close())
			} else {
				n.crash(t)
			}
		}
	})
}

func TestSnapshotsSpareTheReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const entries = snapshotEntries + trailingEntries
		stores := MemoryStores()
		n := lead(t, stores)
		for range entries {
			must(t, n.Propose([]byte("x")))
		}
		time.Sleep(2 * snapshotCheckInterval)
		must(t, n.Propose([]byte("y")))
		n.crash(t)
		if first, _ := stores.Log.FirstIndex(); first < snapshotEntries {
			t.Errorf("the log still starts at %d", first)
		}

		for _, wantReplayed := range []int{1, 0} { // after the crash, then after a Close
			n = lead(t, stores)
			must(t, n.Close())
			if n.state != "^"+strings.Repeat("x", entries)+"y" || n.replayed != wantReplayed {
				t.Errorf("replayed %d entries, want %d; the state has %d", n.replayed, wantReplayed, len(n.state))
			}
		}

		stores.Snapshots = raft.NewInmemSnapshotStore()
		_, err := open(t, 1, stores)
		wantError(t, err, "missing or damaged")
	})
}

func TestFullDiskFailsWritesUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores, disk := onDisk()
		n := lead(t, stores)
		disk.full.Store(true)
		for _, err := range []error{n.Propose([]byte("lost")), n.Lead(t.Context()), n.Lead(t.Context())} {
			if _, ok := errors.AsType[*WriteError](err); !ok || !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("got %v", err)
			}
		}
		disk.full.Store(false)
		must(t, n.Lead(t.Context()))
		must(t, n.Propose([]byte("kept")))
		n.crash(t)

		disk.full.Store(true)
		n, err := open(t, 1, stores)
		must(t, err)
		wantError(t, n.Lead(t.Context()), syscall.ENOSPC.Error())
		disk.full.Store(false)
		must(t, n.Lead(t.Context()))
		must(t, n.Close())
		if n.state != "^kept" {
			t.Errorf("the state is %q", n.state)
		}
	})
}

func TestAVerdictPassesButAnErrorHaltsForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores := MemoryStores()
		n := lead(t, stores)
		if err := n.Propose([]byte("?")); !errors.Is(err, errDeclined) {
			t.Errorf("got %v", err)
		}
		must(t, n.Propose([]byte("x")))
		wantError(t, n.Propose([]byte("!")), "gibberish")
		wantError(t, n.Propose([]byte("y")), "gibberish")
		wantError(t, n.raft.Snapshot().Error(), "gibberish")
		must(t, n.Close())

		n, err := open(t, 1, stores)
		must(t, err)
		wantError(t, n.Lead(t.Context()), "entry 6 of the metadata log: gibberish")
		must(t, n.Close())
		if n.state != "^x" {
			t.Errorf("the state is %q", n.state)
		}
	})
}

func TestAnotherNodesStoresAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores := MemoryStores()
		must(t, lead(t, stores).Close())
		_, err := open(t, 2, stores)
		wantError(t, err, "set node.id=1")
	})
}

func TestANewerSnapshotIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores := MemoryStores()
		must(t, lead(t, stores).Close())
		kept, err := stores.Snapshots.List()
		must(t, err)
		meta, source, err := stores.Snapshots.Open(kept[0].ID)
		must(t, err)
		data, err := io.ReadAll(source)
		must(t, err)
		data[0]++
		_, transport := raft.NewInmemTransport("1")
		sink, err := stores.Snapshots.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, transport)
		must(t, err)
		_, err = sink.Write(data)
		must(t, errors.Join(err, sink.Close()))

		_, err = open(t, 1, stores)
		wantError(t, err, "newer release")
	})
}
