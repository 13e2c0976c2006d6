package group

import (
	"time"

	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/protocol"
)

func (s *shard) scheduleRetentionCheck(step *coordinator.Step) {
	if s.groupCount() > 0 && !s.retentionCheck.IsSet() {
		step.Schedule(&s.retentionCheck, s.config.OffsetsRetentionCheckInterval, s.checkRetention)
	}
}

func (s *shard) cancelIdleRetentionCheck(step *coordinator.Step) {
	if s.groupCount() == 0 {
		step.Cancel(&s.retentionCheck)
	}
}

// checkRetention removes offsets that have expired or lost their topic, and
// then the Empty groups that have none left. Nothing expires while a transaction
// has an offset pending for its partition.
func (s *shard) checkRetention(step *coordinator.Step) {
	nowMs, image := step.Now.UnixMilli(), s.config.Image()
	check := func(id string, isEmpty bool, hasExpired func(string, storedOffset, int64) bool) {
		s.removeOffsets(step, id, func(tp TopicPartition, offset storedOffset) bool {
			topic := image.Topic(tp.Topic)
			return topic == nil || !offset.belongsTo(topic.ID) || hasExpired(tp.Topic, offset, nowMs) && !s.pending.has(id, tp)
		})
		if isEmpty && !s.hasOffsets(id) {
			s.removeGroup(step, id)
		}
	}
	for _, g := range inOrder(s.groups) {
		check(g.id, g.state == Empty, g.hasExpired)
	}
	for _, g := range inOrder(s.consumerGroups) {
		check(g.id, len(g.members) == 0, g.hasExpired)
	}
	for _, g := range inOrder(s.shareGroups) {
		g.forgetTopics(step, func(id protocol.UUID) bool { return image.TopicByID(id) == nil })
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
	return offset.hasOutlived(sinceMs, nowMs, g.config.OffsetsRetention)
}

// hasOutlived prefers the expiry that the client chose.
func (o storedOffset) hasOutlived(sinceMs, nowMs int64, retention time.Duration) bool {
	if o.expiresMs != protocol.NoTimestamp {
		return nowMs >= o.expiresMs
	}
	return nowMs-sinceMs >= retention.Milliseconds()
}
