package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// Totals count what runs have been through, by name.
type Totals map[string]int

func (t Totals) String() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		lines = append(lines, fmt.Sprintf("%8d %s", t[name], name))
	}
	return strings.Join(lines, "\n")
}

// judge fails the test for each violation, and names the file that has the story.
func judge(t *testing.T, h *history) {
	t.Helper()
	violations := check(h)
	for _, v := range violations {
		t.Errorf("%s: %s", v.kind, v.detail)
	}
	if len(violations) == 0 {
		return
	}
	if path, err := save(h, violations); err != nil {
		t.Errorf("cannot save the history: %v", err)
	} else {
		t.Errorf("the schedule, the brokers' logs and the history are in %s", path)
	}
}

func save(h *history, violations []violation) (path string, err error) {
	var text bytes.Buffer
	section(&text, "violations", violations)
	section(&text, "schedule", h.schedule)
	section(&text, "logs", []string{string(h.logs)})
	section(&text, "acknowledged", h.acknowledged)
	section(&text, "consumed", h.consumed)
	section(&text, "watermarks", h.watermarks)
	section(&text, "groups", h.groups)
	for partition, log := range h.final {
		section(&text, fmt.Sprint("final read of partition ", partition), log)
	}
	for _, replica := range h.replicas {
		section(&text, fmt.Sprintf("%s on broker %d", replica.partition, replica.broker), replica.batches)
	}
	section(&text, "transactions", h.transactions)
	section(&text, "consumed copies", h.consumedCopies)
	for partition, log := range h.finalCopies {
		section(&text, fmt.Sprint("final read of the copies in partition ", partition), log)
	}
	section(&text, "copiers' offsets", h.copied)
	section(&text, "updates", h.updates)
	for _, log := range h.compacted {
		section(&text, fmt.Sprintf("%s up to offset %d, as %s has it", log.partition, log.end, log.holder), log.records)
	}
	section(&text, "leases", h.leases)
	section(&text, "revocations", h.revocations)
	section(&text, "members' commits", h.memberCommits)
	section(&text, "deliveries", h.deliveries)
	section(&text, "settlements", h.settlements)
	section(&text, "unanswered share fetches", h.lostFetches)
	section(&text, "the share group's start offsets", h.shareStarts)
	f, err := os.CreateTemp("", "ottla-chaos-*.txt")
	if err != nil {
		return "", err
	}
	_, err = text.WriteTo(f)
	return f.Name(), errors.Join(err, f.Close())
}

func section[T any](text *bytes.Buffer, title string, items []T) {
	fmt.Fprintf(text, "\n# %s\n", title)
	for _, item := range items {
		fmt.Fprintf(text, "%+v\n", item)
	}
}
