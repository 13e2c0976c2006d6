package group

import (
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// SeedGroup returns the record of a group whose last member left at that time.
func SeedGroup(id, protocolType string, sinceMs int64) batch.Record {
	g := newClassicGroup(nil, id, sinceMs)
	g.protocolType = protocolType
	return g.record()
}

// SeedOffset returns the record of an offset that was committed at that time.
func SeedOffset(groupID string, tp TopicPartition, topicID protocol.UUID, position Position, committedMs int64) batch.Record {
	return offsetRecord(groupID, tp, storedOffset{position, topicID, committedMs, protocol.NoTimestamp})
}
