package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// describeTransactions serves DescribeTransactions v0.
func (h *Handler) describeTransactions(ctx context.Context, from conn.Client, req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range req.TransactionalIDs {
		var t txn.Transaction
		err := h.check(from, auth.Describe, auth.TransactionalID(id))
		if err == nil {
			t, err = h.transactions.Describe(ctx, id)
		}
		state := kmsg.NewDescribeTransactionsResponseTransactionState()
		state.TransactionalID, state.ErrorCode = id, protocol.Code(err)
		if err == nil {
			state.ProducerID, state.ProducerEpoch, state.State = t.ID, t.Epoch, t.State.String()
			state.TimeoutMillis, state.StartTimestamp = t.TimeoutMs, t.StartedMs
			shown := slices.DeleteFunc(slices.Clone(t.Partitions), func(p txn.Partition) bool { return !h.allows(from, auth.Describe, auth.Topic(p.Topic)) })
			state.Topics = txn.ByTopic(shown, func(name string, indexes []int32) kmsg.DescribeTransactionsResponseTransactionStateTopic {
				topic := kmsg.NewDescribeTransactionsResponseTransactionStateTopic()
				topic.Topic, topic.Partitions = name, indexes
				return topic
			})
		}
		resp.TransactionStates = append(resp.TransactionStates, state)
	}
	return resp
}
