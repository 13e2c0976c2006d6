//go:build !linux && !darwin && !windows

package vfs

import "errors"

// Space is not known on this system.
func (o *OS) Space() (total, usable int64, err error) { return 0, 0, errors.ErrUnsupported }
