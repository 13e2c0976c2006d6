package observe

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
	"unique"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A history may always have ownEntries, and grows to maxEntries while some of
	// the broker's sharedEntries are left.
	ownEntries    = 4
	maxEntries    = 32
	sharedEntries = 1 << 15
	// mergeWindow is how far back a request looks for its like, so that heartbeats
	// and commits in turn make two entries.
	mergeWindow = 3
)

// A Request in a timeline stands for Count that were alike, on one connection.
type Request struct {
	API     kmsg.Key
	Version int16
	Subject Subject
	// Error is the response's first code, or 0. Subject is then what that was about.
	Error int16
	Count int
	// First and At are when the first and the last of them arrived.
	First, At time.Time
	// Took is for the last of them.
	Took, Slowest time.Duration
	Port          uint16 // the client's
}

// A likeness is what the requests of one entry share.
type likeness struct {
	subject      unique.Handle[Subject]
	code         int16
	api, version uint8
}

type entry struct {
	likeness
	first, last   time.Duration // since the connection opened
	took, slowest uint32        // microseconds
	count         int
}

// A history has the entry that was last added to at its end.
type history []entry

func (h *history) add(like likeness, at, took time.Duration, spare *atomic.Int64) {
	micros := uint32(min(took.Microseconds(), math.MaxUint32))
	entries, end := *h, len(*h)-1
	for i := end; i >= 0 && i > end-mergeWindow; i-- {
		if e := &entries[i]; e.likeness == like {
			e.last, e.took, e.slowest, e.count = at, micros, max(e.slowest, micros), e.count+1
			for ; i < end; i++ {
				entries[i], entries[i+1] = entries[i+1], entries[i]
			}
			return
		}
	}
	if len(entries) == cap(entries) && !h.grow(spare) {
		*h = slices.Delete(entries, 0, 1)
	}
	*h = append(*h, entry{like, at, at, micros, micros, 1})
}

func (h *history) grow(spare *atomic.Int64) bool {
	size := max(2*cap(*h), ownEntries/2)
	if size > maxEntries {
		return false
	}
	if more := int64(size - cap(*h)); size > ownEntries && spare.Add(-more) < 0 {
		spare.Add(more)
		return false
	}
	*h = append(make(history, 0, size), *h...)
	return true
}

// borrowed is how many of the shared entries it has.
func (h *history) borrowed() int64 { return int64(max(cap(*h)-ownEntries, 0)) }

func (e *entry) request(c *Connection) Request {
	return Request{
		API: kmsg.Key(e.api), Version: int16(e.version), Subject: e.subject.Value(), Error: e.code, Count: e.count,
		First: c.opened.Add(e.first), At: c.opened.Add(e.last), Port: c.port,
		Took: time.Duration(e.took) * time.Microsecond, Slowest: time.Duration(e.slowest) * time.Microsecond,
	}
}
