package chaos

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func seen(offset int64, producer, number int) sighting {
	return sighting{place: place{offset: offset}, value: value{producer, number}}
}

func mark(leaderEpoch int32, offset int64) watermark {
	return watermark{place: place{offset: offset}, leaderEpoch: leaderEpoch}
}

func soundHistory() *history {
	log := []sighting{seen(0, 0, 0), seen(1, 1, 0), seen(2, 0, 1)}
	batches := []storedBatch{{0, 0, 7}, {1, 0, 8}, {2, 1, 9}}
	return &history{
		acknowledged: slices.Clone(log), consumed: slices.Clone(log[:2]), final: map[int32][]sighting{0: log},
		watermarks: []watermark{mark(0, 1), mark(1, 2)},
		groups: []groupEvent{
			{kind: offsetRead, offset: noOffset}, {kind: commitUnanswered, offset: 0}, {kind: commitRefused, offset: 1},
			{kind: commitAcknowledged, offset: 2}, {kind: commitAcknowledged, offset: 3}, {kind: commitRefused, offset: 4},
		},
		replicas: []replicaLog{{"t-0", 1, batches}, {"t-1", 1, nil}, {"t-0", 2, slices.Clone(batches)}},
	}
}

func verdict(h *history) string {
	var kinds []string
	for _, v := range check(h) {
		kinds = append(kinds, v.kind)
	}
	return strings.Join(kinds, ", ")
}

func TestCheckerReadsDoctoredHistories(t *testing.T) {
	read := func(offset int64) func(*history) {
		return func(h *history) { add(h, &h.groups, groupEvent{kind: offsetRead, offset: offset}) }
	}
	logged := func(more ...sighting) func(*history) {
		return func(h *history) { h.final[0] = append(h.final[0], more...) }
	}
	probed := func(w watermark) func(*history) { return func(h *history) { add(h, &h.watermarks, w) } }
	for name, c := range map[string]struct {
		doctor func(*history)
		want   string
	}{
		"a write that was never acknowledged": {logged(seen(3, 1, 1)), ""},
		"a missing end":                       {func(h *history) { h.final[0] = h.final[0][:2] }, "lost write"},
		"an overwritten record":               {func(h *history) { h.final[0][2] = seen(2, 1, 1) }, "lost write"},
		"a consumed record that is gone":      {func(h *history) { add(h, &h.consumed, seen(3, 1, 1)) }, "lost write"},
		"a retry stored twice":                {logged(seen(3, 0, 1)), "duplicated write"},
		"an overtaken batch":                  {logged(seen(3, 0, 3), seen(4, 0, 2)), "reordered write"},
		"a skipped offset":                    {logged(seen(4, 0, 2)), "gap"},
		"two leaders":                         {func(h *history) { add(h, &h.acknowledged, seen(2, 1, 1)) }, "lost write, two values at one offset"},
		"a deposed leader's watermark":        {probed(mark(0, 1)), ""},
		"a fall within an epoch":              {probed(mark(1, 1)), "falling watermark"},
		"a fall in a later epoch":             {probed(mark(2, 1)), "falling watermark"},
		"a watermark beyond the end":          {probed(mark(1, 4)), "falling watermark"},
		"the last commit":                     {read(3), ""},
		"a refused commit that was stored":    {read(4), ""},
		"an unanswered commit that came late": {read(0), ""},
		"an earlier commit":                   {read(2), "falling committed offset"},
		"an earlier refused commit":           {read(1), "falling committed offset"},
		"no commit at all":                    {read(noOffset), "falling committed offset"},
		"a commit that nobody sent":           {read(5), "invented committed offset"},
		"a short replica":                     {func(h *history) { h.replicas[2].batches = h.replicas[2].batches[:2] }, "replicas differ"},
		"a replica of another epoch":          {func(h *history) { h.replicas[2].batches[2].leaderEpoch = 0 }, "replicas differ"},
		"no progress":                         {func(h *history) { h.complain("stuck") }, "problem"},
	} {
		h := soundHistory()
		c.doctor(h)
		if got := verdict(h); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAFailureIsSavedWithItsStory(t *testing.T) {
	h := soundHistory()
	h.note("kill: node 2")
	_, _ = h.Write([]byte("a broker's warning\n"))
	path, err := save(h, []violation{{"lost write", "that one"}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.Remove(path) }()
	text, err := os.ReadFile(path)
	for _, want := range []string{"that one", "kill: node 2", "a broker's warning", "producer 1's record 0"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the file lacks %q: %v", want, err)
		}
	}
}
