package share

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

func defaultRules() rules {
	return rules{lockDuration: time.Minute, deliveryLimit: 5, maxLocks: 2000, mayRenew: true}
}

// batchesOf returns a log from offset 0 with batches of those sizes.
func batchesOf(sizes ...int) (batches []logdir.Header) {
	var next protocol.Offset
	for _, size := range sizes {
		batches = append(batches, logdir.Header{First: next, Last: next + protocol.Offset(size) - 1})
		next += protocol.Offset(size)
	}
	return batches
}

// readFor is what the log gives for the offsets from first to last.
func readFor(log []logdir.Header, first, last protocol.Offset) (batches []logdir.Header) {
	for _, b := range log {
		if b.Last >= first {
			if batches = append(batches, b); b.Last >= last {
				break
			}
		}
	}
	return batches
}

func fetch(w *window, log []logdir.Header, a Appetite, r rules) string {
	var ranges []string
	if first, last, ok := w.wanted(a, r); ok && first <= log[len(log)-1].Last {
		for _, got := range w.acquire("a", a, r, readFor(log, first, last), time.Time{}) {
			ranges = append(ranges, fmt.Sprintf("%d-%d#%d", got.First, got.Last, got.Deliveries))
		}
	}
	return strings.Join(ranges, " ")
}

func TestOffsetsThatTheStoreDoesNotMentionAreDeliveredAsNew(t *testing.T) {
	w := restore(2, []span{
		{2, 3, standing{state: acknowledged, deliveries: 1}},
		{7, 8, standing{state: archived, deliveries: 1}},
		{9, 9, standing{state: available, deliveries: 2}},
	})
	log, a := batchesOf(5, 5, 5), Appetite{MaxRecords: 1, BatchSize: 500}
	for _, want := range []string{"4-4#1", "5-6#1", "9-9#3", "10-14#1", ""} {
		if got := fetch(&w, log, a, defaultRules()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAChangeTakesEffectOnlyOnceItIsStored(t *testing.T) {
	var w window
	log, a, r := batchesOf(4), Appetite{MaxRecords: 10, BatchSize: 10}, defaultRules()
	fetch(&w, log, a, r)
	if err := w.acknowledge("a", []Acknowledgement{{0, 2, []int8{Accept, Release, Release}}}, r, time.Time{}); err != nil {
		t.Fatal(err)
	}
	w.beginWrite()
	w.release("a", r.deliveryLimit)
	if got := fetch(&w, log, a, r); got != "" || w.start != 0 {
		t.Errorf("during the write, %q is delivered and the start is %d", got, w.start)
	}
	w.endWrite()
	if got := fetch(&w, log, a, r); got != "1-2#2" || w.start != 1 {
		t.Errorf("after the write, %q is delivered and the start is %d", got, w.start)
	}
}

func TestAcknowledgementsOfSingleRecordsLeaveFewRanges(t *testing.T) {
	var w window
	r := defaultRules()
	fetch(&w, batchesOf(slices.Repeat([]int{1}, 500)...), Appetite{MaxRecords: 500, BatchSize: 500}, r)
	for offset := protocol.Offset(1); offset < 500; offset++ {
		if err := w.acknowledge("a", []Acknowledgement{{offset, offset, []int8{Accept}}}, r, time.Time{}); err != nil {
			t.Fatal(err)
		}
		w.beginWrite()
		w.endWrite()
	}
	if len(w.spans) != 2 {
		t.Errorf("one held record and 499 accepted ones take %d ranges", len(w.spans))
	}
}

func TestAllocationsDoNotGrowWithTheRecords(t *testing.T) {
	var w window
	a, r := Appetite{MaxRecords: 1000, BatchSize: 1000}, defaultRules()
	batches, acks := make([]logdir.Header, 1000), []Acknowledgement{{Types: slices.Repeat([]int8{Accept}, 1000)}}
	allocations := testing.AllocsPerRun(10, func() {
		first, last, _ := w.wanted(a, r)
		for i := range batches {
			batches[i].First, batches[i].Last = first+protocol.Offset(i), first+protocol.Offset(i)
		}
		w.acquire("a", a, r, batches, time.Time{})
		acks[0].First, acks[0].Last = first, last
		if err := w.acknowledge("a", acks, r, time.Time{}); err != nil {
			t.Fatal(err)
		}
		w.beginWrite()
		w.endWrite()
	})
	if allocations > 6 || w.start != 11_000 {
		t.Errorf("1,000 records take %v allocations, and the start is %d", allocations, w.start)
	}
}
