package faultfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/ottla/ottla/logdir/vfs"
)

// mount is one process's view of a disk.
type mount struct {
	disk *Disk
	life int
}

// Mount returns a file system that works until the disk's next crash.
func (d *Disk) Mount() vfs.FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	return mount{d, d.life}
}

// look runs do under the disk's lock.
func (m mount) look(op, name string, do func() error) error {
	m.disk.mu.Lock()
	defer m.disk.mu.Unlock()
	err := ErrCrashed
	if m.life == m.disk.life {
		err = do()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// step is look for a change, which the hook sees first.
func (m mount) step(op, name string, do func() error) error {
	var hook func(Step) error
	if err := m.look(op, name, func() error { hook = m.disk.hook; return nil }); err != nil {
		return err
	}
	if hook != nil {
		if err := hook(Step{op, name}); err != nil {
			return &fs.PathError{Op: op, Path: name, Err: err}
		}
	}
	return m.look(op, name, do)
}

func (m mount) find(name string) (*node, error) {
	n := m.disk.root
	for part := range strings.SplitSeq(name, "/") {
		if part != "." {
			if n = n.entries[part]; n == nil {
				return nil, fs.ErrNotExist
			}
		}
	}
	return n, nil
}

func (m mount) Path(name string) string { return path.Join("/faultfs", name) }

func (m mount) Open(name string) (vfs.File, error) {
	f := &file{mount: m, name: name}
	if err := m.look("open", name, func() (err error) { f.node, err = m.find(name); return err }); err != nil {
		return nil, err
	}
	return f, nil
}

func (m mount) OpenDir(name string) (vfs.Syncer, error) { return m.Open(name) }

func (m mount) Create(name string) (vfs.File, error) {
	if err := m.add("create", name, &node{}); err != nil {
		return nil, err
	}
	return m.Open(name)
}

func (m mount) Mkdir(name string) error { return m.add("mkdir", name, newDirectory()) }

func (m mount) add(op, name string, n *node) error {
	return m.step(op, name, func() error {
		parent, err := m.find(path.Dir(name))
		if err == nil && parent.entries[path.Base(name)] == nil {
			parent.change(change{add: path.Base(name), node: n})
		}
		return err
	})
}

func (m mount) List(name string) (names []string, err error) {
	err = m.look("list", name, func() error {
		n, err := m.find(name)
		if err == nil {
			names = slices.Sorted(maps.Keys(n.entries))
		}
		return err
	})
	return names, err
}

func (m mount) Rename(from, to string) error {
	return m.step("rename", from, func() error {
		n, err := m.find(from)
		if err != nil {
			return err
		}
		if path.Dir(from) != path.Dir(to) {
			return errors.ErrUnsupported
		}
		parent, _ := m.find(path.Dir(from))
		parent.change(change{path.Base(from), path.Base(to), n})
		return nil
	})
}

// Remove takes a tree apart one step at a time, as a real one is.
func (m mount) Remove(name string) error {
	children, err := m.List(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, child := range children {
		if err := m.Remove(name + "/" + child); err != nil {
			return err
		}
	}
	return m.step("remove", name, func() error {
		parent, err := m.find(path.Dir(name))
		if err == nil {
			parent.change(change{remove: path.Base(name)})
		}
		return err
	})
}

func (m mount) Lock(name string) (io.Closer, error) {
	return lock{m, name}, m.look("lock", name, func() error {
		if m.disk.locks[name] {
			return vfs.ErrLocked
		}
		m.disk.locks[name] = true
		return nil
	})
}

type lock struct {
	mount
	name string
}

func (l lock) Close() error {
	return l.look("unlock", l.name, func() error { delete(l.disk.locks, l.name); return nil })
}

type file struct {
	mount  mount
	name   string
	node   *node
	closed bool
}

// ifOpen makes a use after Close fail, as it would on a real file.
func (f *file) ifOpen(do func()) func() error {
	return func() error {
		if f.closed {
			return fs.ErrClosed
		}
		do()
		return nil
	}
}

func (f *file) Close() error {
	return f.mount.look("close", f.name, f.ifOpen(func() { f.closed = true }))
}

func (f *file) Sync() error { return f.mount.step("sync", f.name, f.ifOpen(f.node.sync)) }

func (f *file) Size() (size int64, err error) {
	err = f.mount.look("stat", f.name, f.ifOpen(func() { size = int64(len(f.node.data)) }))
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.mount.step("truncate", f.name, f.ifOpen(func() { f.node.resize(int(size)) }))
}

func (f *file) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.mount.look("read", f.name, f.ifOpen(func() { n = copy(p, f.node.data[min(int(at), len(f.node.data)):]) }))
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt writes what fits on a full disk, and then fails.
func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	disk := f.mount.disk
	err = f.mount.step("write", f.name, f.ifOpen(func() {
		if n = len(p); disk.capacity >= 0 {
			n = int(max(0, min(int64(n), disk.capacity-disk.root.used()+int64(len(f.node.data))-at)))
		}
		if n > 0 {
			f.node.resize(max(len(f.node.data), int(at)+n))
			f.node.clean = min(f.node.clean, int(at))
			copy(f.node.data[at:], p[:n])
		}
	}))
	if err == nil && n < len(p) {
		err = &fs.PathError{Op: "write", Path: f.name, Err: syscall.ENOSPC}
	}
	return n, err
}
