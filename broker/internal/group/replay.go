package group

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Replay applies a stored record. It skips the record types that only a later
// release writes.
func (s *shard) Replay(in batch.Batch, record batch.Record) error {
	if in.IsControl() {
		if marker, ok := in.Marker(); ok {
			s.endTransaction(marker.ProducerID, marker.Commit)
		}
		return nil
	}
	var err error
	if len(record.Key) < 2 {
		err = errors.New("its key has no type")
	} else {
		switch binary.BigEndian.Uint16(record.Key) {
		case legacyOffsetKeyType, offsetKeyType:
			err = s.replayOffset(in, record)
		case groupKeyType:
			err = s.replayGroup(record)
		case consumerEpochType, consumerAssignmentType:
			err = replayModern(record, false, s.replayConsumerGroup)
		case consumerMemberType, consumerTargetType, consumerHoldingType, consumerRegexType:
			err = replayModern(record, true, s.replayConsumerGroup)
		case shareEpochType, shareAssignmentType, sharePartitionsType:
			err = replayModern(record, false, s.replayShareGroup)
		case shareMemberType, shareTargetType, shareHoldingType:
			err = replayModern(record, true, s.replayShareGroup)
		}
	}
	if err != nil {
		return fmt.Errorf("record at offset %d: %w", in.BaseOffset()+protocol.Offset(record.OffsetDelta), err)
	}
	return nil
}

func (s *shard) replayOffset(in batch.Batch, record batch.Record) error {
	key := kmsg.NewOffsetCommitKey()
	if err := key.ReadFrom(record.Key); err != nil {
		return fmt.Errorf("offset key: %w", err)
	}
	tp := TopicPartition{key.Topic, key.Partition}
	if record.Value == nil {
		s.forgetOffset(key.Group, tp)
		return nil
	}
	value := kmsg.NewOffsetCommitValue()
	if err := value.ReadFrom(record.Value); err != nil {
		return fmt.Errorf("offset value: %w", err)
	}
	offset := storedOffset{
		Position:    Position{protocol.Offset(value.Offset), protocol.LeaderEpoch(value.LeaderEpoch), value.Metadata},
		topicID:     value.TopicID,
		committedMs: value.CommitTimestamp,
		expiresMs:   value.ExpireTimestamp,
	}
	value.UnknownTags.Each(func(tag uint32, field []byte) {
		if tag == expiryTag && len(field) == 8 {
			offset.expiresMs = int64(binary.BigEndian.Uint64(field))
		}
	})
	if !s.hasGroup(key.Group) {
		s.groups[key.Group] = newClassicGroup(s.config, key.Group, record.Timestamp)
	}
	if in.IsTransactional() {
		s.pending.put(in.ProducerID(), offsetKey{key.Group, tp}, offset)
	} else {
		s.putOffset(key.Group, tp, offset)
	}
	return nil
}

func (s *shard) replayGroup(record batch.Record) error {
	key := kmsg.NewGroupMetadataKey()
	if err := key.ReadFrom(record.Key); err != nil {
		return fmt.Errorf("group key: %w", err)
	}
	if record.Value == nil {
		delete(s.groups, key.Group)
		s.keepGroupForOffsets(key.Group)
		return nil
	}
	value := kmsg.NewGroupMetadataValue()
	if err := value.ReadFrom(record.Value); err != nil {
		return fmt.Errorf("group value: %w", err)
	}
	if len(value.Members) > 0 && value.Protocol == nil {
		return errors.New("group value: members without a protocol")
	}
	g := newClassicGroup(s.config, key.Group, value.CurrentStateTimestamp)
	g.generation, g.protocolType, g.protocol = value.Generation, value.ProtocolType, value.Protocol
	for _, stored := range value.Members {
		m := storedMember(stored, *g.protocol)
		g.add(m)
		g.state = Stable
		if value.Leader != nil && *value.Leader == m.MemberID {
			g.leader = m
		}
	}
	g.subscribed, g.owesRebalance = g.readSubscriptions(), g.state == Stable && value.Leader == nil
	s.groups[g.id] = g
	return nil
}

// keepGroupForOffsets follows a group's tombstone. Its offsets outlive it when it changes its type.
func (s *shard) keepGroupForOffsets(id string) {
	if s.hasOffsets(id) && !s.hasGroup(id) {
		s.groups[id] = newClassicGroup(s.config, id, protocol.NoTimestamp)
	}
}

// replayModern gives apply the subject of a key that has one, and a value unless it is a tombstone.
func replayModern(record batch.Record, hasSubject bool, apply func(recordType int16, groupID, subject string, value *decoder)) error {
	key, subject := kbin.Reader{Src: record.Key}, ""
	recordType, groupID := key.Int16(), key.String()
	if hasSubject {
		subject = key.String()
	}
	switch {
	case !key.Ok() || hasSubject && subject == "":
		return errors.New("its key is damaged")
	case record.Value == nil:
		apply(recordType, groupID, subject, nil)
		return nil
	}
	value := decoder{Reader: kbin.Reader{Src: record.Value}}
	if version := value.Int16(); version != 0 {
		return fmt.Errorf("its value is of version %d, which only a later release reads", version)
	}
	apply(recordType, groupID, subject, &value)
	return value.err()
}

// storedMember knows only the protocol in use, since no other is stored.
func storedMember(stored kmsg.GroupMetadataValueMember, protocol string) *member {
	if stored.RebalanceTimeoutMillis == -1 { // version 0 has none
		stored.RebalanceTimeoutMillis = stored.SessionTimeoutMillis
	}
	return &member{
		Identity:         Identity{stored.MemberID, stored.InstanceID},
		clientID:         stored.ClientID,
		clientHost:       stored.ClientHost,
		sessionTimeout:   time.Duration(stored.SessionTimeoutMillis) * time.Millisecond,
		rebalanceTimeout: time.Duration(stored.RebalanceTimeoutMillis) * time.Millisecond,
		protocols:        []Protocol{{protocol, bytes.Clone(stored.Subscription)}},
		assignment:       bytes.Clone(stored.Assignment),
	}
}
