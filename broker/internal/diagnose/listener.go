package diagnose

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A broker never sees the connection that a wrong advertised address prevents. It
// sees a client that is sent to that address, asks the way again and again, and
// never produces, fetches or joins. A tool that only lists metadata looks much the
// same, so any sign of health ends the suspicion:
//
//   - the client has already come by the advertised address;
//   - any client on its host has done real work through this listener;
//   - the connection is used for more than asking the way;
//   - the client hangs up after its answer, or opens a second connection, unless it
//     has shown that it means to produce or to join a group.
const (
	minAsks     = 4
	minAskSpan  = 5 * time.Second
	maxAskPause = 15 * time.Second
	maxAskers   = 256
	maxHosts    = 4096
)

// Sarama's producer gives up too soon for that. By default it asks again three times,
// 100 ms apart, and then fails, upon which many a program exits.
const (
	saramaRetries = 3
	saramaSpan    = 200 * time.Millisecond
	givesUpWithin = time.Second
)

// reach is how far a connection has been seen to get.
type reach int8

const (
	asking reach = iota
	administering
	working
)

type origin struct{ host, listener string }

type arrivals struct {
	mu      sync.Mutex
	askers  map[Client]*asker
	reached map[origin]time.Time
}

type asker struct {
	connection  context.Context
	asks        int
	first, last time.Time
	hasPurpose  bool // it has asked for a producer id or a coordinator
	hasSecond   bool // it has had two connections at once
}

// Asking reports whether Directed and Intends could have any use for this connection's requests.
func (t *Trail) Asking() bool { return t != nil && t.reach == asking }

// Working reports whether Worked has been called for this connection.
func (t *Trail) Working() bool { return t == nil || t.reach == working }

// Introduced takes the name of the client's library. Confluent's, unlike kcat, are
// no tools, and with librdkafka 2.10 or later make a new connection for each attempt.
func (t *Trail) Introduced(software string) {
	t.redials = strings.HasPrefix(software, "confluent-kafka")
	t.isSarama = software == "sarama"
}

// Administered says that the connection carried a request which any broker answers.
func (t *Trail) Administered() { t.reach = max(t.reach, administering) }

// Worked says that a client sent a request which it had to find this broker for.
func (b *Board) Worked(t *Trail, c Client) {
	if t.reach = working; b == nil {
		return
	}
	a := &b.arrivals
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reached == nil {
		a.reached = make(map[origin]time.Time)
	}
	makeRoom(a.reached, maxHosts, func(at time.Time) time.Time { return at })
	a.reached[origin{c.Host, c.Listener}] = time.Now()
}

// Directions are an answer that sends a client to this broker.
type Directions struct {
	Host string
	Port int32
	// ToCoordinator is false for the leader of a topic that the client has named.
	ToCoordinator bool
}

// areFollowed reports whether a connection to local has come by these directions.
func (d Directions) areFollowed(local netip.AddrPort) bool {
	ip, _ := netip.ParseAddr(d.Host)
	return d.Port == int32(local.Port()) && (ip.Unmap() == local.Addr() || d.Host == "localhost" && local.Addr().IsLoopback())
}

// Intends says that a client has asked for a producer id, which no tool that only looks does.
func (b *Board) Intends(connection context.Context, c Client) {
	if b != nil {
		b.arrivals.mu.Lock()
		defer b.arrivals.mu.Unlock()
		b.arrivals.find(connection, c, false, time.Now()).hasPurpose = true
	}
}

// Directed says that a client was given directions, on a connection that ends with the context.
func (b *Board) Directed(connection context.Context, t *Trail, c Client, d Directions) {
	if b == nil || d.areFollowed(t.Local) {
		return
	}
	asks, span := b.arrivals.ask(connection, c, t.redials, d.ToCoordinator, time.Now())
	t.lastTry = nil
	switch {
	case asks >= minAsks && span >= minAskSpan:
		b.unreachable(c, t.Local, d, asks, span.Round(time.Second))
	case (t.isSarama || c.ID == "sarama") && !d.ToCoordinator && asks >= saramaRetries && span >= saramaSpan: // old ones have only their default id
		at := time.Now()
		t.lastTry = func() {
			if time.Since(at) < givesUpWithin && !b.arrivals.hasReached(c) {
				b.unreachable(c, t.Local, d, asks, span.Round(time.Millisecond))
			}
		}
	}
}

func (b *Board) unreachable(c Client, local netip.AddrPort, d Directions, asks int, span time.Duration) {
	advertised := net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port)))
	b.raise(finding{
		kind: UnreachableListener, key: key{c.subject(), c.Listener},
		text: fmt.Sprintf("%s keeps fetching metadata and never connects: it has been told %d times in %s that this broker is at %s, and probably cannot reach that address.",
			c.named(), asks, span, advertised),
		remedy: fmt.Sprintf("Set advertised.listeners so that %s://%s becomes the host and port that the client has in bootstrap.servers. Its connection arrived at %s; "+
			"for a container, advertise the published port. Clients on different networks need a listener each.", c.Listener, advertised, local),
		persists: func() bool { return !b.arrivals.hasReached(c) },
	})
}

func (a *arrivals) hasReached(c Client) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, reached := a.reached[origin{c.Host, c.Listener}]
	return reached
}

// ask returns how often and for how long a suspect has asked, and zeros for any other client.
func (a *arrivals) ask(connection context.Context, c Client, redials, hasPurpose bool, now time.Time) (asks int, span time.Duration) {
	if a.hasReached(c) {
		return 0, 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	who := a.find(connection, c, redials, now)
	who.asks, who.hasPurpose = who.asks+1, who.hasPurpose || hasPurpose
	if who.hasSecond && !who.hasPurpose {
		return 0, 0
	}
	return who.asks, now.Sub(who.first)
}

func (a *arrivals) find(connection context.Context, c Client, redials bool, now time.Time) *asker {
	c.ID = Clip(c.ID)
	who := a.askers[c]
	switch {
	case who == nil, now.Sub(who.last) > maxAskPause && !who.hasSecond, who.connection.Err() != nil && !who.hasPurpose && !redials:
		if a.askers == nil {
			a.askers = make(map[Client]*asker)
		}
		makeRoom(a.askers, maxAskers, func(other *asker) time.Time { return other.last })
		who = &asker{first: now}
		a.askers[c] = who
	case now.Sub(who.last) > maxAskPause:
		*who = asker{first: now, hasSecond: true}
	case who.connection != connection && who.connection.Err() == nil:
		who.hasSecond = true
	}
	who.connection, who.last = connection, now
	return who
}
