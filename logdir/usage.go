package logdir

import "errors"

// Usage is where a directory is, and the room on its disk. A size is -1 if the
// file system cannot tell.
type Usage struct {
	Path                    string
	TotalBytes, UsableBytes int64
}

// Usage fails once the directory is offline, but gives the path even then.
func (d *Dir) Usage() (Usage, error) {
	usage := Usage{d.fs.Path("."), -1, -1}
	d.mu.Lock()
	err := d.err
	d.mu.Unlock()
	disk, ok := d.fs.(interface {
		Space() (total, usable int64, err error)
	})
	if err != nil || !ok {
		return usage, err
	}
	total, usable, err := disk.Space()
	if errors.Is(err, errors.ErrUnsupported) {
		return usage, nil
	}
	usage.TotalBytes, usage.UsableBytes = total, usable
	return usage, err
}
