package api

import (
	"context"
	"regexp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/pattern"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// A pattern needs no right, so its limits are low.
const (
	maxPatternBytes = 1024
	maxPatternParts = 10_000
)

func compilePattern(expression string) (*regexp.Regexp, error) {
	if len(expression) > maxPatternBytes {
		return nil, kerr.InvalidRegularExpression
	}
	return pattern.Compile(expression, maxPatternParts)
}

// listTransactions serves ListTransactions v0-2. Each broker lists the ids that it coordinates.
//
//	v1  a filter on duration
//	v2  a pattern that the whole transactional id must match, in RE2's syntax
func (h *Handler) listTransactions(ctx context.Context, from conn.Client, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp := kmsg.NewPtrListTransactionsResponse()
	filter := txn.Filter{States: map[string]bool{}, ProducerIDs: map[int64]bool{}, LongerThanMs: req.DurationFilterMillis}
	if expression := req.TransactionalIDPattern; expression != nil && *expression != "" {
		var err error
		if filter.Pattern, err = compilePattern(*expression); err != nil {
			resp.ErrorCode = kerr.InvalidRegularExpression.Code
			return resp
		}
	}
	for _, name := range req.StateFilters {
		if !filter.States[name] && !txn.IsState(name) {
			resp.UnknownStateFilters = append(resp.UnknownStateFilters, name)
		}
		filter.States[name] = true
	}
	for _, id := range req.ProducerIDFilters {
		filter.ProducerIDs[id] = true
	}
	transactions, err := h.transactions.List(ctx, filter)
	resp.ErrorCode = protocol.Code(err)
	for _, t := range transactions {
		if !h.allows(from, auth.Describe, auth.TransactionalID(t.TransactionalID)) {
			continue
		}
		listed := kmsg.NewListTransactionsResponseTransactionState()
		listed.TransactionalID, listed.ProducerID, listed.TransactionState = t.TransactionalID, t.ID, t.State.String()
		resp.TransactionStates = append(resp.TransactionStates, listed)
	}
	return resp
}
