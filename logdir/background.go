package logdir

import (
	"time"
)

// checkpointInterval is the least time between two checkpoints.
const checkpointInterval = time.Second

func signal(due chan struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}

// pause reports false if the directory began to close meanwhile.
func (d *Dir) pause(duration time.Duration) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-d.closing:
		return false
	}
}

func (d *Dir) scheduleCheckpoint() { signal(d.saveDue) }

func (d *Dir) scheduleSnapshot(l *Log) {
	d.mu.Lock()
	d.snapshotsDue[l] = struct{}{}
	d.mu.Unlock()
	signal(d.saveDue)
}

// save writes snapshots and checkpoints while logs change. No append waits for
// either, and a failure only makes the next recovery longer.
func (d *Dir) save() {
	for {
		select {
		case <-d.closing:
			return
		case <-d.saveDue:
		}
		d.mu.Lock()
		due := d.snapshotsDue
		d.snapshotsDue = map[*Log]struct{}{}
		d.mu.Unlock()
		for l := range due {
			if err := l.save(snapshotInterval - 1); err != nil {
				d.reportWriteFailure(err)
			}
		}
		if err := d.writeCheckpoint(); err != nil {
			d.reportWriteFailure(err)
		}
		if !d.pause(checkpointInterval) {
			return
		}
	}
}

// save is snapshot for a log that may have gone offline, which is no failure of its own.
func (l *Log) save(minBytes position) error {
	l.maintaining.lock()
	defer l.maintaining.unlock()
	if err := l.snapshot(minBytes); l.offline() == nil {
		return err
	}
	return nil
}

// reportWriteFailure keeps a full disk from also flooding the broker's own log.
func (d *Dir) reportWriteFailure(err error) {
	d.writeFailures.Do(func() {
		d.options.Logger.Error("cannot write to the data directory", "path", d.fs.Path("."), "cause", err)
	})
}
