// Package metadata is the cluster's state as the controller has committed it:
// the records that change it, the image that they add up to, and the stored
// form of both.
//
// An Image never changes, and nor does anything reachable from one, so any
// number of goroutines may read it without a lock. Applying records makes a new
// image that shares all that they left alone. It does no I/O, reads no clock and
// draws no random number, so every node that applies the same entries holds the
// same image.
package metadata

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"

	"github.com/ottla/ottla/protocol"
)

// An Image is the cluster's metadata at one version. The zero value is the
// image before the first entry.
type Image struct {
	ClusterID string
	// Version rises by one with each applied entry.
	Version uint64
	// LastBrokerEpoch is the highest epoch that any broker has been given.
	LastBrokerEpoch int64
	// NextProducerID is the first id that no broker has been given.
	NextProducerID int64
	// DeletedTopics are the latest deletions, oldest first. They let a broker tell
	// a folder that it should remove from one that this image is too old to know.
	DeletedTopics []protocol.UUID
	// Controllers are the voters that are known not to be brokers.
	Controllers []int32

	// PartitionCount counts those of all topics.
	PartitionCount int
	ACLs           ACLs

	credentials btree.Map[string, Credential]
	quotas      btree.Map[string, Quotas]

	featureLevels map[string]int16 // those that were set
	brokerConfigs map[int32]map[string]string
	groupConfigs  btree.Map[string, *GroupConfigs]

	brokers btree.Map[int32, *Broker]
	byName  btree.Map[string, *Topic]
	byID    btree.Map[string, *Topic] // keyed by the id's 16 bytes
	// byCollision holds the topics whose names have a '.' or '_', keyed by
	// collisionPrefix and then name.
	byCollision btree.Map[string, *Topic]
	history     *step
}

// Topic returns the topic of that name, or nil.
func (m *Image) Topic(name string) *Topic {
	topic, _ := m.byName.Get(name)
	return topic
}

// TopicByID returns the topic with that id, or nil.
func (m *Image) TopicByID(id protocol.UUID) *Topic {
	topic, _ := m.byID.Get(string(id[:]))
	return topic
}

// Partition returns the partition with that id and its topic, or two nils.
func (m *Image) Partition(id protocol.PartitionID) (*Topic, *Partition) {
	if topic := m.TopicByID(id.Topic); topic.HasPartition(id.Index) {
		return topic, &topic.Partitions[id.Index]
	}
	return nil, nil
}

// CollidingTopic returns a topic whose name has a '.' or '_' and equals name
// once the two characters are taken for the same, or nil.
func (m *Image) CollidingTopic(name string) (found *Topic) {
	prefix := collisionPrefix(name)
	m.byCollision.Ascend(prefix, func(key string, topic *Topic) bool {
		if strings.HasPrefix(key, prefix) {
			found = topic
		}
		return false
	})
	return found
}

// collisionPrefix ends in a character that no topic name has.
func collisionPrefix(name string) string { return strings.ReplaceAll(name, ".", "_") + "/" }

// Topics yields every topic in name order.
func (m *Image) Topics() iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		m.byName.Scan(func(_ string, topic *Topic) bool { return yield(topic) })
	}
}

// Broker returns the registered broker with that id, or nil.
func (m *Image) Broker(id int32) *Broker {
	broker, _ := m.brokers.Get(id)
	return broker
}

// Brokers yields every registered broker, fenced or not, in id order.
func (m *Image) Brokers() iter.Seq[*Broker] {
	return func(yield func(*Broker) bool) {
		m.brokers.Scan(func(_ int32, broker *Broker) bool { return yield(broker) })
	}
}
