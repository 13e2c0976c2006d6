//go:build !unix

package migrate

import (
	"io/fs"
	"os"
)

func copyOwner(*os.File, fs.FileInfo) {}
