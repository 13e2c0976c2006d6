//go:build !linux

package broker

import "syscall"

func unpaced(string, string, syscall.RawConn) error { return nil }
