package chaos

import (
	"testing"
	"time"
)

func TestCheckerFindsRivalOwners(t *testing.T) {
	const first, second partitionSet = 1, 1 << 5
	leased := func(member string, owned partitionSet, from, to time.Duration) func(*history) {
		return func(h *history) { add(h, &h.leases, lease{claim{member, 2, owned, from}, to}) }
	}
	committed := func(member string, granted, sent time.Duration, accepted partitionSet) func(*history) {
		return func(h *history) {
			add(h, &h.memberCommits, memberCommit{claim{member, 1, first | second, granted}, sent, accepted})
		}
	}
	for name, c := range map[string]struct {
		doctor func(*history)
		want   string
	}{
		"a renewed lease":                        {leased("a", second, 20, 40), ""},
		"a grant before the revocation":          {leased("c", first, 12, 14), "two owners"},
		"a grant before the session could lapse": {leased("c", second, 29, 40), "two owners"},
		"a grant once it could":                  {leased("c", second, 30, 40), ""},
		"a grant that came too late to use":      {leased("c", second, 25, 20), ""},
		"a revoked partition taken back":         {leased("a", first, 17, 19), "two owners"},
		"another's revocation":                   {func(h *history) { h.revocations[0].member = "b" }, "two owners"},
		"a revocation of an earlier grant":       {func(h *history) { h.revocations[0].at = 9 }, "two owners"},
		"a commit after the session could lapse": {committed("a", 10, 35, second), ""},
		"a commit sent before the handover":      {committed("a", 10, 14, first), ""},
		"a former owner that is refused":         {committed("a", 10, 17, 0), ""},
		"a former owner that is accepted":        {committed("a", 10, 17, first), "former owner's commit"},
		"an owner for the second time":           {committed("a", 50, 51, first), ""},
	} {
		h := &history{}
		leased("a", first|second, 10, 30)(h)
		leased("b", first, 16, 36)(h)
		h.revocations = []revocation{{"a", first, 15}}
		c.doctor(h)
		if got := verdict(h); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCheckerFollowsSharedRecords(t *testing.T) {
	record := func(offset int64) sharedRecord { return sharedRecord{target{topic, 0}, offset} }
	delivered := func(offset int64, count int16, leaderEpoch int32, asked time.Duration) func(*history) {
		return func(h *history) {
			add(h, &h.deliveries, delivery{record(offset), value{0, int(offset)}, "a", count, leaderEpoch, asked})
		}
	}
	oneShort := func(lost ...lostFetch) func(*history) {
		return func(h *history) {
			h.deliveries[2].count, h.deliveries[2].asked, h.lostFetches = deliveryLimit-1, time.Minute, lost
			h.shareStarts = []shareStart{{record(2), time.Minute}, {record(3), 2 * time.Minute}}
		}
	}
	for name, c := range map[string]struct {
		doctor func(*history)
		want   string
	}{
		"a record that never came":               {func(h *history) { h.final[0] = append(h.final[0], seen(3, 0, 3)) }, "dropped shared record"},
		"a record that nobody settled":           {func(h *history) { h.settlements = h.settlements[1:] }, "dropped shared record"},
		"a record dropped before the limit":      {oneShort(), "dropped shared record"},
		"a last delivery that was lost":          {oneShort(lostFetch{target{topic, 0}, time.Minute + 1}), ""},
		"a lost fetch from long before":          {oneShort(lostFetch{target{topic, 0}, time.Second}), "dropped shared record"},
		"a lost fetch after the drop":            {oneShort(lostFetch{target{topic, 0}, time.Hour}), "dropped shared record"},
		"a lost fetch of another partition":      {oneShort(lostFetch{target{topic, 1}, time.Minute + 1}), "dropped shared record"},
		"a delivery too many":                    {delivered(2, deliveryLimit+1, 1, 30), "delivery beyond the limit"},
		"a return from the same leader":          {delivered(0, 2, 1, 21), "settled record returned"},
		"a return from a later leader":           {delivered(0, 1, 2, 21), "settled record returned"},
		"a return from a deposed leader":         {delivered(0, 1, 0, 21), "settled record returned"},
		"a fetch from before the confirmation":   {delivered(0, 2, 1, 19), ""},
		"a return of what was never confirmed":   {delivered(1, 2, 2, 21), ""},
		"a record that is not in the log":        {delivered(3, 1, 1, 21), "uncommitted shared record"},
		"a record that differs from the log's":   {func(h *history) { h.deliveries[0].producer++ }, "uncommitted shared record"},
		"a copy that is committed and not given": {commitCopy, "dropped shared record"},
	} {
		h := newHistory()
		h.shared, h.final = true, map[int32][]sighting{0: {seen(0, 0, 0), seen(1, 0, 1), seen(2, 0, 2)}, 1: nil}
		h.finalCopies = map[int32][]copySighting{0: nil, 1: nil}
		delivered(0, 1, 1, 10)(h)
		delivered(1, 1, 1, 10)(h)
		delivered(2, deliveryLimit, 1, 10)(h)
		h.settlements = []settlement{{record(0), "a", true, 1, 20}, {record(1), "a", false, 1, 20}}
		c.doctor(h)
		if got := verdict(h); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func commitCopy(h *history) {
	h.transactions = []transaction{{outcome: surelyCommitted}}
	h.finalCopies[0] = []copySighting{{sighting: seen(0, 0, 0)}}
}
