package boltstore

import (
	"errors"
	"os"
	"syscall"
)

const (
	reserveName  = "reserve"
	reserveBytes = 512 << 10
)

// A reserve is a file that holds disk space for the log. Records can fill the
// disk, and starting the broker or deleting a topic to free it takes a write.
type reserve string

// fill takes as much of the reserve's size as the disk has.
func (r reserve) fill() {
	if info, err := os.Stat(string(r)); err != nil || info.Size() < reserveBytes {
		_ = os.WriteFile(string(r), make([]byte, reserveBytes), 0o600)
	}
}

// spend runs write, and again in the reserve's space if the disk is full.
func (r reserve) spend(write func() error) error {
	err := write()
	if !errors.Is(err, syscall.ENOSPC) || os.Truncate(string(r), 0) != nil {
		return err
	}
	defer r.fill()
	return write()
}
