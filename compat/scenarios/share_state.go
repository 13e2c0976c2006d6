package scenarios

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/protocol"
)

// A stateScript speaks to the share coordinator as a broker would, about one share partition.
type stateScript struct {
	*session.Session
	group       string
	topic       protocol.UUID
	partition   int32
	coordinator int32
}

type stateBatch = kmsg.WriteShareGroupStateRequestTopicPartitionStateBatch

// stateWrite is a partition's part of WriteShareGroupState.
type stateWrite = kmsg.WriteShareGroupStateRequestTopicPartition

func storedAs(state int8, count int16, first, last int64) stateBatch {
	return stateBatch{FirstOffset: first, LastOffset: last, DeliveryState: state, DeliveryCount: count}
}

func stateScenario(name string, run func(stateScript)) Scenario {
	return Scenario{Name: "share-state/" + name, Run: func(s *session.Session) {
		s.AwaitShareState()
		run(stateScript{Session: s, group: s.Prefix() + "g"}.about(s.TopicID(s.CreateTopic("t", 1)), 0))
	}}
}

func shareStateScenarios() []Scenario {
	const available, acknowledged, archived = 0, 2, 4
	return []Scenario{
		stateScenario("a-life", func(s stateScript) {
			s.summary(1)
			s.initialize(3, -1)
			s.summary(1)
			s.read(2)
			s.write(1, stateWrite{StateEpoch: 3, LeaderEpoch: 2, StartOffset: 10, DeliveryCompleteCount: 5, StateBatches: []stateBatch{
				storedAs(available, 1, 10, 14), storedAs(acknowledged, 1, 15, 19),
			}})
			s.read(2)
			s.summary(0)
			s.summary(1)
			s.initialize(4, 7)
			s.read(2)
			s.summary(1)
			s.delete()
			s.delete()
			s.summary(1)
			s.read(2)
			s.write(1, stateWrite{StateEpoch: 4, LeaderEpoch: 2})
		}),
		stateScenario("batches-combine", func(s stateScript) {
			s.initialize(0, 0)
			s.read(0)
			for _, w := range []stateWrite{
				{StateBatches: []stateBatch{storedAs(available, 2, 20, 29), storedAs(available, 1, 0, 24)}},
				{StateBatches: []stateBatch{storedAs(acknowledged, 1, 5, 22), storedAs(archived, 2, 29, 31)}},
				{StartOffset: -1, StateBatches: []stateBatch{storedAs(available, 1, 0, 9), storedAs(archived, 2, 32, 35)}},
				{StartOffset: 7, StateBatches: []stateBatch{storedAs(available, 3, 0, 8), storedAs(archived, 1, 50, 50)}},
				{StartOffset: 100},
			} {
				s.write(1, w)
				s.read(0)
			}
		}),
		stateScenario("nothing-moves-backwards", func(s stateScript) {
			s.initialize(0, 10)
			s.read(0)
			for _, w := range [][2]int32{{10, 4}, {10, 3}, {9, 8}, {-1, 9}, {11, 1}} {
				s.write(1, stateWrite{StartOffset: int64(w[0]), DeliveryCompleteCount: w[1]})
				s.summary(1)
			}
			s.write(0, stateWrite{StartOffset: 12})
			s.summary(1)
			s.write(1, stateWrite{StartOffset: 14}, stateWrite{StartOffset: 13, StateEpoch: -1})
			s.summary(1)
		}),
		stateScenario("epochs", func(s stateScript) {
			s.initialize(5, 0)
			s.read(5)
			s.initialize(4, 1)
			s.read(4)
			for _, epochs := range [][2]int32{{4, 5}, {5, 4}, {4, 4}, {6, 5}, {5, 6}, {5, 5}} {
				s.write(1, stateWrite{StateEpoch: epochs[0], LeaderEpoch: epochs[1]})
			}
			s.summary(1)
			s.initialize(5, 2)
			s.read(4)
			s.read(6)
			s.summary(1)
		}),
		stateScenario("bad-input", func(s stateScript) {
			s.initialize(-1, 0)
			s.initialize(0, 0)
			s.read(-1)
			s.write(1, stateWrite{StateEpoch: -1})
			s.write(1, stateWrite{LeaderEpoch: -1})
			s.write(1)
			nameless := s
			nameless.group = ""
			for _, bad := range []stateScript{s.about(s.topic, -1), s.about(s.topic, 1), s.about(protocol.UUID{1}, 0), nameless} {
				bad.initialize(0, 0)
				bad.read(0)
				bad.write(1, stateWrite{Partition: bad.partition})
				bad.summary(1)
				bad.delete()
			}
		}),
		stateScenario("find-coordinator", func(s stateScript) {
			const id = "AAAAAAAAAAAAAAAAAAAAAQ"
			for _, key := range []string{
				"g:" + id + ":0", "a:b:" + id + ":-1", "g:" + id + "==:+01:", "", "g:" + id, " :" + id + ":0", "g:t:0", "g:" + id + ":x", "g:" + id + ":2147483648",
			} {
				s.Note("%q: error %d", key, s.find(key).ErrorCode)
			}
			s.Do(new(with(kmsg.NewFindCoordinatorRequest(), func(r *kmsg.FindCoordinatorRequest) {
				r.Version, r.CoordinatorType, r.CoordinatorKeys = 5, 2, []string{"g:" + id + ":0"}
			})))
		}),
		stateScenario("late-requests", func(s stateScript) {
			s.initialize(1, -1)
			s.write(1, stateWrite{StateEpoch: 1, StartOffset: 5})
			s.read(0)
			s.write(1, stateWrite{StateEpoch: 1, StartOffset: 10})
			s.initialize(1, -1)
			s.read(0)
		}),
	}
}

