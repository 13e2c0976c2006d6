package txn

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const addPartitionsToTxnVersion = 5

// VerifyOrAdd is [Coordinator.Verify], or with add [Coordinator.Add], on another broker.
func (b *Brokers) VerifyOrAdd(ctx context.Context, broker int32, p Producer, add bool, partitions []Partition) []error {
	req, t := kmsg.NewPtrAddPartitionsToTxnRequest(), kmsg.NewAddPartitionsToTxnRequestTransaction()
	t.TransactionalID, t.ProducerID, t.ProducerEpoch, t.VerifyOnly = p.TransactionalID, p.ID, p.Epoch, !add
	t.Topics = ByTopic(partitions, func(name string, indexes []int32) kmsg.AddPartitionsToTxnRequestTransactionTopic {
		topic := kmsg.NewAddPartitionsToTxnRequestTransactionTopic()
		topic.Topic, topic.Partitions = name, indexes
		return topic
	})
	req.Version, req.Transactions = addPartitionsToTxnVersion, append(req.Transactions, t)
	resp, err := b.Call(ctx, broker, req)
	if err != nil {
		return ForAll(partitions, kerr.NetworkException)
	}
	codes := map[Partition]int16{}
	for _, result := range resp.(*kmsg.AddPartitionsToTxnResponse).Transactions {
		for _, topic := range result.Topics {
			for _, partition := range topic.Partitions {
				codes[Partition{topic.Topic, partition.Partition}] = partition.ErrorCode
			}
		}
	}
	return errorsOf(partitions, codes)
}
