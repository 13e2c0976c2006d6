// Package share is the leader's side of share groups (KIP-932): which records of a
// partition each member holds, and the sessions through which members fetch them.
//
// A window decides, with no I/O or clock. A partition is the shell around one: it
// keeps the window in step with the store, and is thrown away as soon as the two may
// differ. An acknowledgement is confirmed only once it is stored, and records go out
// only once the store has shown, since their request arrived, that the window is current.
//
// An idle partition has no goroutine. A Set is safe for concurrent use, and a Request
// belongs to one goroutine. Locks are taken in the order set, group, partition.
package share

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// groupLinger is how long a group's partitions outlast its last session, for a member that reconnects.
const groupLinger = 10 * time.Second

// Config is what a Set works with.
type Config struct {
	Store *sharestate.Store
	// Lead is replica.Set's.
	Lead        func(*metadata.Topic, int32, protocol.LeaderEpoch) (replica.Leader, error)
	Group       func(id string) config.Group
	MaxSessions int
	Logger      *slog.Logger
}

// A Set is the share partitions and share sessions of one broker.
type Set struct {
	config     Config
	headers    sync.Pool // of *[]logdir.Header
	complaints rate.Sometimes

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	groups   map[string]*group
	sessions map[Member]*session
	// subscribed counts the partitions of all sessions.
	subscribed int
}

// A group is the share partitions of one share group that this broker has in memory.
type group struct {
	id string
	// The set's lock guards these. Users are sessions and requests.
	users  int
	linger *time.Timer

	mu         sync.Mutex
	partitions map[protocol.PartitionID]*partition
}

// New returns an empty set.
func New(config Config) *Set {
	s := &Set{
		config: config, groups: map[string]*group{}, sessions: map[Member]*session{},
		headers:    sync.Pool{New: func() any { return new([]logdir.Header) }},
		complaints: rate.Sometimes{Interval: 10 * time.Second},
	}
	s.running, s.stop = context.WithCancel(context.Background())
	return s
}

// Close comes after the last request.
func (s *Set) Close() {
	s.stop()
	s.mu.Lock()
	for _, g := range s.groups {
		s.dropGroup(g)
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// Resign forgets a partition whose leader epoch has ended.
func (s *Set) Resign(id protocol.PartitionID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.groups {
		g.mu.Lock()
		if p := g.partitions[id]; p != nil {
			p.drop(errResigned)
			delete(g.partitions, id)
		}
		g.mu.Unlock()
	}
}

// LockDuration is how long a member of the group holds what it acquires.
func (s *Set) LockDuration(groupID string) time.Duration { return s.rules(groupID).lockDuration }

func (s *Set) rules(groupID string) rules {
	c := s.config.Group(groupID)
	return rules{
		lockDuration: c.ShareLockDuration, deliveryLimit: int16(c.ShareDeliveryCountLimit),
		maxLocks: int64(c.ShareMaxRecordLocks), mayRenew: c.ShareRenewEnabled, readCommitted: c.ShareReadCommitted,
	}
}

// useGroup needs mu. Pair it with leaveGroup.
func (s *Set) useGroup(id string) *group {
	g := s.groups[id]
	if g == nil {
		g = &group{id: id, partitions: map[protocol.PartitionID]*partition{}}
		s.groups[id] = g
	} else if g.linger != nil {
		g.linger.Stop()
		g.linger = nil
	}
	g.users++
	return g
}

// leaveGroup needs mu. Only a group with stored state lingers, so made-up names take no room.
func (s *Set) leaveGroup(g *group) {
	if g.users--; g.users > 0 {
		return
	} else if !g.hasLoaded() {
		s.dropGroup(g)
		return
	}
	var linger *time.Timer
	linger = time.AfterFunc(groupLinger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if g.linger == linger {
			s.dropGroup(g)
		}
	})
	g.linger = linger
}

// dropGroup needs mu.
func (s *Set) dropGroup(g *group) {
	if g.linger != nil {
		g.linger.Stop()
	}
	delete(s.groups, g.id)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.partitions {
		p.drop(errResigned)
	}
	clear(g.partitions)
}

func (g *group) hasLoaded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.partitions {
		if loaded, _ := p.status(); loaded {
			return true
		}
	}
	return false
}

// find returns nil unless the partition is in memory.
func (g *group) find(id protocol.PartitionID) *partition {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.partitions[id]
}

// forget is for a partition that has been dropped, and may have been replaced.
func (g *group) forget(p *partition) {
	id := protocol.PartitionID{Topic: p.key.TopicID, Index: p.key.Partition}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.partitions[id] == p {
		delete(g.partitions, id)
	}
}

// open returns the partition for that leader epoch or a later one, and whether it is new.
func (g *group) open(s *Set, topic *metadata.Topic, index int32, epoch protocol.LeaderEpoch) (_ *partition, isNew bool) {
	id := protocol.PartitionID{Topic: topic.ID, Index: index}
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.partitions[id]; p != nil {
		if _, err := p.status(); err == nil && p.leaderEpoch >= epoch {
			return p, false
		}
		p.drop(errResigned)
	}
	p := &partition{
		set: s, group: g, topic: topic, key: sharestate.Key{Group: g.id, TopicID: topic.ID, Partition: index},
		leaderEpoch: epoch, reading: make(chan struct{}, 1),
	}
	g.partitions[id] = p
	return p, true
}
