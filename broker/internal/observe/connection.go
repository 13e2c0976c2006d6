package observe

import (
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxGone bounds each of the two lists of closed connections.
const maxGone = 256

// A Connection is the record of one. Its reader makes all calls, but for Answered and Close.
type Connection struct {
	observer *Observer
	opened   time.Time
	port     uint16

	// Only the reader touches these. They save it lookups.
	counted *topicTraffic
	named   Mention
	// subject is what named stands for, and fetched that of the last fetch.
	subject, fetched unique.Handle[Subject]

	mu               sync.Mutex
	identity         unique.Handle[Identity]
	healthy, failed  history
	requests, errors int64
	closing          *Closing // nil while it is open
}

// A Closing is the end of a connection.
type Closing struct {
	At   time.Time
	Port uint16 // the client's
	// Cause is in plain words. IsFault means that the broker closed it over something wrong.
	Cause   string
	IsFault bool
}

// Open starts the record of a connection, which must be closed.
func (o *Observer) Open(listener string, from netip.AddrPort, at time.Time) *Connection {
	if o == nil {
		return nil
	}
	c := &Connection{observer: o, opened: at, port: from.Port(), identity: unique.Make(Identity{Host: from.Addr(), Listener: listener})}
	c.subject = unique.Make(Subject{})
	c.fetched = c.subject
	o.mu.Lock()
	defer o.mu.Unlock()
	o.open[c] = struct{}{}
	o.opened++
	return c
}

// Identify notes who the client says, and has proved, that it is.
func (c *Connection) Identify(id, principal string, isNode bool) {
	c.amend(func(who *Identity) { who.ID, who.Principal, who.IsNode = Text(id), Text(principal), isNode })
}

// Runs notes the client's software.
func (c *Connection) Runs(library, version string) {
	const maxBytes = 64
	c.amend(func(who *Identity) {
		who.Library, who.Version = Text(library[:min(len(library), maxBytes)]), Text(version[:min(len(version), maxBytes)])
	})
}

func (c *Connection) amend(change func(*Identity)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	who := c.identity.Value()
	change(&who)
	c.identity = unique.Make(who)
}

// A Call is a request that is being served. It holds none of the request's memory.
type Call struct {
	like    likeness
	arrived time.Duration
}

// Begin notes a request. Times count from the connection's opening.
func (c *Connection) Begin(req kmsg.Request, arrived time.Duration) Call {
	version := uint8(min(uint16(req.GetVersion()), math.MaxUint8)) // ApiVersions is answered in any
	return Call{likeness{subject: c.subjectOf(req), api: uint8(req.Key()), version: version}, arrived}
}

func (c *Connection) subjectOf(req kmsg.Request) unique.Handle[Subject] {
	named := mentionedBy(req)
	fetch, isFetch := req.(*kmsg.FetchRequest)
	if isFetch && fetch.SessionEpoch > 0 && named.Kind == NoSubject { // nothing has changed in its session
		return c.fetched
	}
	if named != c.named {
		c.subject = unique.Make(named.resolve(c.observer.image))
		if c.named = named; named.Name != "" { // which may be long
			c.named.Name = c.subject.Value().Name
		}
	}
	if isFetch {
		c.fetched = c.subject
	}
	return c.subject
}

// Answered notes a call's outcome.
func (c *Connection) Answered(call Call, failure Error, at time.Duration) {
	o, took, entries := c.observer, at-call.arrived, &c.healthy
	o.count(kmsg.Key(call.like.api), failure.Code, took)
	if failure.Code != 0 {
		if call.like.code, entries = failure.Code, &c.failed; failure.About.Kind != NoSubject {
			call.like.subject = unique.Make(failure.About.resolve(o.image))
		}
	}
	c.mu.Lock()
	if c.requests++; failure.Code != 0 {
		c.errors++
	}
	if c.closing == nil { // or what it borrowed might never be given back
		entries.add(call.like, call.arrived, took, &o.spareEntries)
	}
	c.mu.Unlock()
}

// Close ends the record. It is kept for a while, unless nothing happened. Only the first call counts.
func (c *Connection) Close(cause string, isFault bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	if c.closing != nil {
		c.mu.Unlock()
		return
	}
	c.closing = &Closing{At: time.Now(), Port: c.port, Cause: Text(cause), IsFault: isFault}
	requests, errors := c.requests, c.errors
	c.mu.Unlock()

	o := c.observer
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.open, c)
	if isFault || errors > 0 {
		o.goneBadly = o.remember(o.goneBadly, c)
	} else if requests > 0 {
		o.gone = o.remember(o.gone, c)
	}
}

func (o *Observer) remember(gone []*Connection, c *Connection) []*Connection {
	if len(gone) == maxGone {
		o.spareEntries.Add(gone[0].healthy.borrowed() + gone[0].failed.borrowed())
		gone = slices.Delete(gone, 0, 1)
	}
	return append(gone, c)
}
