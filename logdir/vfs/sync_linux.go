package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync uses fdatasync, which skips the times that a log never reads.
func (f *osFile) Sync() error {
	var syncErr error
	err := f.raw.Control(func(fd uintptr) {
		for syncErr = syscall.EINTR; errors.Is(syncErr, syscall.EINTR); {
			syncErr = syscall.Fdatasync(int(fd))
		}
	})
	if syncErr != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: syncErr}
	}
	return err
}
