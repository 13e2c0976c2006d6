package vfs

import (
	"io/fs"
	"syscall"
	_ "unsafe" // for go:linkname
)

// Sync uses fdatasync, which skips the times that a log never reads.
func (f *osFile) Sync() error {
	var errno syscall.Errno
	err := f.raw.Control(func(fd uintptr) {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			errno = fdatasync(fd)
		}
	})
	if errno != 0 {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: errno}
	}
	return err
}

// fdatasync gives up its processor at once. After an ordinary system call, the
// replies that the last sync released would wait until the runtime noticed the block.
//
//go:nosplit
//go:norace
func fdatasync(fd uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(syscall.SYS_FDATASYNC, fd, 0, 0, 0, 0, 0)
	exitsyscall()
	return errno
}

// The runtime keeps these two for outside use: go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
