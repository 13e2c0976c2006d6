package logdir

import (
	"crypto/rand"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/ottla/ottla/logdir/vfs"
)

// An erased log's folder gets a unique name with one of these, and is a log no more.
const (
	// erasedSuffix leaves the removal, which is slow, to Sweep.
	erasedSuffix = ".erased"
	// keptSuffix is for a folder that stays for the sake of someone else's files.
	keptSuffix = ".kept"
)

// Lock takes the lock that an open directory holds.
func Lock(disk vfs.FS) (io.Closer, error) { return disk.Lock(lockName) }

// An Erasure is what makes a directory new again. It spares the lock, and every
// name that this package does not give.
type Erasure struct {
	// Remove lists files and whole folders.
	Remove []string
	// setAside gives the suffix for each log's folder.
	setAside map[string]string
}

// PlanErasure changes nothing. The directory must be locked, and not open.
func PlanErasure(disk vfs.FS) (e Erasure, err error) {
	e.setAside = map[string]string{}
	names, err := disk.List(".")
	for _, name := range names {
		_, suffix, isNumbered := parseFileName(name)
		switch {
		case isLogFolder(name):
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
		e.setAside[folder] = erasedSuffix
	} else {
		e.Remove, e.setAside[folder] = append(e.Remove, own...), keptSuffix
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
	unique := "." + rand.Text()
	for folder, suffix := range e.setAside {
		if err := disk.Rename(folder, folder+unique+suffix); err != nil {
			return err
		}
	}
	return nil
}

// Sweep removes the logs that erasures have set aside. The directory may be open.
func Sweep(disk vfs.FS) error {
	names, err := disk.List(".")
	for _, name := range names {
		if rest, ok := strings.CutSuffix(name, erasedSuffix); ok && isLogFolder(strings.TrimSuffix(rest, path.Ext(rest))) {
			err = errors.Join(err, disk.Remove(name))
		}
	}
	return err
}

func isLogFolder(name string) bool {
	_, ok := parseFolderName(strings.TrimSuffix(name, removedSuffix))
	return ok
}
