package controls

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/ottla/ottla/logdir/vfs"
)

var errDead = errors.New("the broker has crashed")

// A disk is a broker's directory, across its lives. It notes how much of each file
// has been synced, and a power cut truncates the file there. Logs only append, so
// that takes every unsynced record, with no copy of any. Other unsynced changes
// stay, as they may on a real disk.
type disk struct {
	path string
	// pretend means that a sync is only noted.
	pretend bool

	mu    sync.Mutex
	fs    vfs.FS                        // nil until the first mount of a real directory
	lock  io.Closer                     // kept while the broker is down, so that no other process moves in
	files map[string]map[string]*extent // by folder and name
}

// An extent is a file's size, and how much of it is safe. The disk's lock guards it.
type extent struct{ written, synced int64 }

func (d *disk) open() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fs != nil {
		return nil
	}
	if d.pretend { // or OpenOS would sync it
		if err := os.MkdirAll(d.path, 0o750); err != nil {
			return err
		}
	}
	opened, err := vfs.OpenOS(d.path)
	if err == nil {
		d.fs = opened
	}
	return err
}

func (d *disk) close() (err error) {
	if d.lock != nil {
		err = d.lock.Close()
	}
	if closer, ok := d.fs.(io.Closer); ok {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// track takes a file that it has not seen to be safe as it is.
func (d *disk) track(name string, f vfs.File) (*extent, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e := d.files[path.Dir(name)][path.Base(name)]; e != nil {
		return e, nil
	}
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	e := &extent{size, size}
	d.put(name, e)
	return e, nil
}

func (d *disk) put(name string, e *extent) {
	folder := path.Dir(name)
	if d.files == nil {
		d.files = map[string]map[string]*extent{}
	}
	if d.files[folder] == nil {
		d.files[folder] = map[string]*extent{}
	}
	d.files[folder][path.Base(name)] = e
}

// forget needs mu. A folder is renamed only to be removed, so its files are forgotten then too.
func (d *disk) forget(name string) *extent {
	e := d.files[path.Dir(name)][path.Base(name)]
	delete(d.files[path.Dir(name)], path.Base(name))
	delete(d.files, name)
	return e
}

// cutPower must come after the end of every mount.
func (d *disk) cutPower() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for folder, files := range d.files {
		for name, e := range files {
			if e.synced >= e.written {
				continue
			}
			f, err := d.fs.Open(path.Join(folder, name))
			if err == nil {
				err = errors.Join(f.Truncate(e.synced), f.Close())
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	d.files = nil
	return nil
}
