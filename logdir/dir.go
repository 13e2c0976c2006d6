package logdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

// Options configure a directory.
type Options struct {
	// Fsync makes every append start a sync, and a log's durable end follow those.
	Fsync bool
	// Repair reads every log in full as it opens, and cuts it at any damage.
	Repair bool
	// MaxProducers, if set, bounds those that a log takes as a leader.
	MaxProducers int
	Logger       *slog.Logger
	// Failed is told, once, of the failed sync that took the directory offline. It must not block.
	Failed func(error)
	// Synced, if set, is told how long each sync of a log took.
	Synced func(time.Duration)
}

// A Dir is an open, locked data directory.
type Dir struct {
	fs       vfs.FS
	options  Options
	lock     io.Closer
	identity *Identity
	// unsynced is whether the file of that name exists, and begun whether
	// BeginWriting has vouched for it.
	unsynced, begun bool
	brokerEpoch     int64

	files         fileCache
	windows       sync.Pool
	syncSlots     chan struct{}
	writeFailures rate.Sometimes

	workers           sync.WaitGroup
	closing           chan struct{}
	saveDue, scrubDue chan struct{}

	checkpointing token
	checkpointed  checkpoint // as on the disk; the token guards it

	mu   sync.Mutex // taken before a log's
	err  error
	logs map[protocol.PartitionID]*Log
	// What the disk held at the start for partitions that have no working log.
	folders  map[protocol.PartitionID]string
	unopened checkpoint

	snapshotsDue map[*Log]struct{}
	unscrubbed   []*Log
}

// Open locks a directory. One that it refuses is left as it was.
func Open(fs vfs.FS, options Options) (*Dir, error) {
	d := &Dir{
		fs:            fs,
		options:       options,
		files:         fileCache{fs: fs, limit: min(maxIdleFiles, vfs.MaxOpenFiles()/4)}, // the rest are for clients
		windows:       sync.Pool{New: func() any { return new(window) }},
		syncSlots:     make(chan struct{}, maxConcurrentSyncs),
		writeFailures: rate.Sometimes{Interval: 10 * time.Second},
		closing:       make(chan struct{}),
		saveDue:       make(chan struct{}, 1),
		scrubDue:      make(chan struct{}, 1),
		logs:          map[protocol.PartitionID]*Log{},
		folders:       map[protocol.PartitionID]string{},
		snapshotsDue:  map[*Log]struct{}{},
	}
	err := d.refuseKafkaDirectory()
	if err != nil {
		return nil, err
	}
	if d.lock, err = fs.Lock(lockName); errors.Is(err, vfs.ErrLocked) {
		return nil, fmt.Errorf("the data directory %s is %w: stop that broker, or choose another with --data-dir", fs.Path("."), err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock the data directory %s: %w: make it writable, or choose another with --data-dir", fs.Path("."), err)
	}
	if err := d.load(); err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	d.workers.Go(d.save)
	d.workers.Go(d.scrub)
	return d, nil
}

func (d *Dir) load() error {
	if err := d.readIdentity(); err != nil {
		return err
	}
	names, err := d.fs.List(".")
	if err != nil {
		return err
	}
	d.unsynced = slices.Contains(names, unsyncedName)
	if d.checkpointed, err = d.readCheckpoint(); err != nil {
		return err
	}
	d.unopened = maps.Clone(d.checkpointed)
	var removed []string
	for _, name := range names {
		if epoch, suffix, ok := parseFileName(name); ok && suffix == epochSuffix {
			d.brokerEpoch = int64(epoch)
		}
		folder, isRemoved := strings.CutSuffix(name, removedSuffix)
		switch id, ok := parseFolderName(folder); {
		case ok && isRemoved:
			removed = append(removed, name)
		case ok:
			d.folders[id] = name
		}
	}
	if d.identity == nil && len(d.folders) > 0 {
		return fmt.Errorf("%s is missing, though the directory holds partitions: restore it, or choose another data directory",
			d.fs.Path(identityName))
	}
	for _, name := range removed {
		if err := d.fs.Remove(name); err != nil {
			return err
		}
	}
	return nil
}

// Log opens a partition's log, recovering it if it has been written. A log that
// cannot be recovered is reported and returned offline. changed is called when
// the durable end moves by itself or the log goes offline.
func (d *Dir) Log(id protocol.PartitionID, topic string, changed func()) *Log {
	l := &Log{dir: d, id: id, changed: changed}
	d.mu.Lock()
	folder, exists := d.folders[id]
	entry := d.unopened[id]
	known := entry.durable
	d.mu.Unlock()
	if l.folder = folder; !exists {
		l.folder = folderName(id, topic)
	}
	var err error
	if exists || known > 0 {
		l.highWatermark = entry.highWatermark
		l.contents, err = l.recover(known, d.options.Repair)
		l.highWatermark = min(entry.highWatermark, l.end)
	}
	d.mu.Lock()
	d.logs[id] = l
	if err == nil {
		delete(d.folders, id)
		delete(d.unopened, id)
		l.err = storageError(d.err)
	}
	if exists {
		d.unscrubbed = append(d.unscrubbed, l)
	}
	d.mu.Unlock()
	if err == nil && l.end < known { // repaired: appends must not land below the old checkpoint
		err = d.writeCheckpoint()
	}
	if err != nil {
		_ = l.failLoudly(err)
	} else if exists {
		d.scheduleSnapshot(l)
		signal(d.scrubDue)
	}
	return l
}

// Unopened returns the stored partitions that nobody has asked for, each with
// its folder's path, which is empty if only the checkpoint remembers it.
func (d *Dir) Unopened() map[protocol.PartitionID]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	paths := map[protocol.PartitionID]string{}
	for id := range d.unopened {
		paths[id] = ""
	}
	for id, folder := range d.folders {
		paths[id] = d.fs.Path(folder)
	}
	maps.DeleteFunc(paths, func(id protocol.PartitionID, _ string) bool { return d.logs[id] != nil })
	return paths
}

