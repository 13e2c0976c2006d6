package share

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// A record is the model's one offset. The zero record has never been delivered.
type record struct {
	state      recordState
	durability durability
	deliveries int16
	member     string
	deadline   time.Time
}

// A model follows a window offset by offset. It leaves open how many records an
// acquisition takes, which the scenarios compare with Kafka.
type model struct {
	window  window
	rules   rules
	log     []logdir.Header
	now     time.Time
	records map[protocol.Offset]record
	// stored is what a restart finds, and writing what the write under way would add.
	stored, writing         map[protocol.Offset]record
	storedStart, writeStart protocol.Offset
	logStart                protocol.Offset
}

func someMember(t *rapid.T) string { return rapid.SampledFrom([]string{"a", "b"}).Draw(t, "member") }

func (m *model) logEnd() protocol.Offset { return m.log[len(m.log)-1].Last + 1 }

func (m *model) isAborted(o protocol.Offset) bool {
	return slices.ContainsFunc(m.log, func(b logdir.Header) bool { return b.Aborted && b.First <= o && o <= b.Last })
}

func (m *model) unlock(o protocol.Offset, state recordState) {
	if state == available && m.records[o].deliveries >= m.rules.deliveryLimit {
		state = archived
	}
	m.records[o] = record{state: state, durability: unwritten, deliveries: m.records[o].deliveries}
}

func (m *model) isFree(o protocol.Offset) bool {
	return m.records[o].state == available && m.records[o].durability == settled
}

func (m *model) acquire(t *rapid.T, member string, a Appetite) {
	first, last, ok := m.window.wanted(a, m.rules)
	batches, endBefore := readFor(m.log, first, last), m.window.end()
	if !ok || len(batches) == 0 {
		return
	} else if batches[0].First > first {
		m.window.skip(first, batches[0].First-1)
		for o := first; o < batches[0].First; o++ {
			if m.isFree(o) {
				m.unlock(o, archived)
			}
		}
		return
	}
	got, taken, next := m.window.acquire(member, a, m.rules, batches, m.now), int64(0), m.window.start
	for _, r := range got {
		for o := r.First; o <= r.Last; o++ {
			if o < next || !m.isFree(o) || m.isAborted(o) || r.Deliveries != m.records[o].deliveries+1 || r.Deliveries > m.rules.deliveryLimit {
				t.Fatalf("%v has offset %d, which is %+v", got, o, m.records[o])
			} else if m.rules.deliveryLimit > 2 && r.Deliveries == m.rules.deliveryLimit && (len(got) > 1 || r.First != r.Last) {
				t.Fatalf("the last delivery of offset %d is one of %v", o, got)
			}
			m.records[o] = record{state: acquired, deliveries: r.Deliveries, member: member, deadline: m.now.Add(m.rules.lockDuration)}
			taken, next = taken+1, o+1
		}
	}
	for o, r := range m.expand() {
		if m.isAborted(o) && m.isFree(o) && r.state == archived {
			m.records[o] = record{state: archived, durability: unwritten, deliveries: m.records[o].deliveries + 1}
		}
	}
	for o := m.window.start; o < max(next, first+1); o++ {
		if m.isFree(o) {
			t.Fatalf("%v passes over offset %d", got, o)
		}
	}
	if a.Strict && taken > a.MaxRecords {
		t.Fatalf("%v exceeds %+v", got, a)
	} else if end := m.window.end(); end > endBefore && int64(endBefore-m.window.start) >= m.rules.maxLocks {
		t.Fatalf("a full window grew from %d to %d", endBefore, end)
	}
}

func (m *model) acknowledge(t *rapid.T) {
	member, first := someMember(t), m.window.start+protocol.Offset(rapid.IntRange(-2, 12).Draw(t, "from the start"))
	if r := m.records[first]; r.state == acquired && rapid.IntRange(0, 4).Draw(t, "by its holder") > 0 {
		member = r.member
	}
	types := rapid.SliceOfN(rapid.Int8Range(Gap, Renew), 1, 4).Draw(t, "types")
	ack := Acknowledgement{first, first + protocol.Offset(len(types)-1), types}
	if rapid.Bool().Draw(t, "one type") {
		ack.Types, types = types[:1], slices.Repeat(types[:1], len(types))
	}
	var want *kerr.Error
	for o := max(first, m.window.start); o <= ack.Last; o++ {
		if o >= m.window.end() && m.window.end() > m.window.start {
			want = kerr.InvalidRequest
		} else if r := m.records[o]; r.state != acquired || r.member != member {
			want = kerr.InvalidRecordState
		}
	}
	if err := m.window.acknowledge(member, []Acknowledgement{ack}, m.rules, m.now); kerr.TypedErrorForCode(protocol.Code(err)) != want {
		t.Fatalf("%+v gives %v, want %v", ack, err, want)
	}
	for o := max(first, m.window.start); o <= ack.Last && want == nil; o++ {
		if r := m.records[o]; types[o-first] == Renew {
			r.deadline = m.now.Add(m.rules.lockDuration)
			m.records[o] = r
		} else {
			m.unlock(o, [...]recordState{Gap: archived, Accept: acknowledged, Release: available, Reject: archived}[types[o-first]])
		}
	}
}

