package broker

import "github.com/ottla/ottla/broker/internal/sharestate"

// ShareStore is for the tests of package broker_test.
func (b *Broker) ShareStore() *sharestate.Store { return b.shareStore }
