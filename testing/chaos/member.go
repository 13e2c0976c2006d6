package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/quorum"
)

const (
	consumerGroup = "members"
	// memberSession is short enough for an outage to outlast it. It is also a member's time to revoke.
	memberSession = 2 * time.Second
	memberRest    = 600 * time.Millisecond
	// At the end of each period all members but one stay away, so that the group may turn classic, and back.
	absence, absencePeriod = 3 * time.Second, 10 * time.Second
)

// A member is one consumer after another in the group, each with an id of its own.
// It reads nothing: it takes partitions, commits offsets for them and gives them up.
type member struct {
	*client
	name     string
	instance *string
	// bilingual makes two lives in three speak the classic protocol.
	bilingual bool
	lives     int

	membership
	// former is a claim that the coordinator must refuse once another member has its partitions.
	former claim
}

// A membership lasts as long as one member id.
type membership struct {
	classic bool
	id      string
	epoch   int32 // 0 until it has joined
	topics  []string
	byRegex bool
	// owned is what its heartbeats list, and held is the part of that which it had a lease on.
	owned partitionSet
	held  claim
	// revoked is the last claim that it gave partitions up from.
	revoked claim
	// disowned is what unanswered heartbeats did not list, in this epoch and the last.
	// One of them may yet arrive, and the coordinator would take it for a revocation.
	disowned [2]partitionSet
}

// takePart behaves once the faults are over.
func (w *workload) takePart(index int) {
	m := member{client: w.coordinatorClient(groupKey, consumerGroup), name: fmt.Sprint("member-", index), bilingual: index == 0}
	defer m.close()
	if index%2 == 1 {
		m.instance = &m.name
	}
	for m.startOver(); m.takesPart(); {
		step := m.heartbeat
		if m.classic {
			step = m.classicStep
		}
		if !step() {
			m.retreat()
			continue
		}
		m.rest(memberRest)
		if !w.finishing.Load() {
			m.stir()
		} else if m.topics = clientTopics(); m.classic || m.undisputed() != m.owned {
			m.leave()
		}
	}
}

// startOver abandons the member id, as a crash does.
func (m *member) startOver() {
	if m.held.partitions != 0 {
		m.former = m.held
	}
	m.revoke(everyPartition)
	m.lives++
	m.membership = membership{classic: m.bilingual && m.lives%3 != 2}
	if !m.classic {
		m.id = fmt.Sprint(m.name, ".", m.lives)
	}
	m.subscribe()
}

func (m *member) subscribe() {
	m.topics, m.byRegex = clientTopics(), rand.N(3) == 0
	if drop := rand.N(2 * len(m.topics)); drop < len(m.topics) {
		m.topics = slices.Delete(m.topics, drop, drop+1)
	}
}

// stir may do one of the things that make a group change, or that test its fences.
func (m *member) stir() {
	switch dice, untilReturn := rand.N(40), absencePeriod-m.history.now()%absencePeriod; {
	case untilReturn < absence && !m.bilingual:
		m.leave()
		quorum.Sleep(m.running, untilReturn)
	case dice < 2:
		m.leave()
		quorum.Sleep(m.running, rand.N(memberSession))
	case dice < 3:
		m.history.did("members: crashes")
		m.startOver()
	case dice < 4:
		m.history.did("members: silences")
		quorum.Sleep(m.running, rand.N(2*memberSession))
		m.commit(m.held)
	case dice < 6 && !m.classic:
		m.history.did("members: changes of subscription")
		m.subscribe()
	case dice < 16:
		m.commit(m.former)
	}
}

func (m *member) leave() {
	request := m.leaveRequest()
	m.startOver()
	m.exchange(request)
	m.close()
	m.history.did("members: departures")
}

func (m *member) revoke(lost partitionSet) {
	if lost &= m.owned; lost != 0 {
		add(m.history, &m.history.revocations, revocation{m.id, lost, m.history.now()})
	}
	m.owned &^= lost
	m.held.partitions &^= lost
}

func (m *membership) undisputed() partitionSet { return m.owned &^ (m.disowned[0] | m.disowned[1]) }

// confirm turns an answered heartbeat into a lease. A deposed coordinator may answer
// a heartbeat, but could not have stored the commit that follows on its connection.
func (m *member) confirm(expires time.Duration) bool {
	c := claim{m.id, m.epoch, m.undisputed(), m.history.now()}
	if c.partitions == 0 {
		return true
	} else if m.commit(c) != c.partitions {
		return false
	}
	m.held = c
	add(m.history, &m.history.leases, lease{c, expires})
	return true
}

// commit returns the partitions whose offsets were accepted.
func (m *member) commit(c claim) (accepted partitionSet) {
	if c.partitions == 0 || !m.connect() {
		return 0
	}
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Version, req.Group, req.MemberID, req.Generation = 9, consumerGroup, c.member, c.epoch
	for name, indexes := range c.partitions.byTopic() {
		t := kmsg.NewOffsetCommitRequestTopic()
		t.Topic = name
		for _, index := range indexes {
			p := kmsg.NewOffsetCommitRequestTopicPartition()
			p.Partition, p.Offset = index, int64(c.epoch)
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	sent := m.history.now()
	resp, ok := only[*kmsg.OffsetCommitResponse](m.exchange(req))
	if !ok {
		m.close()
		return 0
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 {
				accepted |= setOf(t.Topic, p.Partition)
			}
		}
	}
	add(m.history, &m.history.memberCommits, memberCommit{c, sent, accepted})
	return accepted
}

// expectRetriable complains of an error that no fault explains.
func (w *workload) expectRetriable(req kmsg.Request, who string, code int16) {
	if err := kerr.ErrorForCode(code); err != nil && !kerr.IsRetriable(err) {
		w.history.complain("%s of %s: %v", kmsg.NameForKey(req.Key()), who, err)
	}
}

func setOf(topic string, indexes ...int32) (s partitionSet) {
	for i, t := range clientPartitions() {
		if t.topic == topic && slices.Contains(indexes, t.partition) {
			s |= 1 << i
		}
	}
	return s
}

func (s partitionSet) byTopic() map[string][]int32 {
	indexes := map[string][]int32{}
	for _, t := range s.targets() {
		indexes[t.topic] = append(indexes[t.topic], t.partition)
	}
	return indexes
}
