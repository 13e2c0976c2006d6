package txn

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
)

const (
	keyType      = 0
	valueVersion = 1
	// previousEpochTag is a tagged field of Ottla's own. Kafka forgets that epoch
	// in a failover, and then fences a producer that only retries. Its tools skip
	// tags that they do not know.
	previousEpochTag = 10000
)

func tombstone(transactionalID string) batch.Record {
	key := kmsg.NewTxnMetadataKey()
	key.Version, key.TransactionalID = keyType, transactionalID
	return batch.Record{Key: key.AppendTo(nil)}
}

func (t *Transaction) record() batch.Record {
	value := kmsg.NewTxnMetadataValue()
	value.Version, value.State, value.TimeoutMillis = valueVersion, t.State, t.TimeoutMs
	value.ProducerID, value.ProducerEpoch = t.ID, t.Epoch
	value.PreviousProducerID, value.NextProducerID = t.previousID, t.nextID
	value.StartTimestamp, value.LastUpdateTimestamp = t.StartedMs, t.updatedMs
	value.ClientTransactionVersion = int16(t.version)
	if t.State != empty {
		value.Topics = ByTopic(t.Partitions, func(name string, indexes []int32) kmsg.TxnMetadataValueTopic {
			topic := kmsg.NewTxnMetadataValueTopic()
			topic.Topic, topic.Partitions = name, indexes
			return topic
		})
	}
	if t.previousEpoch != noEpoch {
		value.UnknownTags.Set(previousEpochTag, binary.BigEndian.AppendUint16(nil, uint16(t.previousEpoch)))
	}
	record := tombstone(t.TransactionalID)
	record.Value = value.AppendTo(nil)
	return record
}

// Replay applies a stored record. It skips the types that a later version may add
// (KIP-915), and the markers that WriteTxnMarkers can put into any topic.
func (s *shard) Replay(in batch.Batch, record batch.Record) error {
	if in.IsControl() || len(record.Key) < 2 || binary.BigEndian.Uint16(record.Key) != keyType {
		return nil
	}
	key, value := kmsg.NewTxnMetadataKey(), kmsg.NewTxnMetadataValue()
	if err := key.ReadFrom(record.Key); err != nil {
		return fmt.Errorf("a transaction's key: %w", err)
	}
	if record.Value == nil {
		delete(s.entries, key.TransactionalID)
		return nil
	}
	if err := value.ReadFrom(record.Value); err != nil {
		return fmt.Errorf("the state of transactional id %q: %w", key.TransactionalID, err)
	}
	s.entries[key.TransactionalID] = &entry{Transaction: decode(key.TransactionalID, &value)}
	return nil
}

func decode(transactionalID string, value *kmsg.TxnMetadataValue) Transaction {
	t := Transaction{
		Producer: Producer{transactionalID, value.ProducerID, value.ProducerEpoch},
		State:    value.State, TimeoutMs: value.TimeoutMillis, StartedMs: value.StartTimestamp,
		updatedMs: value.LastUpdateTimestamp, version: Version(value.ClientTransactionVersion),
		previousID: value.PreviousProducerID, previousEpoch: noEpoch, nextID: value.NextProducerID,
	}
	for _, topic := range value.Topics {
		t.Partitions = AppendPartitions(t.Partitions, topic.Topic, topic.Partitions)
	}
	t.Partitions = Distinct(t.Partitions)
	value.UnknownTags.Each(func(tag uint32, field []byte) {
		if tag == previousEpochTag && len(field) == 2 {
			t.previousEpoch = int16(binary.BigEndian.Uint16(field))
		}
	})
	return t
}