func (s stateScript) find(key string) kmsg.FindCoordinatorResponseCoordinator {
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.Version, req.CoordinatorType, req.CoordinatorKeys = 6, 2, []string{key}
	return s.Ask(req).(*kmsg.FindCoordinatorResponse).Coordinators[0]
}

// about turns to another share partition, once its coordinator has loaded.
func (s stateScript) about(topic protocol.UUID, partition int32) stateScript {
	s.topic, s.partition = topic, partition
	s.Until("a share partition's coordinator", func() bool {
		found := s.find(fmt.Sprintf("%s:%s:%d", s.group, topic, partition))
		if s.coordinator = found.NodeID; found.ErrorCode != 0 {
			return false
		}
		code := s.AskNode(s.coordinator, s.summaryRequest(1)).(*kmsg.ReadShareGroupStateSummaryResponse).Topics[0].Partitions[0].ErrorCode
		exists := topic == s.TopicID(s.Prefix()+"t") && partition == 0
		return code == 0 || !exists && (code == kerr.UnknownTopicOrPartition.Code || code == kerr.InvalidRequest.Code)
	})
	return s
}

func (s stateScript) send(req kmsg.Request) { s.SendTo(s.coordinator, req).Await() }

func (s stateScript) initialize(stateEpoch int32, start int64) {
	s.send(new(with(kmsg.NewInitializeShareGroupStateRequest(), func(r *kmsg.InitializeShareGroupStateRequest) {
		r.GroupID = s.group
		r.Topics = []kmsg.InitializeShareGroupStateRequestTopic{{
			TopicID:    s.topic,
			Partitions: []kmsg.InitializeShareGroupStateRequestTopicPartition{{Partition: s.partition, StateEpoch: stateEpoch, StartOffset: start}},
		}}
	})))
}

func (s stateScript) read(leaderEpoch int32) {
	s.send(new(with(kmsg.NewReadShareGroupStateRequest(), func(r *kmsg.ReadShareGroupStateRequest) {
		r.GroupID = s.group
		r.Topics = []kmsg.ReadShareGroupStateRequestTopic{{
			TopicID: s.topic, Partitions: []kmsg.ReadShareGroupStateRequestTopicPartition{{Partition: s.partition, LeaderEpoch: leaderEpoch}},
		}}
	})))
}

func (s stateScript) write(version int16, writes ...stateWrite) {
	s.send(new(with(kmsg.NewWriteShareGroupStateRequest(), func(r *kmsg.WriteShareGroupStateRequest) {
		r.Version, r.GroupID = version, s.group
		r.Topics = []kmsg.WriteShareGroupStateRequestTopic{{
			TopicID: s.topic, Partitions: writes,
		}}
	})))
}

func (s stateScript) delete() {
	s.send(new(with(kmsg.NewDeleteShareGroupStateRequest(), func(r *kmsg.DeleteShareGroupStateRequest) {
		r.GroupID = s.group
		r.Topics = []kmsg.DeleteShareGroupStateRequestTopic{{
			TopicID: s.topic, Partitions: []kmsg.DeleteShareGroupStateRequestTopicPartition{{Partition: s.partition}},
		}}
	})))
}

func (s stateScript) summary(version int16) { s.send(s.summaryRequest(version)) }

func (s stateScript) summaryRequest(version int16) kmsg.Request {
	req := kmsg.NewPtrReadShareGroupStateSummaryRequest()
	req.Version, req.GroupID = version, s.group
	req.Topics = []kmsg.ReadShareGroupStateSummaryRequestTopic{{
		TopicID: s.topic, Partitions: []kmsg.ReadShareGroupStateSummaryRequestTopicPartition{{Partition: s.partition}},
	}}
	return req
}