// Remove closes and deletes partitions' logs. A crash leaves each whole or gone.
func (d *Dir) Remove(ids []protocol.PartitionID) error {
	folders := map[protocol.PartitionID]string{}
	for _, id := range ids {
		d.mu.Lock()
		l := d.logs[id]
		folder, exists := d.folders[id]
		delete(d.logs, id)
		delete(d.folders, id)
		delete(d.unopened, id)
		d.mu.Unlock()
		if l != nil {
			l.close()
			folder, exists = l.folder, true
		}
		if exists {
			folders[id] = folder
		}
	}
	// On a full disk, the checkpoint can be written only after the folders are gone.
	checkpointErr := d.writeCheckpoint()
	if err := d.removeFolders(slices.Collect(maps.Values(folders))); err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		maps.Copy(d.folders, folders) // a log that is opened again must find what is left
		return err
	} else if checkpointErr == nil {
		return nil
	}
	return d.writeCheckpoint()
}

func (d *Dir) removeFolders(folders []string) error {
	var renamed []string
	for _, folder := range folders {
		if err := d.fs.Rename(folder, folder+removedSuffix); err == nil {
			renamed = append(renamed, folder+removedSuffix)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(renamed) == 0 {
		return nil
	}
	err := d.syncDir(".")
	for _, name := range renamed {
		if err == nil {
			err = d.fs.Remove(name)
		}
	}
	return err
}

func (d *Dir) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err != nil {
		return
	}
	d.err = err
	d.options.Logger.Error("the data directory is offline", "cause", err)
	for _, l := range d.logs {
		l.fail(err)
		d.workers.Go(l.changed) // the caller may hold locks
	}
	d.options.Failed(err)
}

// Close syncs every log, even with syncing off, and unlocks the directory.
// Nothing may use it or its logs meanwhile.
func (d *Dir) Close() error {
	close(d.closing)
	d.mu.Lock()
	logs := slices.Collect(maps.Values(d.logs))
	d.mu.Unlock()
	var syncs errgroup.Group
	syncs.SetLimit(maxConcurrentSyncs)
	for _, l := range logs {
		syncs.Go(func() error {
			defer l.close()
			if offsets, err := l.Offsets(); err != nil || offsets.End == 0 {
				return nil // nothing to sync, or reported when it went offline
			}
			if err := l.save(minSnapshotBytes); err != nil {
				d.reportWriteFailure(err)
			}
			return l.Sync()
		})
	}
	err := syncs.Wait()
	d.workers.Wait()
	if err := d.writeCheckpoint(); err != nil { // an older one loses no record
		d.reportWriteFailure(err)
	}
	if err == nil && d.err == nil && d.begun {
		err = d.markUnsynced(false)
	}
	return errors.Join(err, d.lock.Close())
}
