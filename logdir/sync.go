package logdir

import (
	"fmt"
	"sort"
	"time"

	"github.com/ottla/ottla/logdir/vfs"
)

const (
	// maxConcurrentSyncs bounds the threads that a directory blocks in syncs.
	maxConcurrentSyncs = 64
	// reopenDelay spaces attempts to sync a file that could not even be opened.
	reopenDelay = 100 * time.Millisecond
)

// scheduleSync starts group commit: one goroutine syncs until the durable end
// reaches the written end, and each sync covers all that came before it began.
// It needs mu.
func (l *Log) scheduleSync() {
	if l.dir.options.Fsync && !l.syncScheduled {
		l.syncScheduled = true
		l.dir.workers.Go(l.syncUntilDurable)
	}
}

func (l *Log) syncUntilDurable() {
	for again := true; again; {
		l.dir.syncSlots <- struct{}{}
		err := l.Sync()
		<-l.dir.syncSlots
		if err != nil && l.offline() == nil { // out of descriptors, say: no sync has failed
			l.dir.reportWriteFailure(err)
			time.Sleep(reopenDelay)
		}
		l.mu.Lock()
		again = l.err == nil && l.synced < l.end
		l.syncScheduled = again
		l.mu.Unlock()
		l.changed() // last, since another caller of Sync may have covered later appends, and tells nobody
	}
}

// Sync makes all that has been appended durable, even with syncing off.
func (l *Log) Sync() error {
	l.syncing.lock()
	defer l.syncing.unlock()
	l.mu.Lock()
	err, end := l.err, l.end
	folderVersion, folderSynced := l.folderVersion, l.folderSynced
	dirty := l.segments[sort.Search(len(l.segments), func(i int) bool { return l.segments[i].next > l.synced }):]
	l.mu.Unlock()
	if err != nil || len(dirty) == 0 && folderSynced == folderVersion {
		return err
	}
	if synced := l.dir.options.Synced; synced != nil {
		defer func(began time.Time) { synced(time.Since(began)) }(time.Now())
	}
	for _, s := range dirty {
		if err := l.dir.syncFile(s.file); err != nil {
			return err
		}
	}
	if folderSynced < folderVersion {
		if err := l.syncFolder(folderSynced == 0); err != nil {
			return err
		}
	}
	l.mu.Lock()
	l.synced, l.folderSynced = end, folderVersion
	l.mu.Unlock()
	l.dir.scheduleCheckpoint()
	return nil
}

func (l *Log) syncFolder(isNew bool) error {
	if err := l.dir.syncDir(l.folder); err != nil || !isNew {
		return err
	}
	return l.dir.syncDir(".")
}

// sync never lets a failure be retried: the kernel reports one only once, and
// a second sync would succeed without the lost pages.
func (d *Dir) sync(f vfs.Syncer) error {
	if err := f.Sync(); err != nil {
		err = fmt.Errorf("the data directory %s is offline, since the disk failed a sync: %w", d.fs.Path("."), err)
		d.fail(err)
		return storageError(err)
	}
	return nil
}

func (d *Dir) syncFile(f *file) error {
	return f.with(func(handle vfs.File) error { return d.sync(handle) })
}

func (d *Dir) syncDir(name string) error {
	dir, err := d.fs.OpenDir(name)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return d.sync(dir)
}
