package share

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// The epochs that open and close a session.
const (
	InitialEpoch = 0
	FinalEpoch   = -1
)

// maxSubscribed bounds the partitions of all sessions together.
const maxSubscribed = 250_000

// A Member is one consumer of a share group. It has at most one session on a broker.
type Member struct{ Group, ID string }

// A session lasts until its member closes or replaces it, or its connection ends.
// The set's lock guards it.
type session struct {
	member Member
	group  *group
	epoch  int32 // of the next request
	// subscriptions are served in order from turn, which then passes those that got records.
	subscriptions []*subscription
	turn          int
	byID          map[protocol.PartitionID]*subscription
	// unbind keeps the connection's end from closing the session.
	unbind func() bool
	closed chan struct{}
}

type subscription struct {
	id        protocol.PartitionID
	topicName string
	// isChecked means that the partition was compared with the store for this session.
	isChecked bool
	// isOwed means that the next response names the partition even without records.
	isOwed bool
}

// A Request is a ShareFetch or ShareAcknowledge that its session has let in.
type Request struct {
	// Parts are a fetch's partitions, in the order in which they are served.
	Parts []Part

	set     *Set
	session *session
	epoch   int32
	rules   rules
	// connection bounds the waits for the store.
	connection context.Context
	// writes are the rounds that store this request's acknowledgements.
	writes map[*partition]*round
}

// Subscribed returns how many partitions a member's session has.
func (s *Set) Subscribed(m Member) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.sessions[m]; session != nil {
		return len(session.subscriptions)
	}
	return 0
}

// BeginFetch opens or updates a session. The caller ends the request.
func (s *Set) BeginFetch(connection context.Context, m Member, epoch int32, add, forget []protocol.PartitionID) (*Request, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch == InitialEpoch {
		if err := s.openSession(connection, m); err != nil {
			return nil, err
		}
		forget = nil
	}
	session, err := s.advanceSession(m, epoch)
	if err != nil {
		return nil, err
	} else if epoch == FinalEpoch {
		return s.newRequest(connection, session, epoch), nil
	}
	if s.subscribe(session, add, forget, epoch != InitialEpoch); s.subscribed > maxSubscribed {
		s.removeSession(session)
		return nil, protocol.Errorf(kerr.ShareSessionLimitReached, "the broker's share sessions would have more than %d partitions", maxSubscribed)
	}
	r := s.newRequest(connection, session, epoch)
	r.Parts = make([]Part, len(session.subscriptions))
	for i := range r.Parts {
		sub := session.subscriptions[(session.turn+i)%len(r.Parts)]
		r.Parts[i] = Part{ID: sub.id, TopicName: sub.topicName, subscription: sub, isChecked: sub.isChecked}
	}
	return r, nil
}

// BeginAcknowledge is BeginFetch for a request that fetches nothing.
func (s *Set) BeginAcknowledge(connection context.Context, m Member, epoch int32) (*Request, error) {
	if epoch == InitialEpoch {
		return nil, protocol.Errorf(kerr.InvalidShareSessionEpoch, "only ShareFetch opens a share session")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	session, err := s.advanceSession(m, epoch)
	if err != nil {
		return nil, err
	}
	return s.newRequest(connection, session, epoch), nil
}

// newRequest needs mu.
func (s *Set) newRequest(connection context.Context, session *session, epoch int32) *Request {
	session.group.users++
	return &Request{set: s, session: session, epoch: epoch, connection: connection, rules: s.rules(session.member.Group)}
}

// openSession needs mu. The member keeps the records that it holds.
func (s *Set) openSession(connection context.Context, m Member) error {
	old := s.sessions[m]
	if old == nil && len(s.sessions) >= s.config.MaxSessions {
		return protocol.Errorf(kerr.ShareSessionLimitReached, "the broker has %d share sessions; see group.share.max.share.sessions", len(s.sessions))
	}
	opened := &session{member: m, group: s.useGroup(m.Group), byID: map[protocol.PartitionID]*subscription{}, closed: make(chan struct{})}
	if old != nil {
		s.removeSession(old)
	}
	opened.unbind = context.AfterFunc(connection, func() { s.closeSession(opened) })
	s.sessions[m] = opened
	return nil
}

// advanceSession needs mu.
func (s *Set) advanceSession(m Member, epoch int32) (*session, error) {
	session := s.sessions[m]
	switch {
	case session == nil:
		return nil, protocol.Errorf(kerr.ShareSessionNotFound, "the member has no share session on this broker")
	case epoch == FinalEpoch:
	case epoch != session.epoch:
		return nil, protocol.Errorf(kerr.InvalidShareSessionEpoch, "the share session is at epoch %d, not %d", session.epoch, epoch)
	default:
		session.epoch = epoch%math.MaxInt32 + 1
	}
	return session, nil
}

// subscribe needs mu.
func (s *Set) subscribe(session *session, add, forget []protocol.PartitionID, isOwed bool) {
	s.subscribed -= len(session.subscriptions)
	for _, id := range add {
		if session.byID[id] == nil {
			session.byID[id] = &subscription{id: id, isOwed: isOwed}
			session.subscriptions = append(session.subscriptions, session.byID[id])
		}
	}
	if len(forget) > 0 {
		kept := make(map[protocol.PartitionID]*subscription) // the old map would not shrink
		for _, id := range forget {
			delete(session.byID, id)
		}
		maps.Copy(kept, session.byID)
		session.byID = kept
		session.subscriptions = slices.Clone(slices.DeleteFunc(session.subscriptions, func(sub *subscription) bool { return kept[sub.id] == nil }))
	}
	s.subscribed += len(session.subscriptions)
}

// removeSession needs mu.
func (s *Set) removeSession(session *session) {
	delete(s.sessions, session.member)
	s.subscribed -= len(session.subscriptions)
	session.unbind()
	close(session.closed)
	s.leaveGroup(session.group)
}

// closeSession releases what the member holds of the session's partitions, and
// returns the rounds that store that.
func (s *Set) closeSession(session *session) (releases []*round) {
	r := s.rules(session.member.Group)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[session.member] != session {
		return nil
	}
	for _, sub := range session.subscriptions {
		if p := session.group.find(sub.id); p != nil {
			releases = append(releases, p.release(session.member.ID, r))
		}
	}
	s.removeSession(session)
	return releases
}

// Acknowledge applies one partition's checked acknowledgements. They are confirmed
// only once await returns nil.
func (r *Request) Acknowledge(id protocol.PartitionID, acks []Acknowledgement) (await func() error, err error) {
	p := r.session.group.find(id)
	if p == nil {
		return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "the group has acquired nothing of this partition from this broker")
	}
	write, err := p.acknowledge(r.session.member.ID, acks, r.rules)
	if write != nil {
		if r.writes == nil {
			r.writes = map[*partition]*round{}
		}
		r.writes[p] = write
	}
	return func() error { return write.await(r.connection) }, err
}

// End closes the session if the request was its last.
func (r *Request) End() {
	if r.epoch == FinalEpoch {
		for _, release := range r.set.closeSession(r.session) {
			_ = release.await(r.connection) // a dropped partition has released everything
		}
	}
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	r.set.leaveGroup(r.session.group)
}

// Report marks the parts that the response names: after the first response of a
// session, only those with news.
func (r *Request) Report() {
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	passed := 0
	for i := range r.Parts {
		p := &r.Parts[i]
		sub := p.subscription
		sub.topicName, sub.isChecked = p.TopicName, p.isChecked
		if p.IsReported = p.Err != nil || p.offer.isOpen; p.IsReported && r.epoch != InitialEpoch {
			p.IsReported, sub.isOwed = sub.isOwed || p.Err != nil || len(p.Acquired) > 0, p.Err != nil
		}
		if len(p.Acquired) > 0 {
			passed = i + 1
		}
	}
	r.session.turn = (r.session.turn + passed) % max(1, len(r.Parts))
}
