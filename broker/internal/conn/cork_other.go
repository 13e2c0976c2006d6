//go:build !linux

package conn

import "syscall"

func cork(syscall.RawConn, bool) {}
