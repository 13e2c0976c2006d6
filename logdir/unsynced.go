package logdir

import (
	"github.com/ottla/ottla/protocol"
)

// MayHaveLostWrites reports whether the logs may hold less than this broker last
// told its cluster: it crashed while it was not syncing, or it is repairing.
func (d *Dir) MayHaveLostWrites() bool { return d.unsynced || d.options.Repair }

// BeginWriting says that the cluster knows of any such loss, and that every log
// is open. It must come before the first write to a replicated log.
func (d *Dir) BeginWriting() error {
	d.begun = true
	return d.markUnsynced(!d.options.Fsync)
}

func (d *Dir) markUnsynced(unsynced bool) (err error) {
	if unsynced == d.unsynced {
		return nil
	} else if unsynced {
		err = d.touch(unsyncedName)
	} else {
		err = d.fs.Remove(unsyncedName)
	}
	if err != nil {
		return err
	}
	d.unsynced = unsynced
	return d.syncDir(".")
}

// A Tail is the last epoch and the end of a log.
type Tail struct {
	Epoch protocol.LeaderEpoch
	End   protocol.Offset
}

// Tails recovers each stored log to see where it ends, and leaves out those that
// are damaged. It must come before any is opened.
func (d *Dir) Tails() map[protocol.PartitionID]Tail {
	tails := map[protocol.PartitionID]Tail{}
	for id, folder := range d.folders {
		if found, err := (&Log{dir: d, folder: folder}).recover(d.unopened[id].durable, d.options.Repair); err == nil {
			tails[id] = Tail{found.lastEpoch(), found.end}
			found.retire()
		}
	}
	return tails
}

func (d *Dir) touch(name string) error {
	f, err := d.fs.Create(name)
	if err != nil {
		return err
	}
	return f.Close()
}
