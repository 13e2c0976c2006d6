package logdir

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/ottla/ottla/logdir/vfs"
)

// keptSuffix is given to a log's folder that stays for the sake of someone else's files.
const keptSuffix = ".kept"

// Lock takes the lock that an open directory holds.
func Lock(disk vfs.FS) (io.Closer, error) { return disk.Lock(lockName) }

// An Erasure is what makes a directory new again. It spares the lock, and every
// name that this package does not give.
type Erasure struct {
	// Remove lists files and whole folders.
	Remove []string
	// setAside lists logs' folders that hold other files too.
	setAside []string
}

// PlanErasure changes nothing. The directory must be locked, and not open.
func PlanErasure(disk vfs.FS) (e Erasure, err error) {
	names, err := disk.List(".")
	for _, name := range names {
		_, isLog := parseFolderName(strings.TrimSuffix(name, removedSuffix))
		_, suffix, isNumbered := parseFileName(name)
		switch {
		case isLog:
			err = errors.Join(err, e.addLog(disk, name))
		case isNumbered && suffix == epochSuffix, name == unsyncedName,
			slices.Contains([]string{identityName, checkpointName}, strings.TrimSuffix(name, tempSuffix)):
			e.Remove = append(e.Remove, name)
		}
	}
	return e, err
}

func (e *Erasure) addLog(disk vfs.FS, folder string) error {
	names, err := disk.List(folder)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	var own []string
	for _, name := range names {
		if isLogFile(name) {
			own = append(own, folder+"/"+name)
		}
	}
	if len(own) == len(names) {
		e.Remove = append(e.Remove, folder)
	} else {
		e.Remove, e.setAside = append(e.Remove, own...), append(e.setAside, folder)
	}
	return err
}

func isLogFile(name string) bool {
	_, suffix, ok := parseFileName(strings.TrimSuffix(name, tempSuffix))
	if next, isRange := strings.CutPrefix(suffix, "-"); isRange {
		_, suffix, _ = parseFileName(next)
		return ok && suffix == swapSuffix
	}
	return ok && slices.Contains([]string{
		segmentSuffix, indexSuffix, snapshotSuffix, startSuffix, gapsSuffix, deletionsSuffix, cleanedSuffix, keysSuffix, offsetsSuffix,
	}, suffix)
}

// Apply syncs nothing, and a crash may leave any part of it undone.
func (e Erasure) Apply(disk vfs.FS) error {
	for _, name := range e.Remove {
		if err := disk.Remove(name); err != nil {
			return err
		}
	}
	for _, folder := range e.setAside {
		if err := disk.Rename(folder, folder+keptSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
