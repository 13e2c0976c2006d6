//go:build unix

package vfs

import (
	"math"
	"syscall"
)

// MaxOpenFiles is how many descriptors the process may have, sockets included.
func MaxOpenFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur > math.MaxInt32 {
		return math.MaxInt32
	}
	return int(limit.Cur)
}
