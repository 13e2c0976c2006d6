package observe

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

func newObserver() *Observer {
	image := new(metadata.Image)
	return New(func() *metadata.Image { return image })
}

func connect(o *Observer, id string) *Connection {
	c := o.Open("PLAINTEXT", netip.MustParseAddrPort("192.0.2.7:5000"), time.Now())
	c.Identify(id, protocol.Anonymous, false)
	return c
}

// serve notes a request that arrives after so many seconds, and takes a millisecond.
func serve(c *Connection, second int, req kmsg.Request, resp kmsg.Response) {
	at := time.Duration(second) * time.Second
	c.Answered(c.Begin(req, at), FirstError(resp), at+time.Millisecond)
}

func heartbeat(group any) kmsg.Request { return &kmsg.HeartbeatRequest{Group: fmt.Sprint(group)} }

func timelineOf(o *Observer, c *Connection) (lines []string) {
	for _, r := range o.Timeline(c.identity.Value()).Requests {
		lines = append(lines, fmt.Sprintf("%s %s %d x%d", r.API.Name(), r.Subject.Name, r.Error, r.Count))
	}
	return lines
}

func TestRequestsInTurnMakeOneEntryEach(t *testing.T) {
	o := newObserver()
	c := connect(o, "app")
	serve(c, 0, wire.Fetch("t", 0, 0, 1), nil)
	for i := range 1000 {
		serve(c, 2*i+1, heartbeat("g"), nil)
		serve(c, 2*i+2, &kmsg.FetchRequest{Version: wire.Fetch("", 0, 0, 0).Version, SessionEpoch: 1}, nil)
	}
	if got, want := timelineOf(o, c), []string{"Fetch t 0 x1001", "Heartbeat g 0 x1000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHealthyRequestsCannotPushOutAnError(t *testing.T) {
	o := newObserver()
	c := connect(o, "app")
	serve(c, 0, heartbeat("g"), &kmsg.HeartbeatResponse{ErrorCode: 27})
	for range 10 {
		other := connect(o, "app")
		for i := range 1000 {
			serve(c, i+1, heartbeat(i), nil)
			serve(other, i+1, heartbeat(i), nil)
		}
	}
	if got := timelineOf(o, c); len(got) != maxTimeline+1 || got[0] != "Heartbeat 999 0 x1" || got[maxTimeline] != "Heartbeat g 27 x1" {
		t.Errorf("got %q", got)
	}
	if got := o.Clients(); len(got) != 1 || got[0].Connections != 11 || got[0].Requests != 20_001 || got[0].Errors != 1 || got[0].LastError.Error != 27 {
		t.Errorf("got %+v", got)
	}
}

func TestTimelinesShareABoundAndGiveItBack(t *testing.T) {
	const connections = 2 * sharedEntries / maxEntries
	o, entries := newObserver(), 0
	var all []*Connection
	for range connections {
		c := connect(o, "app")
		for i := range maxEntries + 1 {
			serve(c, i, heartbeat(i), nil)
		}
		all, entries = append(all, c), entries+cap(c.healthy)
	}
	if most := sharedEntries + connections*ownEntries; entries > most || len(all[0].healthy) != maxEntries || len(all[connections-1].healthy) != ownEntries {
		t.Errorf("they hold %d entries of at most %d, the first %d and the last %d", entries, most, len(all[0].healthy), len(all[connections-1].healthy))
	}
	for _, c := range all {
		c.Close("gone", false)
		c.Close("gone again", false)
	}
	if spare := o.spareEntries.Load(); spare != sharedEntries {
		t.Errorf("%d entries are spare, of %d", spare, sharedEntries)
	}
}

func TestConnectionsThatEndWellCannotPushOutOneThatDidNot(t *testing.T) {
	o := newObserver()
	connect(o, "bad").Close("a wrong password", true)
	connect(o, "a probe of the port").Close("gone", false)
	for i := range 3 * maxGone {
		c := connect(o, fmt.Sprint("good ", i))
		serve(c, 0, heartbeat("g"), nil)
		c.Close("gone", false)
	}
	if got := o.Clients(); len(got) != maxGone+1 || got[0].ID != "bad" || got[0].LastClosing.Cause != "a wrong password" {
		t.Errorf("got %d clients, and first %+v", len(got), got[0])
	}
}

func TestUsersTextIsBoundedAndValid(t *testing.T) {
	o, text := newObserver(), strings.Repeat("é\xff", 10_000)
	c := connect(o, text)
	c.Runs(text, text)
	serve(c, 0, heartbeat(text), &kmsg.HeartbeatResponse{ErrorCode: 24})
	c.Close(text, true)
	got := o.Clients()[0]
	for _, kept := range []string{got.ID, got.Library, got.Version, got.LastError.Subject.Name, got.LastClosing.Cause, c.named.Name} {
		if !strings.HasPrefix(kept, "é") || len(kept) > maxTextBytes || !utf8.ValidString(kept) {
			t.Errorf("it keeps %q", kept)
		}
	}
}

func TestNotingAllocatesNothing(t *testing.T) {
	c := connect(newObserver(), "app")
	requests := []kmsg.Request{wire.Produce("a", 0, 1, nil), wire.Produce("b", 0, 1, nil)}
	for _, key := range []kmsg.Key{kmsg.Fetch, kmsg.ShareFetch, kmsg.Heartbeat, kmsg.OffsetCommit} {
		requests = append(requests, wire.Filled(key, 1, 2))
	}
	var responses []kmsg.Response
	for _, req := range requests {
		responses = append(responses, req.ResponseKind())
	}
	round := func() {
		for i, req := range requests {
			serve(c, 0, req, responses[i])
			c.Count(Produced, protocol.UUID{byte(i)}, Volume{100, 1})
		}
	}
	for range maxEntries {
		round()
	}
	if got := testing.AllocsPerRun(100, round); got != 0 {
		t.Errorf("a round takes %v allocations", got)
	}
}

// BenchmarkNotingAProduce has all that observing adds to one, with its reading of the clock.
func BenchmarkNotingAProduce(b *testing.B) {
	o, req := newObserver(), wire.Produce("orders", 0, 1, nil)
	resp := &kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)}}}
	b.RunParallel(func(pb *testing.PB) {
		for c := connect(o, "app"); pb.Next(); {
			at := time.Since(c.opened)
			call := c.Begin(req, at)
			c.Count(Produced, protocol.UUID{1}, Volume{100, 1})
			c.Answered(call, FirstError(resp), at+5*time.Microsecond)
		}
	})
}
