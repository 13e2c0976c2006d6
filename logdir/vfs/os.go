package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gofrs/flock"
)

const (
	fileMode = 0o640
	dirMode  = 0o750
)

// OS is a directory of the operating system. It goes through os.Root, whose
// files Windows lets one rename and remove while they are open.
type OS struct {
	root *os.Root
}

// OpenOS opens the directory, and makes it durably if it is missing.
func OpenOS(dir string) (*OS, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := mkdirDurably(dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &OS{root}, nil
}

func mkdirDurably(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := mkdirDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	f, err := os.Open(parent)
	if err != nil {
		return err
	}
	return errors.Join(osDir{f}.Sync(), f.Close())
}

// Close releases the directory. Open files stay usable.
func (o *OS) Close() error { return o.root.Close() }

// Path implements FS.
func (o *OS) Path(name string) string { return filepath.Join(o.root.Name(), name) }

// Open implements FS.
func (o *OS) Open(name string) (File, error) { return o.open(name, os.O_RDWR) }

// Create implements FS.
func (o *OS) Create(name string) (File, error) { return o.open(name, os.O_RDWR|os.O_CREATE) }

func (o *OS) open(name string, flag int) (File, error) {
	f, err := o.root.OpenFile(name, flag, fileMode)
	if err != nil {
		return nil, err
	}
	raw, err := f.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &osFile{f, raw}, nil
}

// OpenDir implements FS.
func (o *OS) OpenDir(name string) (Syncer, error) {
	f, err := o.root.Open(name)
	if err != nil {
		return nil, err
	}
	return osDir{f}, nil
}

// List implements FS.
func (o *OS) List(name string) ([]string, error) {
	f, err := o.root.Open(name)
	if err != nil {
		return nil, err
	}
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	return names, errors.Join(err, f.Close())
}

// Mkdir implements FS.
func (o *OS) Mkdir(name string) error { return o.root.MkdirAll(name, dirMode) }

// Rename implements FS.
func (o *OS) Rename(from, to string) error { return o.root.Rename(from, to) }

// Remove implements FS.
func (o *OS) Remove(name string) error { return o.root.RemoveAll(name) }

// Lock implements FS. The system drops the lock when its process dies.
func (o *OS) Lock(name string) (io.Closer, error) {
	lock := flock.New(o.Path(name))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrLocked
	}
	return lock, nil
}

type osDir struct{ *os.File }

func (d osDir) Sync() error {
	if runtime.GOOS == "windows" { // cannot flush a directory; NTFS journals its entries
		return nil
	}
	return d.File.Sync()
}
