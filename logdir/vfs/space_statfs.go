//go:build linux || darwin

package vfs

import "syscall"

// Space returns the bytes of the directory's disk, and those that this process may still fill.
func (o *OS) Space() (total, usable int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(o.root.Name(), &stat)
	return int64(stat.Blocks * uint64(stat.Bsize)), int64(stat.Bavail * uint64(stat.Bsize)), err
}
