package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

type fakeState struct {
	epoch int32
	start protocol.Offset
}

// fakeShares stands for the share coordinators. A call that fails has taken effect all the same.
type fakeShares struct {
	states  map[sharestate.Key]fakeState
	failure error
}

func (f *fakeShares) Initialize(_ context.Context, epoch int32, starts []sharestate.Start) []error {
	errs := slices.Repeat([]error{f.failure}, len(starts))
	for i, start := range starts {
		if epoch < f.states[start.Key].epoch {
			errs[i] = kerr.FencedStateEpoch
		} else {
			f.states[start.Key] = fakeState{epoch, start.Offset}
		}
	}
	return errs
}

func (f *fakeShares) Delete(_ context.Context, keys []sharestate.Key) []error {
	for _, key := range keys {
		delete(f.states, key)
	}
	return slices.Repeat([]error{f.failure}, len(keys))
}

func (s *script) runTasks() {
	for len(s.tasks) > 0 {
		task := s.tasks[0]
		s.tasks = s.tasks[1:]
		s.step("", task(context.Background()))
	}
}

func (s *script) shareHeartbeat(member string, epoch int32, topics ...string) (result Membership, err error) {
	s.step("", func(step *coordinator.Step) {
		result, err = s.shard.shareHeartbeat(step, &Heartbeat{Group: "g", MemberID: member, Epoch: epoch, Topics: topics})
	})
	return result, err
}

// administer returns where the outcome will be.
func (s *script) administer(op func(*coordinator.Step, outcomes) error) *error {
	outcome := new(errors.New("no reply"))
	s.waiting++
	reply := func(_ *coordinator.Step, errs []error) { *outcome, s.waiting = errors.Join(errs...), s.waiting-1 }
	s.step("", func(step *coordinator.Step) {
		s.shard.whenIdle(step, "g", func(step *coordinator.Step) {
			if err := op(step, reply); err != nil {
				reply(step, []error{err})
			}
		})
	})
	return outcome
}

func (s *script) shareKey(topic string, index int32) sharestate.Key {
	return sharestate.Key{Group: "g", TopicID: s.topicID(topic), Partition: index}
}

func (s *script) alter(topic string, offset protocol.Offset) *error {
	starts := []sharestate.Start{{Key: s.shareKey(topic, 0), Offset: offset}}
	return s.administer(func(step *coordinator.Step, reply outcomes) error {
		return s.shard.alterShareOffsets(step, "g", starts, reply)
	})
}

func (s *script) deleteShareGroup() *error {
	return s.administer(func(step *coordinator.Step, reply outcomes) error { return s.shard.deleteShareGroup(step, "g", reply) })
}

func TestALateInitializationIsFenced(t *testing.T) {
	s := newScript()
	joined := must(s.shareHeartbeat("a", 0, "u"))
	late := s.tasks[0]
	s.restart()
	must(s.shareHeartbeat("a", joined.Epoch, "u"))
	s.runTasks()
	consumed := fakeState{s.shares.states[s.shareKey("u", 0)].epoch, 77}
	s.shares.states[s.shareKey("u", 0)] = consumed
	late(t.Context())
	if got := s.shares.states[s.shareKey("u", 0)]; got != consumed {
		t.Errorf("the deposed coordinator's call left %+v, want %+v", got, consumed)
	}
}

func TestNothingIsAssignedWhileOffsetsAreAltered(t *testing.T) {
	s := newScript()
	must(s.shareHeartbeat("a", 0, "u"))
	s.runTasks()
	must(s.shareHeartbeat("a", leaveEpoch))
	altered := s.alter("u", 5)
	early := must(s.shareHeartbeat("b", 0, "u"))
	s.runTasks()
	later := must(s.shareHeartbeat("b", early.Epoch, "u"))
	if len(early.Assignment) != 0 || len(later.Assignment) != 2 || *altered != nil || s.shares.states[s.shareKey("u", 0)].start != 5 {
		t.Errorf("assigned %v and then %v; altering gave %v and %v", early.Assignment, later.Assignment, *altered, s.shares.states)
	}
}

// Whatever fails, members get only partitions that have state, the log holds what
// memory does, and a deleted group leaves no state behind.
func TestShareGroupsAccountForTheirState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, epochs := newScript(), map[string]int32{}
		heartbeat := func(member string, topics ...string) Membership {
			result, _ := s.shareHeartbeat(member, epochs[member], topics...)
			epochs[member] = result.Epoch
			for _, p := range result.Assignment {
				if _, exists := s.shares.states[sharestate.Key{Group: "g", TopicID: p.Topic, Partition: p.Index}]; !exists {
					t.Fatalf("%s got %v, which has no state", member, p)
				}
			}
			return result
		}
		for range rapid.IntRange(5, 60).Draw(t, "commands") {
			switch member, topic := pick(t, "a", "b", "c"), pick(t, "t", "u"); pick(t, "beat", "beat", "leave", "leave", "tasks", "tasks", "fail", "alter", "forget", "delete", "other") {
			case "beat":
				heartbeat(member, topic, pick(t, "t", "u"))
			case "leave":
				_, _ = s.shareHeartbeat(member, leaveEpoch)
				epochs[member] = 0
			case "fail":
				s.shares.failure = kerr.CoordinatorNotAvailable
				fallthrough
			case "tasks":
				s.runTasks()
				s.shares.failure = nil
			case "alter":
				s.alter(topic, 3)
			case "forget":
				s.administer(func(step *coordinator.Step, reply outcomes) error {
					return s.shard.deleteShareOffsets(step, "g", []protocol.UUID{s.topicID(topic)}, reply)
				})
			case "delete":
				s.deleteShareGroup()
			default:
				s.run(pick(t, "restart", "wait 30s"))
			}
			checkReplay(t, s)
		}
		for range 4 {
			s.runTasks()
			heartbeat("a", "t", "u")
		}
		targets := map[protocol.PartitionID]bool{}
		for _, m := range s.shard.shareGroups["g"].members {
			for _, p := range m.target {
				targets[p] = true
			}
		}
		if len(targets) != 6 {
			t.Fatalf("only %v are assigned", targets)
		}
		s.wait(time.Hour)
		deleted := s.deleteShareGroup()
		s.runTasks()
		if _, hasTimers := s.agenda.Next(); *deleted != nil || len(s.shares.states) > 0 || s.replayed().groupCount() > 0 || s.waiting > 0 || hasTimers {
			t.Fatalf("deleting gave %v, and left %v, %d requests and timers: %v", *deleted, s.shares.states, s.waiting, hasTimers)
		}
	})
}

// checkReplay compares memory with the log, whole and compacted.
func checkReplay(t *rapid.T, s *script) {
	compacted := newShard(&s.config, nil)
	walk(compact(s.log), compacted.Replay)
	for _, loaded := range []*shard{s.replayed(), compacted} {
		if diff := cmp.Diff(modernState(s.shard), modernState(loaded)); diff != "" {
			t.Fatalf("state differs (-memory +log):\n%s", diff)
		}
	}
}

func modernState(s *shard) (lines []string) {
	say := func(parts ...any) { lines = append(lines, fmt.Sprint(parts...)) }
	say(slices.Sorted(maps.Keys(s.groups)), s.offsets)
	for _, g := range inOrder(s.consumerGroups) {
		say(g.id, g.epoch, g.metadataHash, g.assignmentEpoch, g.assignedAtMs, g.resolved)
		for _, m := range g.sortedMembers() {
			say(m.id, m.epoch, m.previousEpoch, m.target, m.holding, g.memberRecord(m.id, m.profile).Value)
		}
	}
	for _, g := range inOrder(s.shareGroups) {
		say(g.id, g.epoch, g.metadataHash, g.assignmentEpoch, g.assignedAtMs, g.partitions)
		for _, m := range inOrder(g.members) {
			say(m.id, m.epoch, m.previousEpoch, m.target, m.assigned, m.profile.topics)
		}
	}
	return lines
}
