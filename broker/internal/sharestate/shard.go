package sharestate

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

var (
	errNegative      = protocol.Errorf(kerr.InvalidRequest, "a partition or an epoch is negative")
	errUninitialized = protocol.Errorf(kerr.InvalidRequest, "the share partition is not initialized")
)

// A shard holds the share partitions of one partition of __share_group_state.
type shard struct {
	surroundings
	entries map[Key]*entry

	unwritten []batch.Record // of the current step
	records   int            // in the log, from where it was last pruned
	pruning   coordinator.Timer
}

// surroundings are what a shard needs of its broker.
type surroundings struct {
	snapshotUpdates int
	// exists is false until this broker has acted on a partition's creation, and
	// deleted looks at newer metadata. So no later coordinator finds in the log a
	// topic that it has yet to hear of, and takes that for deleted.
	exists  func(Key) bool
	deleted func(topic protocol.UUID) bool

	logEnd       func() protocol.Offset // without the current step's records
	deleteBefore func(context.Context, protocol.Offset)
}

// An entry is one share partition.
type entry struct {
	stateEpoch       int32
	leaderEpoch      protocol.LeaderEpoch // 0 again when the partition begins anew
	fence            protocol.LeaderEpoch // the highest that has read
	unread           bool                 // no leader has read it since it began anew
	start            protocol.Offset
	deliveryComplete int32
	batches          []Batch // replaced and never changed, as replies share them

	snapshotEpoch        int32
	createdMs, writtenMs int64 // of the snapshot
	updates              int   // since the snapshot
}

func newShard(around surroundings) *shard {
	return &shard{surroundings: around, entries: map[Key]*entry{}}
}

// Loaded forgets the topics that were deleted meanwhile. It writes nothing, so
// that a log short of replicas still loads: their records go with the next pruning.
func (s *shard) Loaded(step *coordinator.Step) {
	for key := range s.entries {
		if s.deleted(key.TopicID) {
			delete(s.entries, key)
		}
	}
	s.planPruning(step)
}

// serve answers one request. The step must end with flush.
func (s *shard) serve(step *coordinator.Step, api kmsg.Key, req *Request) Result {
	e := s.entries[req.Key]
	if err := s.check(api, req, e); err != nil {
		return failure(err)
	}
	switch api {
	case kmsg.InitializeShareGroupState:
		return Result{Summary: Summary{Err: s.initialize(step, req, e)}}
	case kmsg.WriteShareGroupState:
		return Result{Summary: Summary{Err: s.update(step, req.Key, e, e.leaderEpoch, &req.Update)}}
	case kmsg.DeleteShareGroupState:
		s.remove(req.Key)
		return Result{}
	case kmsg.ReadShareGroupState:
		if err := s.read(step, req, e); err != nil {
			return failure(err)
		}
	}
	if e == nil {
		return Result{Summary: Summary{StartOffset: Unset, DeliveryComplete: Unset}}
	}
	return Result{Summary{e.stateEpoch, e.leaderEpoch, e.start, e.deliveryComplete, nil}, e.batches}
}

// check finds faults in Kafka's order. The entry may be nil.
func (s *shard) check(api kmsg.Key, req *Request, e *entry) error {
	fromLeader := api == kmsg.ReadShareGroupState || api == kmsg.WriteShareGroupState
	hasStateEpoch := api == kmsg.InitializeShareGroupState || api == kmsg.WriteShareGroupState
	switch {
	case req.Partition < 0, fromLeader && req.LeaderEpoch < 0, hasStateEpoch && req.StateEpoch < 0:
		return errNegative
	case fromLeader && e == nil:
		return errUninitialized
	case fromLeader && req.LeaderEpoch < e.fence:
		return kerr.FencedLeaderEpoch
	case hasStateEpoch && e != nil && req.StateEpoch < e.stateEpoch:
		return kerr.FencedStateEpoch
	case !s.exists(req.Key):
		return kerr.UnknownTopicOrPartition
	case api == kmsg.WriteShareGroupState && e.unread:
		// The writer knows an earlier life of the partition: a group that is made anew repeats state epochs.
		return kerr.FencedStateEpoch
	}
	return nil
}

