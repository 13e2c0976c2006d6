package share

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

var errResigned = protocol.Errorf(kerr.NotLeaderForPartition, "this broker no longer leads the share partition")

// A partition is a share partition in one leader epoch and one state epoch.
type partition struct {
	set         *Set
	group       *group
	topic       *metadata.Topic
	key         sharestate.Key
	leaderEpoch protocol.LeaderEpoch
	// reading is held from choosing offsets to acquiring them, or members would all read the same.
	reading chan struct{}
	// stored belongs to the round under way.
	stored footprint

	mu     sync.Mutex
	window window
	loaded bool
	// err is why the partition was dropped. Nothing changes after that.
	err error

	checkedAt time.Time
	next      *round // the one that has not begun
	working   bool

	timer   *time.Timer
	timerAt time.Time // zero unless the timer is set; no lock runs out sooner

	// openings counts the changes that may let a waiting fetch go on.
	openings uint64
	waiters  []replica.Waker
}

func (p *partition) status() (loaded bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.loaded, p.err
}

func (p *partition) drop(why error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err, p.window = why, window{}
		if p.wake(); p.timer != nil {
			p.timer.Stop()
		}
	}
}

// wake needs mu.
func (p *partition) wake() {
	p.openings++
	for _, waker := range p.waiters {
		waker.Wake()
	}
	p.waiters = nil
}

// watch wakes waker at the first opening after those that were seen. Pair it with unwatch.
func (p *partition) watch(waker replica.Waker, seen uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.openings != seen {
		waker.Wake()
	} else {
		p.waiters = append(p.waiters, waker)
	}
}

func (p *partition) unwatch(waker replica.Waker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters = slices.DeleteFunc(p.waiters, func(w replica.Waker) bool { return w == waker })
}

// acknowledge takes at least one acknowledgement. It returns the round that stores
// the change, or nil if there is nothing to store.
func (p *partition) acknowledge(member string, acks []Acknowledgement, r rules) (*round, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil {
		return nil, p.err
	}
	now := time.Now()
	if err := p.window.acknowledge(member, acks, r, now); err != nil {
		return nil, err
	}
	p.expireBy(now.Add(r.lockDuration)) // a renewal is shorter if the setting has changed
	if acks[0].First >= p.window.start && !p.window.hasUnwritten() {
		return nil, nil
	}
	// The start may pass these offsets without a write, but is then what must be stored.
	write := p.askRound()
	write.mustWrite = true
	return write, nil
}

func (p *partition) release(member string, r rules) *round {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.window.release(member, r.deliveryLimit)
	return p.flush()
}

// expireBy needs mu. The timer is left to fire for locks that have ended sooner,
// which costs less than moving it at every acknowledgement.
func (p *partition) expireBy(deadline time.Time) {
	if deadline.IsZero() || !p.timerAt.IsZero() && !deadline.Before(p.timerAt) {
		return
	}
	if p.timerAt = deadline; p.timer == nil {
		p.timer = time.AfterFunc(time.Until(deadline), p.expire)
	} else {
		p.timer.Reset(time.Until(deadline))
	}
}

func (p *partition) expire() {
	r := p.set.rules(p.key.Group)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timerAt = time.Time{}
	p.expireBy(p.window.expire(time.Now(), r.deliveryLimit))
	p.flush()
}

// An offer is the offsets that a partition would hand out next.
type offer struct {
	first, last protocol.Offset
	// isOpen is false while the partition loads, is at its limit of locks, or once it is dropped.
	isOpen   bool
	openings uint64
}

func (p *partition) offer(logStart protocol.Offset, a Appetite, r rules) (o offer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o.openings = p.openings; !p.loaded || p.err != nil {
		return o
	}
	if o.first, o.last, o.isOpen = p.window.wanted(a, r); o.isOpen && o.first < logStart {
		p.window.advance(logStart)
		o.first, o.last, o.isOpen = p.window.wanted(a, r)
	}
	return o
}

// acquire takes from the batches that were read for an offer. It may get nothing,
// since they may be aborted, or begin after a gap that compaction has left.
func (p *partition) acquire(member string, o offer, a Appetite, r rules, batches []logdir.Header) (got []Acquired) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch first := batches[0].First; {
	case p.err != nil:
	case o.first < first && o.first <= p.window.start:
		p.window.advance(first)
	case o.first < first:
		p.window.skip(o.first, first-1)
	default:
		now := time.Now()
		got = p.window.acquire(member, a, r, batches, now)
		p.expireBy(now.Add(r.lockDuration))
	}
	p.flush()
	return got
}
