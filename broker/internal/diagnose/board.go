// Package diagnose says in plain words why a client is stuck, and what would help.
//
// The rest of the broker tells a Board what has happened. The Board decides whether
// that is worth a diagnosis, logs each one once, and keeps the latest for the console.
// All that it holds is bounded, and it has a timer only while it has a suspicion to
// settle. Its methods may be called concurrently, do not wait, and do nothing on a nil Board.
package diagnose

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxOfKind is for each kind, so that a flood of one does not push out the others.
	maxOfKind = 32
	// quietAfter is how long a diagnosis holds after it was last seen. A stuck client tries more often.
	quietAfter = time.Minute
	// newsAfter is the silence after which a repeat is logged again.
	newsAfter = 15 * time.Minute
	// maxName fits any topic's.
	maxName = 256
)

// A Kind is a sort of trouble, by the name that the log and the manual give it.
type Kind string

// The kinds of diagnosis.
const (
	UnreachableListener Kind = "unreachable-listener"
	TLSToPlaintext      Kind = "tls-to-plaintext"
	PlaintextToTLS      Kind = "plaintext-to-tls"
	FailedLogin         Kind = "failed-login"
	RefusedACL          Kind = "refused-acl"
	RebalancingGroup    Kind = "rebalancing-group"
	BlockingTransaction Kind = "blocking-transaction"
	TooManyReplicas     Kind = "too-many-replicas"
	OversizedRecord     Kind = "oversized-record"
)

// A Subject is what a diagnosis concerns. Whatever does not apply is empty. The
// text may name all of these, so a reader needs the right to each. All are clients' own words.
type Subject struct {
	Topic           string
	Group           string
	TransactionalID string
	ClientID        string
	Principal       string
	Host            string // the client's address, without its port
}

// A Diagnosis is one trouble, however often it has been seen.
type Diagnosis struct {
	Kind Kind
	Subject
	Text        string // what happened the last time, as plain text
	Remedy      string
	Count       int
	First, Last time.Time
	Holds       bool // as far as the broker can tell, it is not over
}

// A finding is one occurrence of a diagnosis.
type finding struct {
	kind Kind
	key
	text, remedy string
	// lasts replaces quietAfter, if it is set.
	lasts time.Duration
	// persists, if set, can tell sooner that the trouble is over. It is called without the lock.
	persists func() bool
}

// A key tells repeats of a diagnosis from others of its kind.
type key struct {
	Subject
	detail string
}

type entry struct {
	finding
	count       int
	first, last time.Time
	logged      bool
}

func (e *entry) diagnosis(holds bool) Diagnosis {
	return Diagnosis{e.kind, e.Subject, e.text, e.remedy, e.count, e.first, e.last, holds}
}

// A column holds the diagnoses of one kind.
type column struct {
	entries map[key]*entry
	lines   *rate.Limiter
}

// A Board holds one broker's diagnoses.
type Board struct {
	logger *slog.Logger
	notify func(Diagnosis)

	mu      sync.Mutex
	columns map[Kind]*column

	arrivals arrivals
	stalls   stalls
}

// NewBoard returns an empty board. If notify is set, it is told of every occurrence.
func NewBoard(logger *slog.Logger, notify func(Diagnosis)) *Board {
	return &Board{logger: logger, notify: notify, columns: make(map[Kind]*column)}
}

// List returns the diagnoses, the latest first.
func (b *Board) List() []Diagnosis {
	if b == nil {
		return nil
	}
	var entries []entry
	b.mu.Lock()
	for _, c := range b.columns {
		for _, e := range c.entries {
			entries = append(entries, *e)
		}
	}
	b.mu.Unlock()
	all := make([]Diagnosis, len(entries))
	for i, e := range entries {
		all[i] = e.diagnosis(time.Since(e.last) < cmp.Or(e.lasts, quietAfter) && (e.persists == nil || e.persists()))
	}
	slices.SortFunc(all, func(x, y Diagnosis) int { return cmp.Or(y.Last.Compare(x.Last), cmp.Compare(x.Text, y.Text)) })
	return all
}

func (b *Board) raise(f finding) {
	if b == nil {
		return
	}
	for _, name := range []*string{&f.Topic, &f.Group, &f.TransactionalID, &f.ClientID, &f.Principal, &f.detail} {
		*name = Clip(*name)
	}
	d, isNews := b.fold(f, time.Now())
	if isNews {
		b.logger.Warn(d.Text, "diagnosis", string(d.Kind), "remedy", d.Remedy)
	}
	if b.notify != nil {
		b.notify(d)
	}
}

// fold leaves a diagnosis that the log has no room for to its next repeat.
func (b *Board) fold(f finding, now time.Time) (d Diagnosis, isNews bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.columns[f.kind]
	if c == nil {
		c = &column{make(map[key]*entry), rate.NewLimiter(rate.Every(5*time.Second), 20)}
		b.columns[f.kind] = c
	}
	e := c.entries[f.key]
	if e == nil {
		makeRoom(c.entries, maxOfKind, func(e *entry) time.Time { return e.last })
		e = &entry{first: now}
		c.entries[f.key] = e
	}
	e.logged = e.logged && now.Sub(e.last) < newsAfter
	isNews = !e.logged && c.lines.AllowN(now, 1)
	e.finding, e.count, e.last, e.logged = f, e.count+1, now, e.logged || isNews
	return e.diagnosis(true), isNews
}

// makeRoom drops an entry of a full map: the oldest among a bounded sample.
func makeRoom[K comparable, V any](entries map[K]V, limit int, last func(V) time.Time) {
	if len(entries) < limit {
		return
	}
	var oldest K
	var oldestAt time.Time
	seen := 0
	for k, v := range entries {
		if at := last(v); seen == 0 || at.Before(oldestAt) {
			oldest, oldestAt = k, at
		}
		if seen++; seen == maxOfKind {
			break
		}
	}
	delete(entries, oldest)
}

// Clip bounds a client's text, and keeps none of the rest alive.
func Clip(text string) string {
	if len(text) <= maxName {
		return text
	}
	return strings.ToValidUTF8(text[:maxName-len("...")], "") + "..."
}

// quote is how a client's words go into a text.
func quote(name string) string { return strconv.Quote(Clip(name)) }

// A Client is the other end of a connection. Its zero value is the broker itself.
type Client struct{ ID, Host, Listener string }

func (c Client) subject() Subject { return Subject{ClientID: c.ID, Host: c.Host} }

// named starts a sentence.
func (c Client) named() string {
	if c.Host == "" {
		return "The broker"
	} else if c.ID == "" {
		return "A client at " + c.Host
	}
	return fmt.Sprintf("Client %s at %s", quote(c.ID), c.Host)
}
