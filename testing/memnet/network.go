// Package memnet is TCP in memory, with the faults of a real network.
//
// A connection delivers its bytes in order, or ends. A cut holds them back until
// it is mended, as retransmission would, and a sender waits once its buffer is
// full. Every wait is on a sync.Cond, so all of it works under testing/synctest.
// Everything here is safe for concurrent use.
package memnet

import (
	"net/netip"
	"sync"
	"time"
)

// A Network joins hosts, which it knows by their IP addresses.
type Network struct {
	latency time.Duration

	mu        sync.Mutex // guards all the hosts, listeners and connections too
	changed   sync.Cond  // for all waits but those of connections
	cuts      map[link]int
	delays    map[link]time.Duration
	listeners map[netip.AddrPort]*listener
	conns     map[*conn]struct{} // the ends that are open
	lastPort  uint16
}

// A link is one direction between two hosts.
type link struct{ from, to netip.Addr }

// New returns a network in which bytes take that long from one host to another.
func New(latency time.Duration) *Network {
	n := &Network{
		latency: latency, cuts: map[link]int{}, delays: map[link]time.Duration{},
		listeners: map[netip.AddrPort]*listener{}, conns: map[*conn]struct{}{},
	}
	n.changed.L = &n.mu
	return n
}

// Cut stops what one host sends to another, until mend is called. Cuts may overlap.
func (n *Network) Cut(from, to netip.Addr) (mend func()) {
	n.change(func() { n.cuts[link{from, to}]++ })
	return func() { n.change(func() { n.cuts[link{from, to}]-- }) }
}

// Delay adds to the time that bytes take from one host to another, until mend is called.
func (n *Network) Delay(from, to netip.Addr, by time.Duration) (mend func()) {
	n.change(func() { n.delays[link{from, to}] += by })
	return func() { n.change(func() { n.delays[link{from, to}] -= by }) }
}

// Reset breaks every connection of a host at both ends, and drops what is on its way.
func (n *Network) Reset(host netip.Addr) {
	n.change(func() {
		for c := range n.conns {
			c.reset = c.reset || c.local.Addr() == host || c.peer.local.Addr() == host
		}
	})
}

// change has every waiter look again afterwards.
func (n *Network) change(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
	n.changed.Broadcast()
	for c := range n.conns {
		c.changed.Broadcast()
	}
}

// arrival is when something that is sent now gets there. It needs mu.
func (n *Network) arrival(l link) time.Time { return time.Now().Add(n.latency + n.delays[l]) }

// wait is changed.Wait, which also ends at the earliest of the times that are not zero.
func wait(changed *sync.Cond, times ...time.Time) {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	if !first.IsZero() {
		defer time.AfterFunc(time.Until(first), func() { wake(changed) }).Stop()
	}
	changed.Wait()
}

// wake takes the lock, so that it cannot come between a check and its wait.
func wake(changed *sync.Cond) {
	changed.L.Lock()
	defer changed.L.Unlock()
	changed.Broadcast()
}

func hasCome(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }
