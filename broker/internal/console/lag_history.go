package console

import (
	"context"
	"maps"
	"net/netip"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/protocol"
)

const (
	lagInterval = 5 * time.Second
	// lagMemory is how far back a history goes, and how long it is kept up after the last look.
	lagMemory      = 15 * time.Minute
	maxLagWatches  = 200
	minLagInterval = 1500 * time.Millisecond
)

// A lagSample is a time in milliseconds and the lag then.
type lagSample [2]int64

// A lagKey includes the user, whose ACLs decide which topics count.
type lagKey struct {
	store            protocol.UUID
	group, principal string
	address          netip.Addr
}

// groupStore tells the groups after a reset from those before it, which the cluster's id does not.
func (v *view) groupStore() (id protocol.UUID) {
	if topic := v.image.Topic(protocol.ConsumerOffsetsTopic); topic != nil {
		id = topic.ID
	}
	return id
}

type lagWatch struct {
	listing
	lookedAt time.Time
	samples  []lagSample
}

// A lagHistory follows the groups that somebody has looked at. It has a goroutine only while there are any.
type lagHistory struct {
	mu       sync.Mutex
	watches  map[lagKey]*lagWatch
	sampling bool
}

// watchLag records a group's lag, and returns its history.
func (v *view) watchLag(g listing, lag *exact) []lagSample {
	h, key := &v.server.lags, lagKey{v.groupStore(), g.ID, v.who.Principal, v.who.Address}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watches == nil {
		h.watches = map[lagKey]*lagWatch{}
	}
	if h.watches[key] == nil {
		if len(h.watches) == maxLagWatches {
			delete(h.watches, slices.MinFunc(slices.Collect(maps.Keys(h.watches)), func(a, b lagKey) int {
				return h.watches[a].lookedAt.Compare(h.watches[b].lookedAt)
			}))
		}
		h.watches[key] = &lagWatch{}
	}
	w := h.watches[key]
	w.listing, w.lookedAt = g, time.Now()
	if w.add(lag); !h.sampling {
		h.sampling = true
		v.server.running.Go(v.server.sampleLags)
	}
	return append([]lagSample{}, w.samples...)
}

func (w *lagWatch) add(lag *exact) {
	now := time.Now().UnixMilli()
	switch last := len(w.samples) - 1; {
	case lag == nil:
	case last >= 0 && now-w.samples[last][0] < minLagInterval.Milliseconds():
		w.samples[last][1] = int64(*lag)
	default:
		w.samples = append(w.samples, lagSample{now, int64(*lag)})
	}
	w.samples = slices.DeleteFunc(w.samples, func(s lagSample) bool { return now-s[0] > lagMemory.Milliseconds() })
}

func (s *Server) sampleLags() {
	for {
		select {
		case <-time.After(lagInterval):
		case <-s.life.Done():
			return
		}
		due, more := s.lags.due()
		if !more {
			return
		}
		s.sample(due)
	}
}

// due returns the groups that no open page has just sampled.
func (h *lagHistory) due() (due map[lagKey]listing, more bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	due = map[lagKey]listing{}
	for key, w := range h.watches {
		if idle := time.Since(w.lookedAt); idle > lagMemory {
			delete(h.watches, key)
		} else if idle >= lagInterval {
			due[key] = w.listing
		}
	}
	h.sampling = len(h.watches) > 0
	return due, h.sampling
}

// sample makes requests outside net/http, so it must itself keep a bug in one from ending the process.
func (s *Server) sample(due map[lagKey]listing) {
	defer func() {
		if cause := recover(); cause != nil {
			s.parts.Logger.Error("sampling lag hit a bug in the broker", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	ctx, cancel := context.WithTimeout(s.life, answerTimeout)
	defer cancel()
	v := s.newView(ctx, auth.Identity{})
	for key, g := range due {
		v.who = &auth.Identity{Principal: key.principal, Address: key.address}
		if len(v.nodes) == 0 || key.store != v.groupStore() || !v.may(auth.Describe, auth.Group(g.ID)) {
			continue
		}
		g.Coordinator = v.coordinatorOf(g.ID)
		_, lag := v.lagOf(g, nil)
		s.lags.mu.Lock()
		if w := s.lags.watches[key]; w != nil {
			w.add(lag)
		}
		s.lags.mu.Unlock()
	}
}
