package api

import (
	"container/list"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

const (
	// The epochs of a full request: one opens a session, the other wants none.
	initialEpoch = 0
	finalEpoch   = -1
	// A session unused for this long gives its slot to a new one.
	sessionEvictionAge = 2 * time.Minute
	// maxUnmeasuredPartitions is all that fit a request of 4 KiB.
	maxUnmeasuredPartitions = 256
	// maxSessionPartitions bounds the memory of all sessions together.
	maxSessionPartitions = 250_000
	// followerSlots keeps consumers from taking the sessions that replication needs.
	followerSlots = 100
)

// fetchSessions let a client name only the partitions that have changed, and
// hear only of those (KIP-227). A client that gets none sends full requests.
type fetchSessions struct {
	slots int

	mu         sync.Mutex
	byID       map[int32]*fetchSession
	recent     list.List // of *fetchSession, most recently used first
	partitions int
}

type fetchSession struct {
	id      int32
	epoch   int32 // that the next request must have
	usesIDs bool
	usedAt  time.Time
	element *list.Element
	// A partition that returned records moves to the back, so that none starves.
	order []*sessionPartition
	byKey map[fetchKey]*sessionPartition
}

type sessionPartition struct {
	fetchTarget
	topicName string
	// What the client was last told.
	highWatermark, start protocol.Offset
	compaction           replica.CompactionState
}

// requestTargets lists each partition once; a repeat replaces the earlier values.
func requestTargets(req *kmsg.FetchRequest) (parts []fetched) {
	places := map[fetchKey]int{}
	for _, t := range req.Topics {
		parts = slices.Grow(parts, len(t.Partitions))
		for _, p := range t.Partitions {
			target := fetchTarget{
				fetchKey{t.Topic, t.TopicID, p.Partition}, protocol.Offset(p.FetchOffset),
				protocol.LeaderEpoch(max(p.CurrentLeaderEpoch, -1)), protocol.LeaderEpoch(p.LastFetchedEpoch), p.PartitionMaxBytes,
				protocol.Offset(p.LogStartOffset), protocol.Offset(p.HighWatermark),
			}
			if _, ok := places[target.fetchKey]; !ok {
				places[target.fetchKey], parts = len(parts), append(parts, fetched{})
			}
			parts[places[target.fetchKey]].fetchTarget = target
		}
	}
	return parts
}

// size is how many partitions the request has that its own memory does not stand
// for: those of its session, and all of one too small to have been measured.
func (ss *fetchSessions) size(req *kmsg.FetchRequest) (partitions int) {
	for _, t := range req.Topics {
		partitions += len(t.Partitions)
	}
	if partitions = min(partitions, maxUnmeasuredPartitions); req.SessionEpoch == initialEpoch || req.SessionEpoch == finalEpoch {
		return partitions
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s := ss.byID[req.SessionID]; s != nil {
		partitions += len(s.order)
	}
	return partitions
}

// begin returns the partitions to read, and the session if the request is incremental.
func (ss *fetchSessions) begin(req *kmsg.FetchRequest) (*fetchSession, []fetched, error) {
	parts := requestTargets(req)
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.byID[req.SessionID]
	switch {
	case req.SessionEpoch == initialEpoch || req.SessionEpoch == finalEpoch:
		ss.remove(s)
		return nil, parts, nil
	case s == nil:
		return nil, nil, kerr.FetchSessionIDNotFound
	case s.epoch != req.SessionEpoch:
		return nil, nil, kerr.InvalidFetchSessionEpoch
	case s.usesIDs != (req.Version >= 13):
		return nil, nil, kerr.FetchSessionTopicIDError
	}
	ss.partitions -= len(s.order)
	s.update(parts, req.ForgottenTopics)
	if ss.partitions += len(s.order); len(s.order) == 0 {
		ss.remove(s)
		return nil, parts, nil
	} else if ss.partitions > maxSessionPartitions || hasOverlongName(req) {
		ss.remove(s)
		return nil, nil, kerr.FetchSessionIDNotFound
	}
	s.epoch, s.usedAt = nextSessionEpoch(s.epoch), time.Now()
	ss.recent.MoveToFront(s.element)
	parts = make([]fetched, len(s.order))
	for i, p := range s.order {
		parts[i].fetchTarget, parts[i].topicName = p.fetchTarget, p.topicName
	}
	return s, parts, nil
}

func nextSessionEpoch(epoch int32) int32 { return epoch%math.MaxInt32 + 1 }

func (s *fetchSession) update(parts []fetched, forgotten []kmsg.FetchRequestForgottenTopic) {
	for i := range parts {
		p := s.byKey[parts[i].fetchKey]
		if p == nil {
			p = &sessionPartition{highWatermark: protocol.NoOffset, start: protocol.NoOffset}
			s.byKey[parts[i].fetchKey], s.order = p, append(s.order, p)
		}
		p.fetchTarget = parts[i].fetchTarget
	}
	for _, t := range forgotten {
		for _, index := range t.Partitions {
			delete(s.byKey, fetchKey{t.Topic, t.TopicID, index})
		}
	}
	if len(s.byKey) < len(s.order) {
		s.order = slices.DeleteFunc(s.order, func(p *sessionPartition) bool { return s.byKey[p.fetchKey] == nil })
	}
}

// end returns the session id to answer with, and the partitions to mention.
func (ss *fetchSessions) end(req *kmsg.FetchRequest, s *fetchSession, parts []fetched, fromBroker bool) (int32, []fetched, error) {
	if s == nil {
		parts = unknownLast(req, parts)
	}
	if s == nil && (req.SessionEpoch != initialEpoch || hasOverlongName(req)) {
		return 0, parts, nil
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s == nil {
		return ss.create(req, parts, fromBroker), parts, nil
	}
	if s.epoch != nextSessionEpoch(req.SessionEpoch) { // another request used the session meanwhile
		release(parts)
		return s.id, nil, kerr.InvalidFetchSessionEpoch
	}
	var starving, fed []*sessionPartition
	news := parts[:0]
	for i, p := range s.order {
		if parts[i].records.Size > 0 {
			fed = append(fed, p)
		} else {
			starving = append(starving, p)
		}
		if p.tell(&parts[i]) {
			news = append(news, parts[i])
		}
	}
	s.order = slices.Concat(starving, fed)
	return s.id, unknownLast(req, news), nil
}

// tell notes the result as told, and reports whether it is news to the client.
func (p *sessionPartition) tell(result *fetched) bool {
	if p.topicName = result.topicName; result.err != nil {
		p.highWatermark = protocol.NoOffset // so that the recovery is news too
		return true
	}
	moved := p.highWatermark != result.view.HighWatermark || p.start != result.view.Start
	p.highWatermark, p.start = result.view.HighWatermark, result.view.Start
	moved, p.compaction = moved || p.compaction != result.compaction, result.compaction
	return moved || result.diverged || result.nearer != nil || result.records.Size > 0
}

// hasOverlongName finds what no topic is called, and a session would keep at up to 32 KiB apiece.
func hasOverlongName(req *kmsg.FetchRequest) bool {
	return slices.ContainsFunc(req.Topics, func(t kmsg.FetchRequestTopic) bool { return len(t.Topic) > controller.MaxTopicNameLength })
}

// create returns 0 if there is no room for a session.
func (ss *fetchSessions) create(req *kmsg.FetchRequest, parts []fetched, fromBroker bool) int32 {
	slots := ss.slots
	if fromBroker {
		slots += followerSlots
	}
	for len(ss.byID) >= slots || ss.partitions+len(parts) > maxSessionPartitions {
		oldest := ss.recent.Back()
		if oldest == nil || time.Since(oldest.Value.(*fetchSession).usedAt) < sessionEvictionAge {
			return 0
		}
		ss.remove(oldest.Value.(*fetchSession))
	}
	s := &fetchSession{epoch: 1, usesIDs: req.Version >= 13, usedAt: time.Now(), byKey: map[fetchKey]*sessionPartition{}}
	for s.id == 0 || ss.byID[s.id] != nil {
		s.id = rand.Int32() // random, so that a restarted broker does not reuse one
	}
	s.update(parts, nil)
	for i, p := range s.order {
		p.tell(&parts[i])
	}
	ss.byID[s.id], s.element = s, ss.recent.PushFront(s)
	ss.partitions += len(s.order)
	return s.id
}

func (ss *fetchSessions) remove(s *fetchSession) {
	if s != nil {
		delete(ss.byID, s.id)
		ss.recent.Remove(s.element)
		ss.partitions -= len(s.order)
		s.epoch = finalEpoch
	}
}
