// Package observe keeps what one broker has seen: its clients, their recent
// requests, and counters of traffic, latency and errors. It keeps no secret,
// record or error message, and everything in it is bounded.
//
// An Observer is safe for concurrent use. A nil one keeps nothing and reports
// nothing, and so do the Connections that it opens. Noting a request like the last
// few allocates nothing, and takes no lock but the connection's own.
package observe

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
)

// maxTextBytes bounds what is kept of a user's text. Any topic's name fits.
const maxTextBytes = 256

// An Observer is one broker's.
type Observer struct {
	image func() *metadata.Image

	latencies [kmsg.MaxKey + 1]atomic.Pointer[histogram]
	syncs     histogram
	errors    sync.Map // from Failure to *atomic.Uint64
	topics    sync.Map // from protocol.UUID to *topicTraffic
	// spareEntries is what timelines may still grow by.
	spareEntries atomic.Int64

	mu     sync.Mutex
	open   map[*Connection]struct{}
	opened uint64
	// Those that ended well cannot push out the others.
	gone, goneBadly []*Connection
	// retired is the traffic of deleted topics.
	retired Traffic
}

// New returns an observer that finds topics in the image.
func New(image func() *metadata.Image) *Observer {
	o := &Observer{image: image, open: map[*Connection]struct{}{}}
	o.spareEntries.Store(sharedEntries)
	return o
}

// SyncTimer returns what to tell how long a sync took, which is nil if nothing is kept.
func (o *Observer) SyncTimer() func(time.Duration) {
	if o == nil {
		return nil
	}
	return o.syncs.add
}

// Syncs returns how long syncs took.
func (o *Observer) Syncs() Histogram {
	if o == nil {
		return Histogram{}
	}
	return o.syncs.read()
}

// Text returns a user's text as valid UTF-8 of a bounded length.
func Text(text string) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > maxTextBytes {
		const mark = "…"
		return strings.ToValidUTF8(text[:maxTextBytes-len(mark)], "") + mark
	}
	return text
}
