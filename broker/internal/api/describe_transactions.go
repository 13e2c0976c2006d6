package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// describeTransactions serves DescribeTransactions v0.
func (h *Handler) describeTransactions(ctx context.Context, req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range req.TransactionalIDs {
		t, err := h.transactions.Describe(ctx, id)
		state := kmsg.NewDescribeTransactionsResponseTransactionState()
		state.TransactionalID, state.ErrorCode = id, protocol.Code(err)
		if err == nil {
			state.ProducerID, state.ProducerEpoch, state.State = t.ID, t.Epoch, t.State.String()
			state.TimeoutMillis, state.StartTimestamp = t.TimeoutMs, t.StartedMs
			state.Topics = txn.ByTopic(t.Partitions, func(name string, indexes []int32) kmsg.DescribeTransactionsResponseTransactionStateTopic {
				topic := kmsg.NewDescribeTransactionsResponseTransactionStateTopic()
				topic.Topic, topic.Partitions = name, indexes
				return topic
			})
		}
		resp.TransactionStates = append(resp.TransactionStates, state)
	}
	return resp
}
