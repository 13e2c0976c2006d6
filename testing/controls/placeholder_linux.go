package controls

import (
	"net"
	"syscall"
)

// A placeholder is a socket that is bound and does not listen. Linux refuses
// connections to it, and lets another have the port only if both set SO_REUSEADDR.
type placeholder struct{ fd, port int }

func newPlaceholder(at *net.TCPAddr) (placeholder, error) {
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Port: at.Port, Addr: [16]byte(at.IP.To16())}
	family := syscall.AF_INET6
	if ip := at.IP.To4(); ip != nil {
		family, address = syscall.AF_INET, &syscall.SockaddrInet4{Port: at.Port, Addr: [4]byte(ip)}
	}
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return placeholder{}, err
	}
	p := placeholder{fd, at.Port}
	p.share(true) // with the broker's connections, which linger
	if err := syscall.Bind(fd, address); err != nil {
		p.close()
		return placeholder{}, err
	}
	p.share(false)
	return p, nil
}

func (p placeholder) share(shared bool) {
	value := 0
	if shared {
		value = 1
	}
	_ = syscall.SetsockoptInt(p.fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, value)
}

func (p placeholder) close() { _ = syscall.Close(p.fd) }
