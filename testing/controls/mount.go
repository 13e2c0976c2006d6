package controls

import (
	"errors"
	"io"
	"sync"

	"github.com/ottla/ottla/logdir/vfs"
)

// A fuse lets changes through until it blows.
type fuse struct {
	mu    sync.RWMutex // held for a system call at most
	blown bool
}

func (f *fuse) pass(change func() error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.blown {
		return errDead
	}
	return change()
}

// blow waits for the changes that are under way.
func (f *fuse) blow() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blown = true
}

// A mount is one life's use of a disk. It can still read once its fuse has blown.
type mount struct {
	vfs.FS
	disk *disk
	fuse *fuse
}

func (d *disk) mount(f *fuse) (vfs.FS, error) {
	if err := d.open(); err != nil {
		return nil, err
	}
	return &mount{d.fs, d, f}, nil
}

func (m *mount) Open(name string) (vfs.File, error) { return m.open(name, m.FS.Open) }

func (m *mount) Create(name string) (f vfs.File, err error) {
	err = m.fuse.pass(func() error { f, err = m.open(name, m.FS.Create); return err })
	return f, err
}

func (m *mount) open(name string, open func(string) (vfs.File, error)) (vfs.File, error) {
	inner, err := open(name)
	if err != nil {
		return nil, err
	}
	e, err := m.disk.track(name, inner)
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	f := &file{inner, m, e}
	if sender, ok := inner.(vfs.Sender); ok {
		return sendingFile{f, sender}, nil
	}
	return f, nil
}

func (m *mount) OpenDir(name string) (vfs.Syncer, error) {
	inner, err := m.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return folder{inner, m}, nil
}

func (m *mount) Mkdir(name string) error {
	return m.fuse.pass(func() error { return m.FS.Mkdir(name) })
}

func (m *mount) Rename(from, to string) error {
	return m.change(func() error { return m.FS.Rename(from, to) }, func() {
		if e := m.disk.forget(from); e != nil {
			m.disk.put(to, e)
		} else {
			m.disk.forget(to)
		}
	})
}

func (m *mount) Remove(name string) error {
	return m.change(func() error { return m.FS.Remove(name) }, func() { m.disk.forget(name) })
}

// change calls note, under the disk's lock, after a success.
func (m *mount) change(do func() error, note func()) error {
	return m.fuse.pass(func() error {
		err := do()
		if err == nil {
			m.disk.mu.Lock()
			defer m.disk.mu.Unlock()
			note()
		}
		return err
	})
}

func (m *mount) Lock(name string) (io.Closer, error) {
	m.disk.mu.Lock()
	defer m.disk.mu.Unlock()
	if m.disk.lock == nil {
		lock, err := m.FS.Lock(name)
		if err != nil {
			return nil, err
		}
		m.disk.lock = lock
	}
	return io.NopCloser(nil), nil
}

// Space is the disk's own, if it knows.
func (m *mount) Space() (total, usable int64, err error) {
	if dir, ok := m.FS.(*vfs.OS); ok {
		return dir.Space()
	}
	return 0, 0, errors.ErrUnsupported
}

func (m *mount) sync(s vfs.Syncer) error {
	if m.disk.pretend {
		return nil
	}
	return s.Sync()
}

type folder struct {
	vfs.Syncer
	mount *mount
}

func (f folder) Sync() error {
	return f.mount.fuse.pass(func() error { return f.mount.sync(f.Syncer) })
}

type file struct {
	vfs.File
	mount  *mount
	extent *extent
}

type sendingFile struct {
	*file
	vfs.Sender
}

func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	refusal := f.mount.change(func() error { n, err = f.File.WriteAt(p, at); return nil }, func() {
		f.extent.written = max(f.extent.written, at+int64(n))
	})
	return n, errors.Join(refusal, err)
}

func (f *file) Truncate(size int64) error {
	return f.mount.change(func() error { return f.File.Truncate(size) }, func() {
		*f.extent = extent{size, min(f.extent.synced, size)}
	})
}

func (f *file) Sync() error {
	f.mount.disk.mu.Lock()
	covered := f.extent.written
	f.mount.disk.mu.Unlock()
	return f.mount.change(func() error { return f.mount.sync(f.File) }, func() {
		f.extent.synced = max(f.extent.synced, min(covered, f.extent.written))
	})
}
