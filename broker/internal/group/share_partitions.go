package group

import (
	"cmp"
	"context"
	"slices"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/group/assignor"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

// sharePartitions says where a share group has state in the share coordinators.
// An intention is stored before the call, so that no state is ever left unaccounted
// for. The lists are sorted, and are replaced, never changed.
type sharePartitions struct {
	initializing, initialized []protocol.PartitionID
	deleting                  []protocol.UUID
}

func (p sharePartitions) withoutTopics(drop func(protocol.UUID) bool) sharePartitions {
	ofTopic := func(partition protocol.PartitionID) bool { return drop(partition.Topic) }
	return sharePartitions{without(p.initializing, ofTopic), without(p.initialized, ofTopic), without(p.deleting, drop)}
}

func (p sharePartitions) size() int {
	return len(p.initializing) + len(p.initialized) + len(p.deleting)
}

func (g *shareGroup) setPartitions(step *coordinator.Step, next sharePartitions) error {
	record := g.partitionsRecord(next)
	if _, err := step.Build(record); err != nil {
		return err
	}
	g.partitions, g.checkedEpoch, g.unassigned = next, 0, true
	g.note(record)
	return nil
}

// forgetTopics drops deleted topics, whose state the share coordinators drop by themselves.
func (g *shareGroup) forgetTopics(step *coordinator.Step, deleted func(protocol.UUID) bool) {
	if next := g.partitions.withoutTopics(deleted); next.size() < g.partitions.size() && g.setPartitions(step, next) == nil {
		g.flush(step)
	}
}

// initializeSubscribed makes state for the subscribed partitions that lack it. A
// new topic starts where share.auto.offset.reset says. A partition that was added
// to a known one starts at 0, or records written meanwhile would be missed.
func (g *shareGroup) initializeSubscribed(step *coordinator.Step) error {
	if g.calling || g.checkedEpoch == g.epoch {
		return nil
	}
	var starts []sharestate.Start
	image, retries := g.image(), false
	for name := range g.subscribed {
		topic := image.Topic(name)
		if topic == nil {
			continue
		}
		start := protocol.NoOffset
		if hasTopic(g.partitions.initialized, topic.ID) {
			start = 0
		}
		for _, index := range allPartitions(topic) {
			if p := (protocol.PartitionID{Topic: topic.ID, Index: index}); !containsPartition(g.partitions.initialized, p) {
				starts = append(starts, sharestate.Start{Key: g.key(p), Offset: start})
				retries = retries || containsPartition(g.partitions.initializing, p)
			}
		}
	}
	if len(starts) == 0 {
		g.checkedEpoch = g.epoch
		return nil
	}
	if retries { // the earlier call may yet arrive, and must not undo what has been consumed by then
		g.advance(step, "making its partitions' state is tried again")
	}
	return g.initialize(step, starts, func(_ *coordinator.Step, errs []error) {
		if err := cmp.Or(errs...); err != nil {
			g.shard.config.Logger.Warn("cannot make a share group's state; its next heartbeat tries again", "group", g.id, "error", err)
		}
	})
}

func (g *shareGroup) key(p protocol.PartitionID) sharestate.Key {
	return sharestate.Key{Group: g.id, TopicID: p.Topic, Partition: p.Index}
}

// initialize sets the partitions' start offsets, under the group's epoch. Unless it
// returns an error, it calls done in a later step. A topic counts as initialized
// only with all that was asked for, so that a retry starts the rest in the same way.
func (g *shareGroup) initialize(step *coordinator.Step, starts []sharestate.Start, done func(*coordinator.Step, []error)) error {
	partitions := make([]protocol.PartitionID, len(starts))
	for i, start := range starts {
		partitions[i] = protocol.PartitionID{Topic: start.TopicID, Index: start.Partition}
	}
	next := g.partitions
	next.initializing = with(next.initializing, partitions)
	next.deleting = without(next.deleting, func(id protocol.UUID) bool { return hasTopic(next.initializing, id) })
	if err := g.setPartitions(step, next); err != nil {
		return err
	}
	epoch, store := g.epoch, g.shard.config.Shares
	g.call(step, func(ctx context.Context) []error { return store.Initialize(ctx, epoch, starts) }, func(step *coordinator.Step, errs []error) {
		failed := make(map[protocol.UUID]bool)
		for i, err := range errs {
			failed[partitions[i].Topic] = failed[partitions[i].Topic] || err != nil
		}
		made := with(nil, without(partitions, func(p protocol.PartitionID) bool { return failed[p.Topic] }))
		next := g.partitions
		next.initializing = without(next.initializing, func(p protocol.PartitionID) bool { return containsPartition(made, p) })
		next.initialized = with(next.initialized, made)
		if err := g.setPartitions(step, next); err != nil {
			errs = slices.Repeat([]error{err}, len(errs))
		}
		done(step, errs)
	})
	return nil
}

// deleteState is initialize for deleting the state of whole topics. It gives done an error or nil for each.
func (g *shareGroup) deleteState(step *coordinator.Step, topics []protocol.UUID, done func(*coordinator.Step, map[protocol.UUID]error)) error {
	var keys []sharestate.Key
	outcomes, image := make(map[protocol.UUID]error), g.image()
	for _, id := range topics {
		if _, seen := outcomes[id]; !seen && image.TopicByID(id) != nil {
			for _, index := range allPartitions(image.TopicByID(id)) {
				keys = append(keys, g.key(protocol.PartitionID{Topic: id, Index: index}))
			}
		}
		outcomes[id] = nil
	}
	next := g.partitions.withoutTopics(func(id protocol.UUID) bool { _, doomed := outcomes[id]; return doomed })
	next.deleting = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(next.deleting, topics)), assignor.CompareTopics))
	if err := g.setPartitions(step, next); err != nil {
		return err
	}
	store := g.shard.config.Shares
	g.call(step, func(ctx context.Context) []error { return store.Delete(ctx, keys) }, func(step *coordinator.Step, errs []error) {
		for i, err := range errs {
			if err != nil {
				outcomes[keys[i].TopicID] = err
			}
		}
		g.forgetTopics(step, func(id protocol.UUID) bool { err, doomed := outcomes[id]; return doomed && err == nil })
		done(step, outcomes)
	})
	return nil
}

func (g *shareGroup) call(step *coordinator.Step, send func(context.Context) []error, then func(*coordinator.Step, []error)) {
	g.calling = true
	timeout := g.shard.config.ShareCallTimeout
	step.Go(func(ctx context.Context) func(*coordinator.Step) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		errs := send(ctx)
		return func(step *coordinator.Step) {
			g.calling, g.altering = false, false
			then(step, errs)
			g.flush(step)
			waiting := g.waiting
			g.waiting = nil
			for _, request := range waiting {
				g.shard.whenIdle(step, g.id, request)
			}
		}
	})
}

// whenIdle runs request now, or once the group's call has ended.
func (s *shard) whenIdle(step *coordinator.Step, groupID string, request func(*coordinator.Step)) {
	if g := s.shareGroups[groupID]; g != nil && g.calling {
		g.waiting = append(g.waiting, request)
	} else {
		request(step)
	}
}
