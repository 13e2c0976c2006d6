package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// consumerProtocolType is the one type whose metadata the coordinator reads.
const consumerProtocolType = "consumer"

// supports reports whether the group would still have a protocol in common if
// it took a member with these.
func (g *classicGroup) supports(protocolType string, protocols []Protocol) bool {
	if g.state == Empty {
		return protocolType != "" && len(protocols) > 0
	}
	return protocolType == g.protocolType && slices.ContainsFunc(protocols, g.isCommon)
}

func (g *classicGroup) isCommon(p Protocol) bool { return g.supporters[p.Name] == len(g.members) }

// electProtocol lets each member vote for its favourite among the protocols
// that all support. The group must have members.
func (g *classicGroup) electProtocol() string {
	votes := make(map[string]int)
	var winner string
	for _, m := range g.members {
		name := m.protocols[slices.IndexFunc(m.protocols, g.isCommon)].Name
		votes[name]++
		if lead := votes[name] - votes[winner]; lead > 0 || lead == 0 && tieRank(name) < tieRank(winner) {
			winner = name
		}
	}
	return winner
}

// tieRank breaks a tied vote as Kafka does, where the winner is the first in a
// Java hash table of 16 buckets. A group whose members disagree thus runs the
// same assignor on both.
func tieRank(name string) uint32 {
	hash := uint32(coordinator.HashCode(name))
	return (hash ^ hash>>16) % 16
}

// readSubscriptions returns the topics that the members consume, or nil if the
// group is not one of consumers or some member's metadata is unreadable.
func (g *classicGroup) readSubscriptions() map[string]bool {
	if g.protocolType != consumerProtocolType {
		return nil
	}
	topics := make(map[string]bool)
	for _, m := range g.members {
		// Every version starts like version 0, and later fields are not needed.
		r := kbin.Reader{Src: m.metadata(g.protocol)}
		r.Int16()
		count := r.ArrayLen()
		for range count {
			topics[r.String()] = true
		}
		r.NullableBytes()
		if count < 0 || !r.Ok() {
			return nil
		}
	}
	return topics
}

// isSubscribedTo assumes that consumers with unknown subscriptions read everything.
func (g *classicGroup) isSubscribedTo(topic string) bool {
	if g.subscribed == nil {
		return g.protocolType == consumerProtocolType
	}
	return g.subscribed[topic]
}
