package group

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A key starts with its record's type.
const (
	legacyOffsetKeyType = 0
	offsetKeyType       = 1
	groupKeyType        = 2
)

// The versions of the values that are written.
const (
	offsetValueVersion = 4
	groupValueVersion  = 3
)

// expiryTag is a tagged field of Ottla's own, for an expiry that the client
// chose. Kafka falls back to version 1 for that and loses the topic id. Its
// tools skip tags that they do not know.
const expiryTag = 10000

func offsetTombstone(groupID string, tp TopicPartition) batch.Record {
	key := kmsg.NewOffsetCommitKey()
	key.Version, key.Group, key.Topic, key.Partition = offsetKeyType, groupID, tp.Topic, tp.Partition
	return batch.Record{Key: key.AppendTo(nil)}
}

func offsetRecord(groupID string, tp TopicPartition, offset storedOffset) batch.Record {
	value := kmsg.NewOffsetCommitValue()
	value.Version = offsetValueVersion
	value.Offset = int64(offset.Offset)
	value.LeaderEpoch = int32(offset.LeaderEpoch)
	value.Metadata = offset.Metadata
	value.CommitTimestamp = offset.committedMs
	value.TopicID = offset.topicID
	if offset.expiresMs != protocol.NoTimestamp {
		value.UnknownTags.Set(expiryTag, binary.BigEndian.AppendUint64(nil, uint64(offset.expiresMs)))
	}
	return withValue(offsetTombstone(groupID, tp), value.AppendTo(nil))
}

func groupTombstone(groupID string) batch.Record {
	key := kmsg.NewGroupMetadataKey()
	key.Version, key.Group = groupKeyType, groupID
	return batch.Record{Key: key.AppendTo(nil)}
}

// record describes a group that is Empty or Stable. One that owes a rebalance names no leader.
func (g *classicGroup) record() batch.Record {
	value := kmsg.NewGroupMetadataValue()
	value.Version = groupValueVersion
	value.ProtocolType = g.protocolType
	value.Generation = g.generation
	value.Protocol = g.protocol
	value.CurrentStateTimestamp = g.stateSinceMs
	if g.leader != nil && !g.owesRebalance {
		value.Leader = &g.leader.MemberID
	}
	for _, m := range g.members {
		stored := kmsg.NewGroupMetadataValueMember()
		stored.MemberID, stored.InstanceID = m.MemberID, m.InstanceID
		stored.ClientID, stored.ClientHost = m.clientID, m.clientHost
		stored.RebalanceTimeoutMillis = int32(m.rebalanceTimeout.Milliseconds())
		stored.SessionTimeoutMillis = int32(m.sessionTimeout.Milliseconds())
		stored.Subscription, stored.Assignment = m.metadata(g.protocol), m.assignment
		value.Members = append(value.Members, stored)
	}
	return withValue(groupTombstone(g.id), value.AppendTo(nil))
}

// withValue relies on every string fitting the protocol: kmsg encodes nothing
// otherwise, and the record would delete what it was meant to store.
func withValue(record batch.Record, value []byte) batch.Record {
	if record.Key == nil || value == nil {
		panic("group: a string is too long to store")
	}
	record.Value = value
	return record
}
