package sharestate

import (
	"cmp"
	"math"

	"github.com/ottla/ottla/protocol"
)

// normalise returns batches of any order as [combine] takes them. It does not change or keep its argument.
func normalise(batches []Batch, start protocol.Offset) []Batch {
	for i := range batches {
		if b := batches[i]; b.First > b.Last || i > 0 && b.First <= batches[i-1].Last {
			if len(batches) == 1 {
				return nil
			}
			half := len(batches) / 2
			return combine(normalise(batches[:half], start), normalise(batches[half:], start), start)
		}
	}
	return combine(batches, nil, start)
}

// combine lays two lists over each other, each in order and without overlaps,
// and returns a new one from start on. Where they disagree, the higher delivery
// count wins and then the later state, whichever was written first.
func combine(a, b []Batch, start protocol.Offset) (out []Batch) {
	next := start // the first offset that is not settled
	if start == Unset {
		next = math.MinInt64
	}
	for {
		a, b = dropBefore(a, next), dropBefore(b, next)
		if len(a) == 0 || len(b) > 0 && precedes(b[0], a[0], next) {
			a, b = b, a
		}
		if len(a) == 0 {
			return out
		}
		run := a[0]
		run.First = max(run.First, next)
		if len(b) > 0 && b[0].First > run.First {
			run.Last = min(run.Last, b[0].First-1)
		} else if len(b) > 0 {
			run.Last = min(run.Last, b[0].Last)
		}
		if out = extend(out, run); run.Last == math.MaxInt64 {
			return out
		}
		next = run.Last + 1
	}
}

func dropBefore(batches []Batch, offset protocol.Offset) []Batch {
	for len(batches) > 0 && batches[0].Last < offset {
		batches = batches[1:]
	}
	return batches
}

// precedes reports whether a, rather than b, decides the first offset from next on that either has.
func precedes(a, b Batch, next protocol.Offset) bool {
	return cmp.Or(cmp.Compare(max(a.First, next), max(b.First, next)), cmp.Compare(b.Count, a.Count), cmp.Compare(b.State, a.State)) < 0
}

func extend(batches []Batch, run Batch) []Batch {
	if n := len(batches); n > 0 {
		if tail := &batches[n-1]; tail.Last+1 == run.First && tail.State == run.State && tail.Count == run.Count {
			tail.Last = run.Last
			return batches
		}
	}
	return append(batches, run)
}
