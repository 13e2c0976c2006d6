package broker

import "github.com/ottla/ottla/broker/internal/sharestate"

// openShareState comes before the group coordinator and the replica set, which both use it.
func (b *Broker) openShareState() {
	b.shareStore = &sharestate.Store{}
}
