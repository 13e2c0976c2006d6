package controls

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

// maxDuration bounds every delay and wait.
const maxDuration = 10 * time.Minute

func duration(field string, ms int64) (time.Duration, error) {
	if ms < 1 || ms > maxDuration.Milliseconds() {
		return 0, refuse(http.StatusBadRequest, "%s must be from 1 to %d, and is %d", field, maxDuration.Milliseconds(), ms)
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// CutLink lets nothing pass until the link is mended, and tells neither end.
func (c *Cluster) CutLink(l Link) error { return c.setLink(l, fault{cut: true}, "cut") }

// DelayLink adds the link's DelayMs to each round trip, in place of any earlier fault.
func (c *Cluster) DelayLink(l Link) error {
	delay, err := duration("delayMs", l.DelayMs)
	if err != nil {
		return err
	}
	return c.setLink(l, fault{delay: delay}, "delayed")
}

// MendLink lets through what the link has held back.
func (c *Cluster) MendLink(l Link) error { return c.setLink(l, fault{}, "mended") }

// MendLinks mends them all.
func (c *Cluster) MendLinks() { c.network.change(func(faults map[ends]fault) { clear(faults) }) }

func (c *Cluster) setLink(l Link, f fault, done string) error {
	ids, link := []int32{l.Broker}, endsOf(l.Broker, clients)
	if l.Peer != nil {
		ids, link = append(ids, *l.Peer), endsOf(l.Broker, *l.Peer)
	}
	if err := c.checkWhole("tell its peers' connections from its clients', so it has no links to break"); err != nil {
		return err
	}
	if _, err := c.find(ids); err != nil {
		return err
	} else if link.broker == link.peer {
		return refuse(http.StatusBadRequest, "a link needs two ends, and both are broker %d; leave out peer for the link to its clients", l.Broker)
	} else if f.cut && l.DelayMs != 0 {
		return refuse(http.StatusBadRequest, "a cut has no delayMs, and lasts until the link is mended")
	}
	c.forming <- struct{}{}
	defer c.forming.give()
	c.network.change(func(faults map[ends]fault) {
		if faults[link] = f; f == (fault{}) {
			delete(faults, link)
		}
	})
	var peer any = "clients"
	if l.Peer != nil {
		peer = *l.Peer
	}
	c.note("a link is "+done, "broker", l.Broker, "peer", peer)
	return nil
}

func (n *network) links() []Link {
	n.mu.Lock()
	defer n.mu.Unlock()
	links := []Link{}
	for at, f := range n.faults {
		l := Link{Broker: at.broker, Cut: f.cut, DelayMs: f.delay.Milliseconds()}
		if at.peer != clients {
			l.Broker, l.Peer = at.peer, &at.broker
		}
		links = append(links, l)
	}
	peer := func(l Link) int32 { return *cmp.Or(l.Peer, new(int32(clients))) }
	slices.SortFunc(links, func(a, b Link) int { return cmp.Or(cmp.Compare(a.Broker, b.Broker), cmp.Compare(peer(a), peer(b))) })
	return links
}
