// Package protocol is Kafka's wire protocol around kmsg: frames, headers, the
// table of served versions, error codes, and responses that carry file ranges.
// It holds no state, so all of it is safe for concurrent use.
package protocol

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
)

// An Offset numbers a record within its partition.
type Offset int64

// NoOffset is the protocol's value for an unknown offset.
const NoOffset Offset = -1

// A LeaderEpoch counts the leaderships of a partition.
type LeaderEpoch int32

// NoLeaderEpoch is the protocol's value for an unknown epoch.
const NoLeaderEpoch LeaderEpoch = -1

// NoTimestamp is the protocol's value for an unknown time.
const NoTimestamp int64 = -1

// A UUID identifies a topic, a cluster or a directory. The zero value means none.
type UUID [16]byte

// NewUUID returns a random id whose text does not start with a hyphen, which
// command lines would take for a flag.
func NewUUID() UUID {
	for {
		var id UUID
		_, _ = rand.Read(id[:]) // documented never to fail
		if id.String()[0] != '-' {
			return id
		}
	}
}

// String spells the id as Kafka does.
func (id UUID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id UUID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *UUID) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || len(raw) != len(id) {
		return fmt.Errorf("%q is not a 16-byte id in URL-safe base64", text)
	}
	copy(id[:], raw)
	return nil
}

// A PartitionID names a partition by topic id, so that a re-created topic
// never inherits anything from its predecessor.
type PartitionID struct {
	Topic UUID
	Index int32
}

// Kafka's internal topics.
const (
	ConsumerOffsetsTopic  = "__consumer_offsets"
	TransactionStateTopic = "__transaction_state"
	ShareGroupStateTopic  = "__share_group_state"
)

// IsInternalTopic reports whether only coordinators may write to the topic.
func IsInternalTopic(name string) bool {
	return name == ConsumerOffsetsTopic || name == TransactionStateTopic || name == ShareGroupStateTopic
}