func (s *shard) initialize(step *coordinator.Step, req *Request, old *entry) error {
	// A repetition may come late, as from a group coordinator that was cut off. It must not undo acknowledgements.
	if old != nil && req.StateEpoch == old.stateEpoch && req.StartOffset == Unset {
		return nil
	}
	e := &entry{stateEpoch: req.StateEpoch, start: req.StartOffset, unread: true, snapshotEpoch: -1, createdMs: step.Now.UnixMilli()}
	if e.start == Unset {
		e.deliveryComplete = Unset
	}
	if old != nil {
		e.fence, e.snapshotEpoch = old.fence, old.snapshotEpoch
	}
	if err := fits(step, req.Key, nil); err != nil {
		return err
	}
	s.entries[req.Key] = e
	s.snapshot(step, req.Key, e)
	return nil
}

// read records a reader that is new.
func (s *shard) read(step *coordinator.Step, req *Request, e *entry) error {
	leaderEpoch := e.leaderEpoch
	if req.LeaderEpoch > e.fence {
		leaderEpoch = req.LeaderEpoch
	} else if !e.unread {
		return nil
	}
	return s.update(step, req.Key, e, leaderEpoch, &Update{StartOffset: e.start, DeliveryComplete: e.deliveryComplete})
}

func (s *shard) update(step *coordinator.Step, key Key, e *entry, leaderEpoch protocol.LeaderEpoch, u *Update) error {
	start := max(e.start, u.StartOffset)
	changed := normalise(u.Batches, start)
	batches := combine(e.batches, changed, start)
	if err := fits(step, key, batches); err != nil {
		return err
	}
	if u.StartOffset > e.start || u.StartOffset == e.start && u.DeliveryComplete > e.deliveryComplete {
		e.deliveryComplete = u.DeliveryComplete
	}
	e.start, e.batches = start, batches
	e.leaderEpoch, e.fence, e.unread = leaderEpoch, max(e.fence, leaderEpoch), false
	if e.updates >= s.snapshotUpdates || len(changed) > len(batches) {
		e.createdMs = step.Now.UnixMilli()
		s.snapshot(step, key, e)
	} else {
		e.updates++
		s.unwritten = append(s.unwritten, e.updateRecord(key, changed))
	}
	return nil
}

// fits refuses a state that no snapshot could hold, since that would stop the pruning.
func fits(step *coordinator.Step, key Key, batches []Batch) error {
	if size := fixedBytes + len(key.Group) + len(batches)*batchBytes; size > step.MaxBatchBytes() {
		return protocol.Errorf(kerr.UnknownServerError, "%d bytes of state exceed the max.message.bytes of %s", size, protocol.ShareGroupStateTopic)
	}
	return nil
}

func (s *shard) snapshot(step *coordinator.Step, key Key, e *entry) {
	e.snapshotEpoch, e.writtenMs, e.updates = e.snapshotEpoch+1, step.Now.UnixMilli(), 0
	s.unwritten = append(s.unwritten, e.snapshotRecord(key))
}

func (s *shard) remove(key Key) {
	if s.entries[key] != nil {
		delete(s.entries, key)
		s.unwritten = append(s.unwritten, tombstone(key))
	}
}

func (s *shard) removeTopics(step *coordinator.Step, topics []protocol.UUID) {
	for key := range s.entries {
		if slices.Contains(topics, key.TopicID) {
			s.remove(key)
		}
	}
	s.flush(step)
}

// flush stores the step's records together. Each stands by itself, so a crash may keep only the first.
func (s *shard) flush(step *coordinator.Step) {
	if len(s.unwritten) > 0 {
		step.WriteEach(s.unwritten...)
		s.records += len(s.unwritten)
		s.unwritten = nil
		s.planPruning(step)
		s.hastenPruning(step)
	}
}
