package observe

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"
	"unique"
)

// maxTimeline bounds each part of a timeline: healthy requests, failed ones and closings.
const maxTimeline = 100

// An Identity is what the connections of one client share.
type Identity struct {
	ID       string
	Host     netip.Addr
	Listener string
	// Principal is empty until a login has succeeded.
	Principal string
	// Library and Version are empty unless the client has sent ApiVersions v3 or later.
	Library, Version string
	// IsNode is true of another broker.
	IsNode bool
}

// Key is a short name for the identity that fits in a URL. It is the same on every broker.
func (who Identity) Key() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{who.ID, who.Host.String(), who.Listener, who.Principal, who.Library, who.Version}))
	return hex.EncodeToString(sum[:8])
}

// A Client sums up the open and the recently closed connections of one identity.
type Client struct {
	Identity
	// Connections counts the open ones.
	Connections         int
	Requests, Errors    int64
	FirstSeen, LastSeen time.Time
	// LastError and LastClosing are zero if there has been none.
	LastError   Request
	LastClosing Closing
}

// A Timeline is what a client did lately, newest first.
type Timeline struct {
	Requests []Request
	Closings []Closing
}

// Connections counts those that are open, and all that have been.
func (o *Observer) Connections() (open int, opened uint64) {
	if o == nil {
		return 0, 0
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.open), o.opened
}

// visit calls do with each known connection, under its lock.
func (o *Observer) visit(do func(*Connection)) {
	if o == nil {
		return
	}
	o.mu.Lock()
	all := slices.AppendSeq(slices.Concat(o.gone, o.goneBadly), maps.Keys(o.open))
	o.mu.Unlock()
	for _, c := range all {
		c.mu.Lock()
		do(c)
		c.mu.Unlock()
	}
}

// Clients returns those that are connected or have lately gone, by id and host.
func (o *Observer) Clients() (clients []Client) {
	places := map[unique.Handle[Identity]]int{}
	o.visit(func(c *Connection) {
		if _, ok := places[c.identity]; !ok {
			places[c.identity] = len(clients)
			clients = append(clients, Client{Identity: c.identity.Value(), FirstSeen: c.opened})
		}
		clients[places[c.identity]].add(c)
	})
	slices.SortFunc(clients, func(a, b Client) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), a.Host.Compare(b.Host), a.FirstSeen.Compare(b.FirstSeen))
	})
	return clients
}

func (sum *Client) add(c *Connection) {
	sum.Requests, sum.Errors = sum.Requests+c.requests, sum.Errors+c.errors
	var active time.Duration
	if n := len(c.healthy); n > 0 {
		active = c.healthy[n-1].last
	}
	if n := len(c.failed); n > 0 {
		if failed := c.failed[n-1].request(c); !failed.At.Before(sum.LastError.At) {
			sum.LastError = failed
		}
		active = max(active, c.failed[n-1].last)
	}
	if c.opened.Before(sum.FirstSeen) {
		sum.FirstSeen = c.opened
	}
	if seen := c.opened.Add(active); seen.After(sum.LastSeen) {
		sum.LastSeen = seen
	}
	if c.closing == nil {
		sum.Connections++
	} else if !c.closing.At.Before(sum.LastClosing.At) {
		sum.LastClosing = *c.closing
	}
}

// Timeline merges those of a client's connections.
func (o *Observer) Timeline(who Identity) (t Timeline) {
	var healthy, failed []Request
	wanted := unique.Make(who)
	o.visit(func(c *Connection) {
		if c.identity != wanted {
			return
		}
		healthy, failed = c.healthy.appendTo(healthy, c), c.failed.appendTo(failed, c)
		if c.closing != nil {
			t.Closings = append(t.Closings, *c.closing)
		}
	})
	byArrival := func(a, b Request) int { return b.At.Compare(a.At) }
	t.Requests = slices.Concat(newest(failed, byArrival), newest(healthy, byArrival))
	slices.SortStableFunc(t.Requests, byArrival)
	t.Closings = newest(t.Closings, func(a, b Closing) int { return b.At.Compare(a.At) })
	return t
}

func (h *history) appendTo(requests []Request, c *Connection) []Request {
	for _, e := range slices.Backward(*h) {
		requests = append(requests, e.request(c))
	}
	return requests
}

func newest[T any](all []T, order func(a, b T) int) []T {
	slices.SortStableFunc(all, order)
	return all[:min(len(all), maxTimeline)]
}
