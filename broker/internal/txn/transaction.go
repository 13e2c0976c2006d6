package txn

import (
	"cmp"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A State is where a transactional id stands.
type State = kmsg.TransactionState

// The states that are stored. Kafka's other two last only while it writes.
const (
	empty          = kmsg.TransactionStateEmpty
	ongoing        = kmsg.TransactionStateOngoing
	prepareCommit  = kmsg.TransactionStatePrepareCommit
	prepareAbort   = kmsg.TransactionStatePrepareAbort
	completeCommit = kmsg.TransactionStateCompleteCommit
	completeAbort  = kmsg.TransactionStateCompleteAbort
)

// A Version is the transaction.version that a request is made under.
type Version int16

const (
	// Classic keeps a producer's epoch from one transaction to the next.
	Classic Version = 0
	// EpochBump raises it at every end, which fences late requests (KIP-890).
	EpochBump Version = 2
)

const (
	noProducerID = -1
	noEpoch      = -1
	// lastEpoch is the highest that a producer is given. One more is left to fence it with.
	lastEpoch = math.MaxInt16 - 1
)

// A Producer is who a request claims to come from.
type Producer struct {
	TransactionalID string
	ID              int64
	Epoch           int16
}

// A Partition goes by its topic's name, as in Kafka's records.
type Partition struct {
	Topic string
	Index int32
}

func comparePartitions(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// Distinct sorts partitions in place, and drops those that are repeated.
func Distinct(partitions []Partition) []Partition {
	slices.SortFunc(partitions, comparePartitions)
	return slices.Compact(partitions)
}

// ForAll returns err once for each partition.
func ForAll(partitions []Partition, err error) []error {
	return slices.Repeat([]error{err}, len(partitions))
}

// ByTopic groups each run of one topic's partitions, in the form that build gives it.
func ByTopic[T any](partitions []Partition, build func(topic string, indexes []int32) T) []T {
	topics := []T{}
	var indexes []int32
	for i, p := range partitions {
		indexes = append(indexes, p.Index)
		if i+1 == len(partitions) || partitions[i+1].Topic != p.Topic {
			topics, indexes = append(topics, build(p.Topic, indexes)), nil
		}
	}
	return topics
}

// AppendPartitions appends those of one topic.
func AppendPartitions(partitions []Partition, topic string, indexes []int32) []Partition {
	for _, index := range indexes {
		partitions = append(partitions, Partition{topic, index})
	}
	return partitions
}

// A Transaction is the stored state of one transactional id.
type Transaction struct {
	Producer
	State      State
	TimeoutMs  int32
	StartedMs  int64       // -1 in Empty
	Partitions []Partition // sorted, and never changed in place

	updatedMs int64
	version   Version
	// previousID and previousEpoch tell a retry from a fenced producer.
	previousID    int64
	previousEpoch int16
	nextID        int64 // takes over when this transaction completes, if the epochs are used up
}

func (t *Transaction) isEnding() bool { return t.State == prepareCommit || t.State == prepareAbort }

func (t *Transaction) isExhausted() bool { return t.Epoch >= lastEpoch }

func (t *Transaction) includes(p Partition) bool {
	_, found := slices.BinarySearchFunc(t.Partitions, p, comparePartitions)
	return found
}

// raised returns the epoch that fences the current one.
func (t *Transaction) raised() int16 { return min(t.Epoch, lastEpoch) + 1 }

// successor returns the producer as it will be once the transaction is complete.
func (t *Transaction) successor() Producer {
	if t.nextID != noProducerID {
		return Producer{t.TransactionalID, t.nextID, 0}
	}
	return t.Producer
}
