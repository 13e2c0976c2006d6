//go:build unix

package migrate

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner keeps a file its owner's when root migrates it, as in a container.
func copyOwner(file *os.File, like fs.FileInfo) {
	if stat, ok := like.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // others may not give files away
	}
}
