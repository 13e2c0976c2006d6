//go:build linux || darwin

package vfs

import (
	"errors"
	"io"
	"syscall"
)

// Send calls sendfile with an explicit offset. The standard library's own use
// of it moves the file's shared position, which mixes up concurrent readers.
func (f *osFile) Send(socket syscall.RawConn, offset, size int64) error {
	var sendErr, waitErr error
	err := f.raw.Control(func(file uintptr) {
		waitErr = socket.Write(func(conn uintptr) (done bool) {
			for size > 0 {
				at := offset // only Linux advances it
				n, err := syscall.Sendfile(int(conn), int(file), &at, int(size))
				if n > 0 { // macOS reports progress together with EAGAIN
					offset, size = offset+int64(n), size-int64(n)
				}
				switch {
				case errors.Is(err, syscall.EAGAIN):
					return size == 0
				case errors.Is(err, syscall.EINTR):
				case err != nil:
					sendErr = err
					return true
				case n == 0:
					sendErr = io.ErrUnexpectedEOF
					return true
				}
			}
			return true
		})
	})
	return errors.Join(err, waitErr, sendErr)
}
