//go:build !linux

package controls

import (
	"errors"
	"net"
)

// There is no placeholder here: on macOS, a connection to a socket that is only bound hangs.
type placeholder struct{ port int }

func newPlaceholder(*net.TCPAddr) (placeholder, error) { return placeholder{}, errors.ErrUnsupported }

func (placeholder) share(bool) {}
func (placeholder) close()     {}
