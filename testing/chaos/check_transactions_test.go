package chaos

import (
	"slices"
	"testing"
)

// The transactions of transactionalHistory. Only the first was committed.
const (
	committedTxn = 1 + iota
	abortedTxn
	doubtfulTxn
)

func copyOf(input sighting, serial int, partition int32, offset int64) copySighting {
	return copySighting{sighting{place{partition, offset}, input.value, 10}, txnID{0, serial}}
}

func transactionalHistory() *history {
	h := soundHistory()
	in := h.final[0]
	h.transactions = []transaction{
		{txnID{0, committedTxn}, 2, surelyCommitted, 5}, {txnID{0, abortedTxn}, 1, neverCommitted, 0}, {txnID{0, doubtfulTxn}, 1, maybeCommitted, 7},
	}
	h.finalCopies = map[int32][]copySighting{}
	for p := range int32(partitions) {
		h.finalCopies[p] = []copySighting{copyOf(in[0], committedTxn, p, 0), copyOf(in[1], committedTxn, p, 1)}
	}
	h.consumedCopies, h.copied = slices.Clone(h.finalCopies[0]), []place{{0, 2}}
	return h
}

func TestCheckerReadsDoctoredTransactions(t *testing.T) {
	stored := func(h *history, input, serial int, in ...int32) {
		for _, p := range in {
			h.finalCopies[p] = append(h.finalCopies[p], copyOf(h.final[0][input], serial, p, 5))
		}
	}
	consumed := func(serial int) func(*history) {
		return func(h *history) { add(h, &h.consumedCopies, copyOf(h.final[0][2], serial, 0, 5)) }
	}
	for name, c := range map[string]struct {
		doctor func(*history)
		want   string
	}{
		"a commit in doubt that failed":    {func(*history) {}, ""},
		"a commit in doubt that succeeded": {func(h *history) { stored(h, 2, doubtfulTxn, 0, 1); h.copied[0].offset++ }, ""},
		"an abort that was committed":      {func(h *history) { stored(h, 2, abortedTxn, 0, 1); h.copied[0].offset++ }, "aborted read"},
		"a glimpse of an aborted record":   {consumed(abortedTxn), "aborted read"},
		"a glimpse of a failed commit":     {consumed(doubtfulTxn), "aborted read"},
		"a read before the commit":         {func(h *history) { h.consumedCopies[0].at = 4 }, "uncommitted read"},
		"a committed record dropped":       {func(h *history) { h.consumedCopies = h.consumedCopies[1:] }, "skipped read"},
		"a consumer that is behind":        {func(h *history) { h.consumedCopies = h.consumedCopies[:1] }, ""},
		"an acknowledged commit undone":    {func(h *history) { h.transactions[2].outcome = surelyCommitted }, "lost transaction"},
		"a commit in one partition":        {func(h *history) { stored(h, 2, doubtfulTxn, 1) }, "torn transaction, not exactly once"},
		"records without their offset":     {func(h *history) { stored(h, 2, doubtfulTxn, 0, 1) }, "not exactly once"},
		"an offset without its records":    {func(h *history) { h.copied[0].offset++ }, "not exactly once"},
		"one input copied twice":           {func(h *history) { stored(h, 1, doubtfulTxn, 0, 1); h.copied[0].offset++ }, "not exactly once"},
		"a stuck last stable offset":       {func(h *history) { delete(h.finalCopies, 1); add(h, &h.hanging, "there") }, "hanging transaction"},
	} {
		h := transactionalHistory()
		c.doctor(h)
		if got := verdict(h); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
