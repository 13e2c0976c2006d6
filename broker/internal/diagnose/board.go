// Package diagnose says in plain words why a client is stuck, and what would help.
//
// The rest of the broker tells a Board what has happened. The Board decides whether
// that is worth a diagnosis, logs each one once, and keeps the latest for the console.
// All that it holds is bounded, and it has a timer only while it has a suspicion to
// settle. Its methods may be called concurrently, do not wait, and do nothing on a nil Board.
package diagnose

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxDiagnoses = 200
	// quietAfter is how long a diagnosis holds after it was last seen, unless more is known.
	quietAfter = 5 * time.Minute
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

// A key tells repeats of a diagnosis from others.
type key struct {
	kind Kind
	Subject
	detail string
}

type entry struct {
	Diagnosis
	over   bool
	logged bool
}

func (e *entry) holds(now time.Time) bool { return !e.over && now.Sub(e.Last) < quietAfter }

// A Board holds one broker's diagnoses.
type Board struct {
	logger *slog.Logger
	lines  *rate.Limiter

	mu      sync.Mutex
	entries map[key]*entry
}

// NewBoard returns an empty board.
func NewBoard(logger *slog.Logger) *Board {
	return &Board{logger: logger, lines: rate.NewLimiter(1, 20), entries: make(map[key]*entry)}
}

// List returns the diagnoses, the latest first.
func (b *Board) List() []Diagnosis {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now, all := time.Now(), make([]Diagnosis, 0, len(b.entries))
	for _, e := range b.entries {
		e.Holds = e.holds(now)
		all = append(all, e.Diagnosis)
	}
	slices.SortFunc(all, func(x, y Diagnosis) int { return cmp.Or(y.Last.Compare(x.Last), cmp.Compare(x.Text, y.Text)) })
	return all
}
