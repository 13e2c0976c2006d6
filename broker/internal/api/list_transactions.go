package api

import (
	"context"
	"regexp"
	"regexp/syntax"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
)

// A pattern needs no right, and 20 KiB of repetitions would compile to millions of steps.
const (
	maxPatternBytes = 1024
	maxPatternSteps = 10_000
)

func compilePattern(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, kerr.InvalidRegularExpression
	}
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err != nil || patternSteps(parsed) > maxPatternSteps {
		return nil, kerr.InvalidRegularExpression
	}
	return regexp.Compile(pattern)
}

// patternSteps is about the size of a pattern with its repetitions written out.
// The parser keeps nested ones to 1,000 in all, so it cannot overflow.
func patternSteps(re *syntax.Regexp) int {
	steps := 1
	if re.Op == syntax.OpLiteral {
		steps = len(re.Rune)
	}
	for _, sub := range re.Sub {
		steps += patternSteps(sub)
	}
	return steps * max(re.Min, re.Max, 1)
}

// listTransactions serves ListTransactions v0-2. Each broker lists the ids that it coordinates.
//
//	v1  a filter on duration
//	v2  a pattern that the whole transactional id must match, in RE2's syntax
func (h *Handler) listTransactions(ctx context.Context, from conn.Client, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp := kmsg.NewPtrListTransactionsResponse()
	filter := txn.Filter{States: map[string]bool{}, ProducerIDs: map[int64]bool{}, LongerThanMs: req.DurationFilterMillis}
	if pattern := req.TransactionalIDPattern; pattern != nil && *pattern != "" {
		var err error
		if filter.Pattern, err = compilePattern(*pattern); err != nil {
			resp.ErrorCode = kerr.InvalidRegularExpression.Code
			return resp
		}
		filter.Pattern.Longest()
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
