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
		}
	}
}

// reconcile moves the partitions to the controller's newest image. It publishes
// the image only then, so a client that sees a partition can use it.
func (s *Set) reconcile() {
	previous, image := s.applied.Load(), s.controller.Image()
	var deleted []protocol.UUID
	var dropped []*metadata.Topic
	for before, after := range image.Changes(previous.image) {
		if after == nil {
			deleted, dropped = append(deleted, before.ID), append(dropped, before)
		} else {
			s.host(after)
		}
	}
	s.applied.Store(&applied{image, make(chan struct{})})
	var gone []protocol.PartitionID
	for _, topic := range dropped {
		gone = s.drop(topic, gone)
	}
	if len(deleted) > 0 {
		s.hooks.Deleted(deleted...)
	}
	close(previous.superseded)
	s.remove(gone)
}

func (s *Set) host(topic *metadata.Topic) {
	settings := newSettings(s.config.Topic(topic.Configs, len(topic.Partitions[0].Replicas)))
	for i, state := range topic.Partitions {
		if !slices.Contains(state.Replicas, s.nodeID) {
			continue
		}
		id := protocol.PartitionID{Topic: topic.ID, Index: int32(i)}
		p := s.partition(id)
		if p == nil {
			p = s.open(id, topic.Name)
		}
		if p.update(state, settings) {
			var leading *Leader
			if leader, _ := p.Lead(state.LeaderEpoch); leader.partition != nil { // even if its log is offline
				leading = &leader
			}
			s.hooks.Leadership(topic, id.Index, leading)
		}
		s.mu.Lock()
		s.partitions[id] = p
		s.mu.Unlock()
	}
}

func (s *Set) open(id protocol.PartitionID, topic string) *Partition {
	p := &Partition{set: s}
	p.state.Leader, p.state.LeaderEpoch = metadata.NoLeader, protocol.NoLeaderEpoch
	p.log = s.dir.Log(id, topic, p.advance)
	return p
}

// drop takes a deleted topic's partitions out of service, and adds them to gone.
func (s *Set) drop(topic *metadata.Topic, gone []protocol.PartitionID) []protocol.PartitionID {
	for i := range topic.Partitions {
		id := protocol.PartitionID{Topic: topic.ID, Index: int32(i)}
		s.mu.Lock()
		p := s.partitions[id]
		delete(s.partitions, id)
		s.mu.Unlock()
		if p != nil {
			p.delete()
			s.hooks.Leadership(topic, id.Index, nil)
			gone = append(gone, id)
		}
	}
	return gone
}

// removeStrays finishes the removals that a crash interrupted. It leaves what the
// image has never heard of: metadata from a backup must not cost any records.
func (s *Set) removeStrays() {
	var gone []protocol.PartitionID
	for id, path := range s.dir.Unopened() {
		if slices.Contains(s.Image().DeletedTopics, id.Topic) {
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
		s.logger.Error("cannot remove a deleted topic's files; the next start tries again", "cause", err)
	}
}
