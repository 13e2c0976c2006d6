package group

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/protocol"
)

// A consumer is a well-behaved client of either protocol. It gives partitions up
// in the turn after it is told to, and may lose any reply.
type consumer struct {
	Identity
	classic  bool
	epoch    int32
	topics   []string
	regex    string
	assignor *string

	owned, told []protocol.PartitionID
	joined      *JoinResult // a classic member's, until it has synced
	isWaiting   bool
	isStable    bool
}

func (c *consumer) reset() { c.epoch, c.owned, c.told, c.joined, c.isStable = 0, nil, nil, nil, false }

func (c *consumer) take(assigned []protocol.PartitionID) {
	c.told, c.owned = assigned, with(c.owned, assigned)
}

func (c *consumer) turn(s *script, losesReply bool) {
	c.owned = c.told
	if c.classic {
		c.classicTurn(s)
		return
	}
	req := ConsumerHeartbeat{
		Heartbeat:  Heartbeat{Group: "g", MemberID: c.MemberID, Epoch: c.epoch, Topics: append([]string{}, c.topics...)},
		InstanceID: c.InstanceID, RebalanceTimeoutMs: 60_000, Regex: &c.regex, Assignor: c.assignor,
		Owned: append([]protocol.PartitionID{}, c.owned...), MayDescribe: func(string) bool { return true },
	}
	s.step("", func(step *coordinator.Step) {
		if result, err := s.shard.consumerHeartbeat(step, &req); err != nil {
			c.reset()
		} else if !losesReply {
			c.epoch = result.Epoch
			c.take(result.Assignment)
		}
	})
}

// classicTurn is of the eager protocol: the member owns nothing while it rejoins.
func (c *consumer) classicTurn(s *script) {
	s.step("", func(step *coordinator.Step) {
		switch {
		case c.isWaiting:
		case c.isStable:
			if err := s.shard.heartbeat(step, "g", c.Identity, c.epoch); err != nil {
				c.reset()
			}
		case c.joined == nil:
			sub := kmsg.NewConsumerMemberMetadata()
			sub.Version, sub.Topics, c.isWaiting = 1, c.topics, true
			s.shard.join(step, JoinRequest{
				Group: "g", Identity: c.Identity, SessionTimeout: 45 * time.Second, RebalanceTimeout: time.Minute,
				ProtocolType: consumerProtocolType, Protocols: []Protocol{{"range", sub.AppendTo(nil)}},
			}, func(_ *coordinator.Step, r JoinResult) {
				if c.isWaiting = false; r.Err == nil {
					c.MemberID, c.epoch, c.joined = r.MemberID, r.Generation, &r
				} else if !errors.Is(r.Err, kerr.RebalanceInProgress) {
					c.MemberID = ""
				}
			})
		default:
			req := SyncRequest{Group: "g", Identity: c.Identity, Generation: c.epoch, Assignments: leadersAssignments(s, c.joined.Members)}
			c.joined, c.isWaiting = nil, true
			s.shard.sync(step, req, func(_ *coordinator.Step, r SyncResult) {
				topics, _, _ := readAssignment(r.Assignment)
				c.isWaiting, c.isStable = false, r.Err == nil
				c.take(partitionIDs(s.image, topics))
			})
		}
	})
}

func leadersAssignments(s *script, members []MemberInfo) map[string][]byte {
	c, assignments := (&modernGroup{shard: s.shard}).newCensus(allPartitions), map[string][]byte{}
	for _, m := range members {
		sub, _ := readSubscription(m.Metadata)
		c.add(&modernMember{}, sub.topics)
	}
	for i, partitions := range assignor.Range(c.specs, c.topics) {
		assignments[members[i].MemberID] = writeAssignment(s.image, partitions, members[i].Metadata)
	}
	return assignments
}

func (c *consumer) leave(s *script, epoch int32) {
	c.reset()
	s.step("", func(step *coordinator.Step) {
		if c.classic {
			s.shard.leave(step, "g", []Identity{c.Identity})
		} else {
			_, _ = s.shard.consumerHeartbeat(step, &ConsumerHeartbeat{Heartbeat: Heartbeat{Group: "g", MemberID: c.MemberID, Epoch: epoch}, InstanceID: c.InstanceID})
		}
	})
}

// owners fails if a partition has two.
func owners(t *rapid.T, consumers map[string]*consumer) map[protocol.PartitionID]string {
	byPartition := map[protocol.PartitionID]string{}
	for name, c := range consumers {
		for _, p := range c.owned {
			if other, taken := byPartition[p]; taken {
				t.Fatalf("%s and %s both own %v", other, name, p)
			}
			byPartition[p] = name
		}
	}
	return byPartition
}

// Through joins, lost replies, failovers and changes of protocol, no partition
// ever has two owners, and in the end every wanted one has an owner.
func TestPartitionsHaveOneOwner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, consumers := newScript(), map[string]*consumer{}
		s.settings.ConsumerAssignmentInterval = must(time.ParseDuration(pick(t, "0s", "0s", "1s")))
		s.run("commit - -1 t/0:1")
		for range rapid.IntRange(5, 120).Draw(t, "commands") {
			name := pick(t, "a", "b", "static", "classic", "classic-static")
			switch c, command := consumers[name], pick(t, "turn", "turn", "turn", "turn", "turn", "turn", "lose", "subscribe", "leave", "other"); {
			case c == nil:
				consumers[name] = newConsumer(t, s, name)
			case command == "turn", command == "lose":
				c.turn(s, command == "lose")
			case command == "subscribe" && !c.classic:
				c.topics, c.regex = strings.Fields(pick(t, "t", "u", "t u", "")), pick(t, "", "", "t|u", "u", "none")
			case command == "leave" && !c.isWaiting:
				epoch := int32(leaveEpoch)
				if c.InstanceID != nil && rapid.Bool().Draw(t, "comes back") {
					epoch = staticLeaveEpoch
				}
				c.leave(s, epoch)
				delete(consumers, name)
			default:
				disturb(t, s, consumers)
			}
			owners(t, consumers)
			checkReplay(t, s)
		}
		for range 60 { // long enough for the absent to time out
			s.wait(3 * time.Second)
			for _, c := range inOrder(consumers) {
				c.turn(s, false)
				owners(t, consumers)
			}
			s.runTasks()
		}
		checkAllOwned(t, s, consumers)
		s.wait(3 * time.Hour)
		if _, hasTimers := s.agenda.Next(); hasTimers || s.shard.groupCount()+s.replayed().groupCount() > 0 {
			t.Fatalf("at rest: %v, timers: %v", s.shard.list(), hasTimers)
		}
	})
}

func newConsumer(t *rapid.T, s *script, name string) *consumer {
	c := &consumer{classic: strings.HasPrefix(name, "classic"), topics: strings.Fields(pick(t, "t", "t", "t u"))}
	if s.serial++; !c.classic {
		c.MemberID = name + string(rune('A'+s.serial))
	}
	if strings.HasSuffix(name, "static") {
		c.InstanceID = &name
	}
	if name == "b" {
		c.assignor = new(pick(t, "range", "uniform"))
	}
	return c
}

func disturb(t *rapid.T, s *script, consumers map[string]*consumer) {
	switch pick(t, "tasks", "tasks", "restart", "topic") {
	case "tasks":
		s.runTasks()
	case "restart":
		// A classic rebalance is not stored: as in Kafka, a failover during one goes back a generation.
		isRebalancing := s.shard.consumerGroups["g"] == nil && s.shard.groups["g"] != nil && s.shard.groups["g"].state != Stable && !s.replayed().groups["g"].owesRebalance
		if !isRebalancing {
			s.restart()
			for _, c := range consumers {
				c.isWaiting = false
			}
		}
	case "topic":
		if s.shard.consumerGroups["g"] != nil && !slices.ContainsFunc(slices.Collect(maps.Values(consumers)), func(c *consumer) bool { return c.classic }) {
			s.run("create-topic u") // a classic leader would have to notice this itself
		}
	}
}

func checkAllOwned(t *rapid.T, s *script, consumers map[string]*consumer) {
	owned := owners(t, consumers)
	for topic := range s.image.Topics() {
		wanted := slices.ContainsFunc(inOrder(consumers), func(c *consumer) bool {
			return slices.Contains(c.topics, topic.Name) || slices.Contains(strings.Split(c.regex, "|"), topic.Name)
		})
		for _, index := range allPartitions(topic) {
			if _, isOwned := owned[protocol.PartitionID{Topic: topic.ID, Index: index}]; isOwned != wanted {
				t.Fatalf("%s/%d: wanted %v, owned %v, in %v", topic.Name, index, wanted, isOwned, s.shard.list())
			}
		}
	}
}

// The leaver is in no record, so only the mark makes the next coordinator hand its partitions out.
func TestADowngradeStillRebalancesAfterAFailover(t *testing.T) {
	s := newScript()
	modern, classic := &consumer{Identity: Identity{MemberID: "a"}, topics: []string{"t"}}, &consumer{classic: true, topics: []string{"t"}}
	settle(s, modern, classic)
	shared := len(classic.owned)
	modern.leave(s, leaveEpoch)
	s.restart()
	for range 3 {
		classic.turn(s, false)
	}
	if shared != 2 || len(classic.owned) != 4 || s.shard.list()[0].Type != classicType {
		t.Errorf("the classic member had %d partitions, and then %d, in %v", shared, len(classic.owned), s.shard.list())
	}
}

func TestWhatCannotBeStoredChangesNothing(t *testing.T) {
	s := newScript()
	s.run("config max-batch=600")
	c := &consumer{Identity: Identity{MemberID: "a"}, topics: []string{strings.Repeat("t", 600)}}
	if c.turn(s, false); c.epoch != 0 || len(s.log) > 0 || s.shard.groupCount() > 0 {
		t.Errorf("an oversized subscription gave epoch %d, %d batches and %v", c.epoch, len(s.log), s.shard.list())
	}
	s.createTopic("wide", protocol.UUID{9}, 100)
	c.topics = []string{"wide"}
	c.turn(s, false)
	for _, b := range s.log {
		if len(b) > 600 || c.epoch != 0 {
			t.Errorf("an oversized assignment gave epoch %d and a batch of %d bytes", c.epoch, len(b))
		}
	}
}

func settle(s *script, consumers ...*consumer) {
	for range 8 {
		for _, c := range consumers {
			c.turn(s, false)
		}
	}
}

func TestMigrationPolicy(t *testing.T) {
	for _, test := range []struct {
		upgrade, downgrade          bool
		withClassic, withoutModern  string // the group's type
		modernJoins, classicFollows bool
	}{
		{true, true, consumerType, classicType, true, true},
		{true, false, consumerType, consumerType, true, true},
		{false, true, classicType, classicType, false, true},
		{false, false, classicType, classicType, false, false},
	} {
		start := func() (s *script, modern, classic *consumer) {
			s = newScript()
			s.config.AllowsUpgrade, s.config.AllowsDowngrade = test.upgrade, test.downgrade
			return s, &consumer{Identity: Identity{MemberID: "a"}, topics: []string{"t"}}, &consumer{classic: true, topics: []string{"t"}}
		}
		s, modern, classic := start()
		settle(s, classic)
		settle(s, classic, modern)
		if got := s.shard.list()[0].Type; got != test.withClassic || (len(modern.owned) == 2) != test.modernJoins {
			t.Errorf("%+v: the group is %s, and the new member has %v", test, got, modern.owned)
		}
		modern.leave(s, leaveEpoch)
		settle(s, classic)
		if got := s.shard.list()[0].Type; got != test.withoutModern || len(classic.owned) != 4 {
			t.Errorf("%+v: after it left, the group is %s, and the classic member has %v", test, got, classic.owned)
		}
		s, modern, classic = start()
		if settle(s, modern, classic); (len(classic.owned) == 2) != test.classicFollows {
			t.Errorf("%+v: a classic member of a consumer group has %v", test, classic.owned)
		}
	}
}

func TestAFullConsumerGroupRefusesAndStaysAsItIs(t *testing.T) {
	s := newScript()
	s.config.ConsumerMaxSize = 1
	settle(s, &consumer{classic: true, topics: []string{"t"}})
	stored := len(s.log)
	var err error
	s.step("", func(step *coordinator.Step) {
		_, err = s.shard.consumerHeartbeat(step, &ConsumerHeartbeat{Heartbeat: Heartbeat{Group: "g", MemberID: "a", Topics: []string{"t"}}})
	})
	if !errors.Is(err, kerr.GroupMaxSizeReached) || len(s.log) != stored || s.shard.list()[0].Type != classicType {
		t.Errorf("got %v, %d new batches and %v", err, len(s.log)-stored, s.shard.list())
	}
}

func TestAClassicMemberThatNeverRejoinsIsRemoved(t *testing.T) {
	s := newScript()
	modern, classic := &consumer{Identity: Identity{MemberID: "a"}, topics: []string{"t"}}, &consumer{classic: true, topics: []string{"t"}}
	settle(s, classic)
	for _, want := range []int{0, 0, 4} { // its rebalance timeout is a minute
		settle(s, modern)
		s.step("", func(step *coordinator.Step) { _ = s.shard.heartbeat(step, "g", classic.Identity, classic.epoch) })
		if len(modern.owned) != want {
			t.Fatalf("the new member has %v, want %d partitions", modern.owned, want)
		}
		s.wait(35 * time.Second)
	}
}
