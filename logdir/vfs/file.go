package vfs

import (
	"os"
	"syscall"
)

type osFile struct {
	*os.File
	raw syscall.RawConn
}

func (f *osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// A Sender is a File that can go to a socket without passing through the
// process. Files of the operating system are Senders on Linux and macOS.
type Sender interface {
	// Send writes size bytes from offset, and honours the socket's deadline.
	Send(socket syscall.RawConn, offset, size int64) error
}