func (m *model) expire(t *rapid.T, after time.Duration) {
	m.now = m.now.Add(after)
	var want time.Time
	for o, r := range m.records {
		if o < m.window.start || r.state != acquired {
			continue
		} else if !r.deadline.After(m.now) {
			m.unlock(o, available)
		} else if want.IsZero() || r.deadline.Before(want) {
			want = r.deadline
		}
	}
	if next := m.window.expire(m.now, m.rules.deliveryLimit); !next.Equal(want) {
		t.Fatalf("the next lock ends at %v, want %v", next, want)
	}
}

// stepWrite begins a write, or ends the one under way.
func (m *model) stepWrite(*rapid.T) {
	from, to := unwritten, writing
	if m.writing == nil {
		m.writing, m.writeStart = map[protocol.Offset]record{}, m.window.start
		for _, s := range m.window.beginWrite() {
			for o := s.first; o <= s.last; o++ {
				m.writing[o] = record{state: s.state, deliveries: s.deliveries}
			}
		}
	} else {
		m.window.endWrite()
		m.store()
		from, to = writing, settled
	}
	for o, r := range m.records {
		if r.durability == from {
			r.durability = to
			m.records[o] = r
		}
	}
}

func (m *model) store() {
	if m.writing != nil {
		maps.Copy(m.stored, m.writing)
		m.storedStart, m.writing = m.writeStart, nil
	}
}

func (m *model) restart(t *rapid.T) {
	if rapid.Bool().Draw(t, "the write got through") {
		m.store()
	}
	var spans []span
	for _, o := range slices.Sorted(maps.Keys(m.stored)) {
		s := span{o, o, standing{state: m.stored[o].state, deliveries: m.stored[o].deliveries}}
		if n := len(spans) - 1; n >= 0 && spans[n].last == o-1 && spans[n].standing == s.standing {
			spans[n].last = o
		} else {
			spans = append(spans, s)
		}
	}
	for o, r := range m.records {
		if r.state.isComplete() && r.durability == settled && o >= m.logStart && !m.stored[o].state.isComplete() {
			t.Fatalf("offset %d was confirmed as %+v, but is stored as %+v", o, r, m.stored[o])
		}
	}
	m.window, m.records, m.writing = restore(m.storedStart, spans), maps.Clone(m.stored), nil
	m.window.advance(m.logStart)
}

func (m *model) expand() map[protocol.Offset]record {
	records := map[protocol.Offset]record{}
	for _, s := range m.window.spans {
		for o := s.first; o <= s.last; o++ {
			records[o] = record{s.state, s.durability, s.deliveries, s.member, s.deadline}
		}
	}
	return records
}

func (m *model) check(t *rapid.T) {
	next := m.window.start
	for _, s := range m.window.spans {
		if s.first != next || s.last < s.first {
			t.Fatalf("the ranges from %d are %+v", m.window.start, m.window.spans)
		}
		next = s.last + 1
	}
	got := m.expand()
	for o := m.logStart; o < m.logEnd(); o++ {
		if want := m.records[o]; o < m.window.start && (!want.state.isComplete() || want.durability != settled) {
			t.Fatalf("the start has passed offset %d, which is %+v", o, want)
		} else if o >= m.window.start && got[o] != want {
			t.Fatalf("offset %d is %+v, want %+v", o, got[o], want)
		}
	}
}

func someLog(t *rapid.T) (log []logdir.Header) {
	var next protocol.Offset
	for range rapid.IntRange(1, 10).Draw(t, "batches") {
		kind := rapid.IntRange(0, 9).Draw(t, "kind")
		if kind == 9 {
			next += 3
		}
		b := logdir.Header{First: next, Last: next + protocol.Offset(rapid.IntRange(0, 5).Draw(t, "more")), Aborted: kind == 8}
		log, next = append(log, b), b.Last+1
	}
	return log
}

func TestAWindowFollowsAModelOfSingleOffsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{
			log: someLog(t), now: time.Unix(1, 0), records: map[protocol.Offset]record{}, stored: map[protocol.Offset]record{},
			rules: rules{lockDuration: 3, deliveryLimit: rapid.Int16Range(2, 6).Draw(t, "limit"), maxLocks: rapid.Int64Range(3, 30).Draw(t, "locks"), mayRenew: true},
		}
		acquire := func(t *rapid.T) {
			m.acquire(t, someMember(t), Appetite{rapid.Int64Range(1, 12).Draw(t, "records"), rapid.Bool().Draw(t, "strict"), rapid.Int64Range(-1, 6).Draw(t, "batch")})
		}
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "acquire": acquire, "acquire too": acquire, "acknowledge": m.acknowledge, "acknowledge too": m.acknowledge,
			"write": m.stepWrite, "write too": m.stepWrite, "restart": m.restart,
			"wait": func(t *rapid.T) { m.expire(t, time.Duration(rapid.IntRange(1, 3).Draw(t, "time"))) },
			"leave": func(t *rapid.T) {
				member := someMember(t)
				m.window.release(member, m.rules.deliveryLimit)
				for o, r := range m.records {
					if r.member == member {
						m.unlock(o, available)
					}
				}
			},
			"delete a record": func(*rapid.T) {
				m.logStart = min(m.logStart+1, m.logEnd())
				m.window.advance(m.logStart)
			},
		})
		// With nobody accepting, every record that is left goes round until its limit.
		for turns := 0; m.window.start < m.logEnd(); turns++ {
			if turns > 1000 {
				t.Fatalf("the window is stuck at %+v", m.window)
			}
			m.acquire(t, "a", Appetite{MaxRecords: 5, BatchSize: 5})
			m.expire(t, m.rules.lockDuration)
			m.stepWrite(t)
			m.check(t)
		}
	})
}
