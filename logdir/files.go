package logdir

import (
	"container/list"
	"io/fs"
	"sync"

	"github.com/ottla/ottla/logdir/vfs"
)

// maxIdleFiles bounds the descriptors kept open for files that nobody is using.
const maxIdleFiles = 2048

// A fileCache opens files on demand and closes those least recently used.
type fileCache struct {
	fs    vfs.FS
	limit int

	mu   sync.Mutex
	open list.List // of *file, most recently acquired first
}

// A file is a name in the cache. It stays open while anyone has acquired it,
// so a segment can be removed while it is being sent.
type file struct {
	cache *fileCache
	name  string

	// The cache's lock guards the rest.
	handle  vfs.File
	element *list.Element
	users   int
	retired bool // never opened again: the name may come to mean another file
}

func (c *fileCache) file(name string) *file { return &file{cache: c, name: name} }

// acquire opens the file, which must exist. Pair it with release.
func (f *file) acquire() (vfs.File, error) { return f.acquireBy(vfs.FS.Open) }

// create is acquire for a file that may be missing.
func (f *file) create() (vfs.File, error) { return f.acquireBy(vfs.FS.Create) }

func (f *file) acquireBy(open func(vfs.FS, string) (vfs.File, error)) (vfs.File, error) {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.retired {
		return nil, &fs.PathError{Op: "open", Path: f.name, Err: fs.ErrNotExist}
	}
	if f.handle == nil {
		c.evict()
		handle, err := open(c.fs, f.name)
		if err != nil {
			return nil, err
		}
		f.handle, f.element = handle, c.open.PushFront(f)
	}
	c.open.MoveToFront(f.element)
	f.users++
	return f.handle, nil
}

func (f *file) release() {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if f.users--; f.users == 0 && f.retired {
		f.close()
	}
}

// retire closes the file once its last user has released it.
func (f *file) retire() {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if f.retired = true; f.users == 0 && f.handle != nil {
		f.close()
	}
}

func (f *file) close() {
	_ = f.handle.Close() // a lost write shows in the next sync, which reopens the file
	f.cache.open.Remove(f.element)
	f.handle, f.element = nil, nil
}

func (c *fileCache) evict() {
	for e := c.open.Back(); e != nil && c.open.Len() >= c.limit; {
		f := e.Value.(*file)
		if e = e.Prev(); f.users == 0 {
			f.close()
		}
	}
}

// with runs do on the open file.
func (f *file) with(do func(vfs.File) error) error {
	handle, err := f.acquire()
	if err != nil {
		return err
	}
	defer f.release()
	return do(handle)
}

func (f *file) size() (size int64, err error) {
	err = f.with(func(handle vfs.File) error {
		size, err = handle.Size()
		return err
	})
	return size, err
}
