//go:build !unix

package vfs

import "math"

// MaxOpenFiles is how many descriptors the process may have, sockets included.
func MaxOpenFiles() int { return math.MaxInt32 }
