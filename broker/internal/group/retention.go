package group

import (
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

func (s *shard) scheduleRetentionCheck(step *coordinator.Step) {
	if len(s.groups) > 0 && !s.retentionCheck.IsSet() {
		step.Schedule(&s.retentionCheck, s.config.OffsetsRetentionCheckInterval, s.checkRetention)
	}
}

// checkRetention removes offsets that have expired or lost their topic, and
// then the Empty groups that have none left. Nothing expires while a transaction
// has an offset pending for its partition.
func (s *shard) checkRetention(step *coordinator.Step) {
	nowMs := step.Now.UnixMilli()
	for _, id := range s.groupIDs() {
		g := s.groups[id]
		s.removeOffsets(step, id, func(tp TopicPartition, offset storedOffset) bool {
			topicID, exists := s.config.TopicID(tp.Topic)
			return !exists || !offset.belongsTo(topicID) || g.hasExpired(tp.Topic, offset, nowMs) && !s.pending.has(id, tp)
		})
		if g.state == Empty && !s.hasOffsets(id) {
			s.removeGroup(step, g)
		}
	}
	s.scheduleRetentionCheck(step)
}

// hasExpired applies KIP-211 and KIP-496. An offset that members may be using
// never expires. Otherwise its retention runs from when the last member left,
// or from the commit if the group never had members or has moved on to other
// topics.
func (g *classicGroup) hasExpired(topic string, offset storedOffset, nowMs int64) bool {
	sinceMs := offset.committedMs
	switch {
	case g.isSubscribedTo(topic):
		return false
	case g.state == Empty:
		if g.protocolType != "" && g.stateSinceMs != protocol.NoTimestamp {
			sinceMs = g.stateSinceMs
		}
	case g.state != Stable || g.protocolType != consumerProtocolType:
		return false
	}
	if offset.expiresMs != protocol.NoTimestamp {
		return nowMs >= offset.expiresMs
	}
	return nowMs-sinceMs >= g.config.OffsetsRetention.Milliseconds()
}
