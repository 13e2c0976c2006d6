package vfs

import "golang.org/x/sys/windows"

// Space returns the bytes of the directory's disk, and those that this process may still fill.
func (o *OS) Space() (total, usable int64, err error) {
	path, err := windows.UTF16PtrFromString(o.root.Name())
	if err != nil {
		return 0, 0, err
	}
	var available, size uint64
	err = windows.GetDiskFreeSpaceEx(path, &available, &size, nil)
	return int64(size), int64(available), err
}
