package replica

import (
	"context"
	"slices"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

func (s *Set) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.controller.Updates():
			s.reconcile()
		case <-s.discarded.waker:
			s.reconcile()
			s.copyAnew(s.discarded.take())
		}
	}
}

// reconcile moves the partitions to the controller's newest image. It publishes
// the image only then, so a client that sees a partition can use it.
func (s *Set) reconcile() {
	previous, image := s.applied.Load(), s.controller.Image()
	var deleted []protocol.UUID
	var dropped []*metadata.Topic
	var gone []protocol.PartitionID
	reconfigured := s.reconfigure(image)
	for before, after := range image.Changes(previous.image) {
		if after == nil {
			deleted, dropped = append(deleted, before.ID), append(dropped, before)
		} else if !reconfigured {
			gone = s.host(after, gone)
		}
	}
	if reconfigured { // any topic's defaults may have changed
		for topic := range image.Topics() {
			gone = s.host(topic, gone)
		}
	}
	s.applied.Store(&applied{image, make(chan struct{})})
	for _, topic := range dropped {
		for i := range topic.Partitions {
			gone = s.drop(topic, int32(i), gone)
		}
	}
	s.startFollowing()
	if len(deleted) > 0 {
		s.hooks.Deleted(deleted...)
	}
	close(previous.superseded)
	s.remove(gone)
}

// host updates a topic's partitions, and adds to gone those that have moved away.
func (s *Set) host(topic *metadata.Topic, gone []protocol.PartitionID) []protocol.PartitionID {
	values := s.Config().Topic(topic.Configs, topic.Partitions[0].ReplicationFactor())
	if topic.Name == protocol.ShareGroupStateTopic { // only its coordinator knows what may go
		values.Delete, values.Compact = false, false
	}
	settings := newSettings(values)
	for i, state := range topic.Partitions {
		id := protocol.PartitionID{Topic: topic.ID, Index: int32(i)}
		if !slices.Contains(state.Replicas, s.nodeID) {
			gone = s.drop(topic, id.Index, gone)
			continue
		}
		p := s.partition(id)
		if p == nil {
			p = s.open(id, topic.Name)
		}
		newEpoch := p.update(state, settings)
		s.mu.Lock()
		s.partitions[id] = p
		s.mu.Unlock()
		if newEpoch {
			s.changeRole(topic, p, state)
		}
	}
	return gone
}

func (s *Set) open(id protocol.PartitionID, topic string) *Partition {
	p := &Partition{set: s, id: id}
	p.state.Leader, p.state.LeaderEpoch = metadata.NoLeader, protocol.NoLeaderEpoch
	p.log = s.dir.Log(id, topic, p.advance)
	p.watermark.offset = p.log.HighWatermark()
	return p
}

func (s *Set) changeRole(topic *metadata.Topic, p *Partition, state metadata.Partition) {
	s.stopFollowing(p.id)
	var leader *Leader
	if v, err := p.view(state.LeaderEpoch); v.IsLeader { // even if its log is offline
		leader = &Leader{v}
	} else if state.Leader != metadata.NoLeader && err == nil {
		s.toFollow = append(s.toFollow, p)
	}
	if _, err := p.log.Offsets(); err != nil && len(state.Replicas) > 1 {
		s.damaged.add(p)
	}
	s.hooks.Leadership(topic, p.id.Index, leader)
}

func (s *Set) stopFollowing(id protocol.PartitionID) {
	for _, f := range s.fetchers {
		f.remove(id)
	}
}

// startFollowing comes after the image is published, which has the leaders' addresses.
func (s *Set) startFollowing() {
	for _, p := range s.toFollow {
		leader := p.state.Leader // only this goroutine changes the state
		if s.fetchers[leader] == nil {
			f := newFetcher(s, leader)
			s.fetchers[leader] = f
			s.workers.Go(func() { f.run(s.running) })
		}
		s.fetchers[leader].add(p, p.state.LeaderEpoch)
	}
	s.toFollow = nil
}

// drop takes a partition out of service, if it is hosted, and adds it to gone.
func (s *Set) drop(topic *metadata.Topic, index int32, gone []protocol.PartitionID) []protocol.PartitionID {
	id := protocol.PartitionID{Topic: topic.ID, Index: index}
	s.mu.Lock()
	p := s.partitions[id]
	delete(s.partitions, id)
	s.mu.Unlock()
	if p == nil {
		return gone
	}
	p.delete()
	s.stopFollowing(id)
	s.hooks.Leadership(topic, index, nil)
	return append(gone, id)
}

// copyAnew replaces damaged replicas, which count for nothing any more, with empty ones.
func (s *Set) copyAnew(partitions []*Partition) {
	for _, p := range partitions {
		if topic, _ := s.Image().Partition(p.id); topic != nil && s.partition(p.id) == p {
			s.logger.Warn("discarding an offline replica, to copy it from the leader", "topic", topic.Name, "partition", p.id.Index)
			s.remove(s.drop(topic, p.id.Index, nil))
			s.host(topic, nil)
		}
	}
	s.startFollowing()
}

// removeStrays removes what was deleted or moved while the broker was down. It leaves what the
// image has never heard of: metadata from a backup must not cost any records.
func (s *Set) removeStrays() {
	var gone []protocol.PartitionID
	for id, path := range s.dir.Unopened() {
		if _, moved := s.Image().Partition(id); moved != nil || slices.Contains(s.Image().DeletedTopics, id.Topic) {
			gone = append(gone, id)
		} else if path != "" {
			s.logger.Warn("leaving a partition that the metadata does not know; restore newer metadata, or remove the folder", "path", path)
		}
	}
	s.remove(gone)
}

func (s *Set) remove(ids []protocol.PartitionID) {
	if len(ids) == 0 {
		return
	}
	if err := s.dir.Remove(ids); err != nil {
		s.logger.Error("cannot remove a partition's files; the next start tries again", "cause", err)
	}
}
