package logdir

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// A Log is one partition's records.
type Log struct {
	dir    *Dir
	id     protocol.PartitionID
	folder string
	// changed is called, with no lock held, after a background sync and when the
	// log goes offline by itself.
	changed func()

	// Take these in order. Readers need none of them, only mu.
	maintaining token // snapshots, retention, truncation, removal
	writing     token // whatever changes the end of the log
	syncing     token

	mu sync.Mutex // never held across I/O
	contents
	err error // why the log is offline
	// generation counts truncations, and cutting is set during one, so that a
	// reader that raced with it does not report damage.
	generation    int
	cutting       bool
	syncScheduled bool

	// highWatermark is only kept here for the checkpoint, and to forget decided transactions.
	highWatermark protocol.Offset

	// The writing token guards the rest.
	deferred map[int64]deferredBatch // by producer id
	// fence is the newest leader epoch that the log has been told of. It refuses
	// any change made on behalf of an older one.
	fence protocol.LeaderEpoch
}

// contents is all that recovery rebuilds. Changing it needs both the writing
// token and mu, apart from what syncs and snapshots note about themselves.
type contents struct {
	segments []*segment // by base offset; the last is the active one
	start    protocol.Offset
	end      protocol.Offset
	// synced is the durable end, in truth, whether or not appends wait for it.
	synced protocol.Offset
	// The folder's entries are durable if it is synced at its current version.
	folderVersion, folderSynced int

	producers producers
	epochs    epochs
	undecided undecided
	// verifications, by producer id, need only the writing token. None is stored.
	verifications map[int64]*verification
	marks         marks // changing them needs the maintaining token too
}

// Offsets are a log's bounds at one moment: Start <= Durable <= End.
type Offsets struct {
	Start protocol.Offset
	// Durable is what a power cut cannot take back. With syncing off it is End.
	Durable protocol.Offset
	End     protocol.Offset
}

var errClosed = protocol.Errorf(kerr.NotLeaderForPartition, "the partition's log is closed")

func storageError(err error) error {
	if err == nil || errors.Is(err, kerr.KafkaStorageError) || errors.Is(err, errClosed) {
		return err
	}
	return protocol.Errorf(kerr.KafkaStorageError, "%w", err)
}

// Offsets returns the log's bounds, and why it is offline if it is.
func (l *Log) Offsets() (Offsets, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	offsets := Offsets{l.start, l.synced, l.end}
	if !l.dir.options.Fsync {
		offsets.Durable = l.end
	}
	return offsets, l.err
}

// Size returns the bytes of the log's segments.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size()
}

func (c *contents) size() (size int64) {
	for _, s := range c.segments {
		size += int64(s.size)
	}
	return size
}

// checkFence needs the writing token.
func (l *Log) checkFence(epoch protocol.LeaderEpoch) error {
	if err := l.offline(); err != nil || epoch >= l.fence {
		return err
	}
	return protocol.Errorf(kerr.NotLeaderForPartition, "leader epoch %d has ended", epoch)
}

func (l *Log) offline() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// fail takes the log offline, and reports whether it was online.
func (l *Log) fail(err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return false
	}
	l.err = storageError(err)
	return true
}

// failLoudly takes the log offline for a fault of its own files.
func (l *Log) failLoudly(err error) error {
	if l.fail(err) {
		remedy := "mend the cause and restart the broker"
		if _, damaged := errors.AsType[*DamageError](err); damaged {
			remedy = "restore the file, delete the topic, or start once with --override ottla.log.repair=true " +
				"to give up the partition's records from there on"
		}
		l.dir.options.Logger.Error("a partition is offline", "cause", err, "remedy", remedy)
		l.dir.workers.Go(l.changed) // the caller may hold locks
	}
	return l.offline()
}

func (c *contents) active() *segment {
	if len(c.segments) == 0 {
		return nil
	}
	return c.segments[len(c.segments)-1]
}

func (c *contents) retire() {
	for _, s := range c.segments {
		s.retire()
	}
}

// exclusively runs do while nothing else writes, syncs or maintains the log.
func (l *Log) exclusively(do func() error) error {
	for _, t := range []*token{&l.maintaining, &l.writing, &l.syncing} {
		t.lock()
		defer t.unlock()
	}
	return do()
}

// close takes the log offline for good, once work in progress has ended.
func (l *Log) close() {
	_ = l.exclusively(func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.err = errClosed
		l.retire()
		return nil
	})
}
