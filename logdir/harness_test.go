package logdir

import (
	"bytes"
	"flag"
	"log/slog"
	"math"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/faultfs"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed=0 on the command line draws a new one
	goleak.VerifyTestMain(m)
}

var (
	testID     = protocol.PartitionID{Topic: protocol.UUID{1, 2, 3}, Index: 7}
	testFolder = folderName(testID, "orders")
	smallRolls = Rolling{SegmentBytes: 20_000, SegmentMs: math.MaxInt64}
	noRolls    = Rolling{SegmentBytes: math.MaxInt32, SegmentMs: math.MaxInt64}
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is one log on a simulated disk.
type rig struct {
	t       failer
	disk    *faultfs.Disk
	options Options
	dir     *Dir
	log     *Log
	changed chan struct{}
	failed  chan error

	mu     sync.Mutex
	logged strings.Builder
}

func newRig(t failer, fsync bool) *rig {
	r := &rig{t: t, disk: faultfs.New(), changed: make(chan struct{}, 1), failed: make(chan error, 1000)}
	r.options = Options{Fsync: fsync, Logger: slog.New(slog.NewTextHandler(r, nil)), Failed: func(err error) { r.failed <- err }}
	r.open()
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) wantLogged(parts ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range parts {
		if !strings.Contains(r.logged.String(), part) {
			r.t.Fatalf("the broker's log lacks %q:\n%s", part, r.logged.String())
		}
	}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) open() {
	r.t.Helper()
	r.openOn(r.disk.Mount())
}

func (r *rig) openOn(fs vfs.FS) {
	r.t.Helper()
	var err error
	r.dir, err = Open(fs, r.options)
	r.check(err)
	if _, ok := r.dir.Identity(); !ok {
		r.check(r.dir.SetIdentity(Identity{ClusterID: "c", NodeID: 1}))
	}
	r.log = r.dir.Log(testID, "orders", func() { signal(r.changed) })
}

// close ignores the errors of a crashed mount.
func (r *rig) close() {
	if r.dir != nil {
		_ = r.dir.Close()
		r.dir = nil
	}
}

func (r *rig) reopen() {
	r.close()
	r.open()
}

func (r *rig) offsets() Offsets {
	r.t.Helper()
	offsets, err := r.log.Offsets()
	r.check(err)
	return offsets
}

func (r *rig) awaitDurable(offset protocol.Offset) error {
	for {
		if offsets, err := r.log.Offsets(); err != nil || offsets.Durable >= offset {
			return err
		}
		<-r.changed
	}
}

// makeBatch has one record for each timestamp, with values of size bytes.
func makeBatch(fill byte, size int, timestamps ...int64) batch.Batch {
	records := make([]batch.Record, len(timestamps))
	for i, timestamp := range timestamps {
		records[i] = batch.Record{Timestamp: timestamp, Value: bytes.Repeat([]byte{fill}, size)}
	}
	return batch.Build(records...)
}

// fill appends n durable batches of one 1,000-byte record, each timed by its offset.
func (r *rig) fill(n int, rolling Rolling) {
	r.t.Helper()
	for range n {
		end := r.offsets().End
		_, err := r.log.Append(makeBatch(byte(end), 1000, int64(end)), 0, rolling, 0)
		r.check(err)
	}
	r.check(r.awaitDurable(r.offsets().End))
}

func (r *rig) read(span Span) ([]byte, error) {
	found, err := r.log.Read(span)
	if err != nil || found.Size == 0 {
		return nil, err
	}
	defer found.Release()
	data := make([]byte, found.Size)
	_, err = found.File.ReadAt(data, found.Position)
	return data, err
}

func (r *rig) scanned() (all []batch.Batch) {
	r.t.Helper()
	r.check(r.log.Scan(r.offsets().Start, func(b batch.Batch) error {
		all = append(all, bytes.Clone(b))
		return nil
	}))
	return all
}

func (r *rig) flip(name string, at int64) {
	r.t.Helper()
	f, err := r.disk.Mount().Open(name)
	r.check(err)
	b := make([]byte, 1)
	_, err = f.ReadAt(b, at)
	r.check(err)
	_, err = f.WriteAt([]byte{^b[0]}, at)
	r.check(err)
}

func (r *rig) files(suffix string) (names []string) {
	all, _ := r.disk.Mount().List(testFolder)
	for _, name := range all {
		if strings.HasSuffix(name, suffix) {
			names = append(names, testFolder+"/"+name)
		}
	}
	return names
}
