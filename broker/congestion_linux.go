package broker

import (
	"net/netip"
	"syscall"
)

// unpaced gives a loopback socket the plainest congestion control, and a listener's
// connections inherit it. Loopback has no congestion, and BBR's pacing costs timers.
func unpaced(_, address string, socket syscall.RawConn) error {
	if at, err := netip.ParseAddrPort(address); err == nil && at.Addr().IsLoopback() {
		_ = socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptString(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CONGESTION, "reno")
		})
	}
	return nil
}
