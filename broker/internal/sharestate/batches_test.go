package sharestate

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
)

const modelOffsets = 30

// someBatches may overlap, be out of order, or be empty.
func someBatches() *rapid.Generator[[]Batch] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Batch {
		first := rapid.IntRange(0, modelOffsets-1).Draw(t, "first")
		last := rapid.IntRange(first-1, min(first+8, modelOffsets-1)).Draw(t, "last")
		state := rapid.SampledFrom([]DeliveryState{Available, Acknowledged, Archived}).Draw(t, "state")
		return Batch{protocol.Offset(first), protocol.Offset(last), state, rapid.Int16Range(1, 3).Draw(t, "count")}
	}), 0, 6)
}

// modelOf decides each offset by itself, and joins equal neighbours.
func modelOf(batches []Batch, start protocol.Offset) (runs []Batch) {
	for offset := max(start, 0); offset < modelOffsets; offset++ {
		best := Batch{First: offset, Last: offset}
		for _, b := range batches {
			if b.First <= offset && offset <= b.Last && (b.Count > best.Count || b.Count == best.Count && b.State > best.State) {
				best.State, best.Count = b.State, b.Count
			}
		}
		if n := len(runs) - 1; n >= 0 && runs[n] == (Batch{runs[n].First, offset - 1, best.State, best.Count}) {
			runs[n].Last = offset
		} else if best.Count > 0 {
			runs = append(runs, best)
		}
	}
	return runs
}

func TestCombiningDecidesEachOffsetByItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all, got []Batch
		start := protocol.Offset(Unset)
		for _, batches := range rapid.SliceOfN(someBatches(), 1, 8).Draw(t, "writes") {
			start += protocol.Offset(rapid.IntRange(0, 2).Draw(t, "advance"))
			all, got = append(all, batches...), combine(got, normalise(batches, start), start)
			if want := modelOf(all, start); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestCombiningReachesTheEndsOfTheOffsets(t *testing.T) {
	got := normalise([]Batch{{0, math.MaxInt64, Archived, 2}, {math.MinInt64, math.MaxInt64, Available, 1}}, Unset)
	if want := []Batch{{math.MinInt64, -1, Available, 1}, {0, math.MaxInt64, Archived, 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
