package conn

import "syscall"

// cork holds back partial packets, so that the few bytes between two ranges do
// not each travel, and wake the client, on their own.
func cork(socket syscall.RawConn, on bool) {
	value := 0
	if on {
		value = 1
	}
	_ = socket.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CORK, value)
	})
}
