package conn

import (
	"fmt"
	"net/netip"
	"sync"
)

// ConnectionLimits are Kafka's max.connections and its kin.
type ConnectionLimits struct {
	Total, PerAddress int
	ByListener        map[string]int
	ByAddress         map[netip.Addr]int
	// Protected listeners do not count toward the total, so that clients cannot shut other nodes out.
	Protected map[string]bool
}

// A census counts the open connections.
type census struct {
	ConnectionLimits

	mu        sync.Mutex
	total     int
	listeners map[string]int
	addresses map[netip.Addr]int
}

// enter counts a connection, unless that would pass a limit.
func (c *census) enter(listener string, address netip.Addr) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	perAddress, overridden := c.ByAddress[address]
	if !overridden {
		perAddress = c.PerAddress
	}
	switch own, limited := c.ByListener[listener]; {
	case c.total >= c.Total && !c.Protected[listener]:
		return fmt.Errorf("the broker has %d connections, which is all that max.connections and the limit on open files allow", c.total)
	case limited && c.listeners[listener] >= own:
		return fmt.Errorf("the listener has its max.connections of %d", own)
	case c.addresses[address] >= perAddress:
		return fmt.Errorf("its address has the max.connections.per.ip of %d", perAddress)
	}
	c.count(listener, address, 1)
	return nil
}

func (c *census) leave(listener string, address netip.Addr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count(listener, address, -1)
}

func (c *census) count(listener string, address netip.Addr, change int) {
	if c.listeners[listener] += change; !c.Protected[listener] {
		c.total += change
	}
	if c.addresses[address] += change; c.addresses[address] == 0 {
		delete(c.addresses, address)
	}
}
