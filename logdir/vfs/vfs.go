// Package vfs is the narrow file system that a log directory needs, so that
// tests can swap in one that loses unsynced writes. Names are relative to the
// directory, with forward slashes. Everything is safe for concurrent use.
package vfs

import (
	"errors"
	"io"
)

// ErrLocked means that another broker uses the directory.
var ErrLocked = errors.New("locked by another process")

// An FS is one directory tree. Creating, renaming or removing an entry may be
// undone by a power cut, each on its own, until its directory is synced.
type FS interface {
	// Path returns the name as a person would find it, for messages.
	Path(name string) string
	// Open opens an existing file to read and write.
	Open(name string) (File, error)
	// Create opens a file to read and write, and makes it if it is missing.
	Create(name string) (File, error)
	// OpenDir opens a directory so that its entries can be synced.
	OpenDir(name string) (Syncer, error)
	// List returns the names in a directory, sorted.
	List(name string) ([]string, error)
	// Mkdir makes a directory unless it exists.
	Mkdir(name string) error
	// Rename replaces a file at the new name in one step.
	Rename(from, to string) error
	// Remove removes a file or a tree, if it exists. Open files stay readable.
	Remove(name string) error
	// Lock takes the named lock, or fails at once with ErrLocked.
	Lock(name string) (io.Closer, error)
}

// A Syncer is an open file or directory.
type Syncer interface {
	io.Closer
	// Sync makes earlier changes survive a power cut: a file's bytes and size,
	// but not its name. After a failure, nothing is known about them.
	Sync() error
}

// A File has no position of its own, so that readers can share it.
type File interface {
	Syncer
	io.ReaderAt
	io.WriterAt
	Size() (int64, error)
	Truncate(size int64) error
}
