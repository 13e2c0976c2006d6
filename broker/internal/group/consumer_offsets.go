package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// checkCommitter takes an old epoch from a member that has held every committed
// partition since then (KIP-1251). A commit is no heartbeat here.
func (g *consumerGroup) checkCommitter(req *CommitRequest, transactional bool) error {
	if req.Generation < 0 && len(g.members) == 0 || transactional && req.Generation == -1 && req.Identity == (Identity{}) {
		return nil
	}
	m := g.members[req.MemberID]
	switch {
	case m == nil:
		return g.unknownMember(req.MemberID)
	case req.PredatesEpochs && !transactional && m.profile.classic == nil:
		return kerr.UnsupportedVersion
	case req.Generation == m.epoch, req.Generation < m.epoch && g.hasHeldAll(m, req):
		return nil
	case req.PredatesEpochs:
		return kerr.IllegalGeneration
	}
	return m.staleEpoch()
}

func (g *consumerGroup) hasHeldAll(m *consumerMember, req *CommitRequest) bool {
	for _, commit := range req.Commits {
		p := protocol.PartitionID{Topic: commit.TopicID, Index: commit.Partition}
		since, held := m.holding.assigned.epochOf(p)
		if !held {
			since, held = m.holding.revoking.epochOf(p)
		}
		if (!held || req.Generation < since) && !commit.isTooLarge(g.shard.config) {
			return false
		}
	}
	return true
}

func (m *consumerMember) staleEpoch() error {
	if m.profile.classic != nil {
		return kerr.IllegalGeneration
	}
	return kerr.StaleMemberEpoch
}

// checkFetcher lets through whoever names no member, as tools do.
func (g *consumerGroup) checkFetcher(req *FetchRequest) error {
	if req.MemberID == nil && req.MemberEpoch < 0 {
		return nil
	}
	if req.MemberID == nil || g.members[*req.MemberID] == nil {
		return kerr.UnknownMemberID
	}
	if m := g.members[*req.MemberID]; m.epoch != req.MemberEpoch {
		return m.staleEpoch()
	}
	return nil
}

func (g *consumerGroup) isSubscribedTo(topic string) bool { return g.subscribed[topic] > 0 }

// hasExpired counts from the commit, once no member wants the topic.
func (g *consumerGroup) hasExpired(topic string, offset storedOffset, nowMs int64) bool {
	return !g.isSubscribedTo(topic) && offset.hasOutlived(offset.committedMs, nowMs, g.shard.config.OffsetsRetention)
}
