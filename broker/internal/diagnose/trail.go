package diagnose

import "net/netip"

// A Trail is what a board remembers of one connection, so that most requests
// need not reach the board at all. Only the connection's goroutine uses it.
type Trail struct {
	// Local is the broker's end of the connection.
	Local netip.AddrPort

	reach    reach
	redials  bool      // its library hangs up after an answer, even if it is stuck
	oversize *oversize // nil unless a batch has been refused
	splits   bool      // the client is known to split a batch that is refused
	isSarama bool
	// lastTry is the diagnosis for a hang-up now, or nil.
	lastTry func()
}

// End says that the connection has ended. Nothing is raised for it afterwards.
func (t *Trail) End() {
	if t.lastTry != nil && t.Asking() {
		t.lastTry()
	}
	t.settleOversize()
}

func (t *Trail) settleOversize() {
	if t.oversize != nil {
		t.oversize.timer.Stop()
		t.oversize.settle(true)
	}
}
