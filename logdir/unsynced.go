package logdir

import (
	"errors"
	"io/fs"

	"github.com/ottla/ottla/protocol"
)

// MayHaveLostWrites reports whether the logs may hold less than this broker last
// told its cluster: it crashed while it was not syncing, or it is repairing.
func (d *Dir) MayHaveLostWrites() bool { return d.unsynced || d.options.Repair }

// BrokerEpoch is that of the last life that wrote here. A copy of the directory
// from an earlier one is known by it.
func (d *Dir) BrokerEpoch() int64 { return d.brokerEpoch }

// BeginWriting says that the cluster knows of any such loss, and that every log
// is open. It must come before the first write to a replicated log.
func (d *Dir) BeginWriting(brokerEpoch int64) error {
	if err := d.moveMarker(".", epochSuffix, protocol.Offset(d.brokerEpoch), protocol.Offset(brokerEpoch)); err != nil {
		return err
	}
	d.brokerEpoch, d.begun = brokerEpoch, true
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
	// Torn means that bytes follow which opening the log will cut. They may be an
	// unfinished write, or damage to records that were acknowledged just before a crash.
	Torn bool
}

// Tails reads each stored log to see where it ends, and cuts nothing. It leaves out
// those that are known to be damaged, and must come before any is opened.
func (d *Dir) Tails() map[protocol.PartitionID]Tail {
	tails := map[protocol.PartitionID]Tail{}
	for id, folder := range d.folders {
		r := recovery{Log: &Log{dir: d, folder: folder}, known: d.unopened[id].durable, repair: d.options.Repair}
		if _, torn, err := r.read(); err == nil && (r.found.end >= r.known || r.repair) {
			tails[id] = Tail{r.found.lastEpoch(), r.found.end, torn != nil}
		}
		r.found.retire()
	}
	return tails
}

// moveMarker durably renames an empty file that is named by a number, or creates it.
func (d *Dir) moveMarker(folder, suffix string, from, to protocol.Offset) error {
	err := d.fs.Rename(fileName(folder, from, suffix), fileName(folder, to, suffix))
	if errors.Is(err, fs.ErrNotExist) {
		err = d.touch(fileName(folder, to, suffix))
	}
	if err != nil {
		return err
	}
	return d.syncDir(folder)
}

func (d *Dir) touch(name string) error {
	f, err := d.fs.Create(name)
	if err != nil {
		return err
	}
	return f.Close()
}
