package logdir

import (
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A step is one thing that producer 1 or its coordinator does.
type step func(r *rig, guard *Guard) error

func writes(epoch int16, sequence int32) step {
	return func(r *rig, guard *Guard) error {
		_, err := r.log.AppendGuarded(transactional(1, epoch, sequence, 1), *guard, 0, noRolls, 0)
		return err
	}
}

func writesOutside(sequence int32) step {
	return func(r *rig, _ *Guard) error {
		b := makeBatch(0, 1, 0)
		b.SetProducer(1, 0, sequence)
		_, err := r.log.Append(b, 0, noRolls, 0)
		return err
	}
}

func claims(version, epoch int16, sequence int32) step {
	return func(r *rig, guard *Guard) (err error) {
		*guard, err = r.log.BeginVerification(Claim{1, epoch, sequence, version == 2}, 0)
		return err
	}
}

// elsewhere is a step of another request, with a guard of its own.
func elsewhere(s step) step { return func(r *rig, _ *Guard) error { return s(r, new(Guard)) } }

func ends(version, epoch int16, coordinatorEpoch int32) step {
	return func(r *rig, _ *Guard) error {
		m := batch.Marker{ProducerID: 1, ProducerEpoch: epoch, CoordinatorEpoch: coordinatorEpoch, TransactionVersion: version}
		_, err := r.log.AppendMarker(m, 0, noRolls, 0)
		return err
	}
}

func copiesMarker(r *rig, _ *Guard) error {
	b := batch.Marker{ProducerID: 1}.Batch(0)
	b.Stamp(r.offsets().End, 0)
	return r.log.Replicate(b, 0, noRolls, 0)
}

func restarts(r *rig, _ *Guard) error {
	err := r.log.save(0)
	r.reopen()
	return err
}

func deletesAll(r *rig, _ *Guard) error { return r.log.DeleteBefore(r.offsets().End) }

func expires(r *rig, _ *Guard) error {
	r.log.ExpireProducers(math.MaxInt64)
	return nil
}

func TestWhatATransactionMayDoNext(t *testing.T) { // KIP-98, KIP-890
	for name, test := range map[string]struct {
		steps []step
		want  error // of the last step
	}{
		"a verified batch":                {[]step{claims(1, 0, 0), writes(0, 0)}, nil},
		"a marker during verification":    {[]step{claims(1, 0, 0), ends(1, 0, 0), writes(0, 0)}, kerr.InvalidTxnState},
		"a copied marker during it":       {[]step{claims(1, 0, 0), copiesMarker, writes(0, 0)}, kerr.InvalidTxnState},
		"a marker and a new verification": {[]step{claims(1, 0, 0), ends(1, 0, 0), elsewhere(claims(1, 0, 0)), writes(0, 0)}, kerr.InvalidTxnState},
		"a marker before a later batch":   {[]step{writes(0, 0), claims(1, 0, 2), ends(1, 0, 0), writes(0, 2)}, kerr.InvalidTxnState},
		"the previous marker of v2":       {[]step{writes(0, 0), claims(2, 1, 0), ends(2, 1, 0), writes(1, 0)}, nil},
		"its own marker of v2":            {[]step{claims(2, 1, 0), ends(2, 2, 0), writes(1, 0)}, kerr.InvalidProducerEpoch},
		"its own marker of v1":            {[]step{claims(2, 1, 0), ends(1, 1, 0), writes(1, 0)}, kerr.InvalidTxnState},
		"a fenced claim":                  {[]step{ends(1, 1, 0), restarts, claims(1, 0, 0)}, kerr.InvalidProducerEpoch},
		"overtaking an unverified batch":  {[]step{claims(1, 0, 4), claims(1, 0, 6), writes(0, 6)}, kerr.OutOfOrderSequenceNumber},
		"v1 starting anywhere":            {[]step{claims(1, 0, 4), writes(0, 4)}, nil},
		"v2 starting anywhere":            {[]step{claims(2, 0, 4), writes(0, 4)}, kerr.OutOfOrderSequenceNumber},
		"sequences going on under v1":     {[]step{writes(0, 0), ends(1, 0, 0), restarts, writes(0, 2)}, nil},
		"sequences going on under v2":     {[]step{writes(0, 0), ends(2, 1, 0), restarts, writes(1, 2)}, kerr.OutOfOrderSequenceNumber},
		"a batch outside an open one":     {[]step{writes(0, 0), restarts, expires, writesOutside(2)}, kerr.InvalidTxnState},
		"a batch outside an ended one":    {[]step{writes(0, 0), ends(1, 0, 0), writesOutside(2)}, nil},
		"a coordinator's two batches":     {[]step{writes(0, batch.NoSequence), writes(0, batch.NoSequence)}, nil},
		"a marker of an older epoch":      {[]step{writes(1, 0), ends(1, 0, 0)}, kerr.InvalidProducerEpoch},
		"a repeated marker of v2":         {[]step{writes(0, 0), ends(2, 1, 0), ends(2, 1, 0)}, nil}, // KAFKA-19999
		"a repeat in the next one":        {[]step{writes(0, 0), ends(2, 1, 0), writes(1, 0), ends(2, 1, 0)}, kerr.InvalidProducerEpoch},
		"a marker of the last epoch":      {[]step{writes(math.MaxInt16, 0), ends(2, math.MaxInt16, 0)}, nil},
		"a deposed coordinator":           {[]step{ends(1, 0, 5), restarts, writes(0, 0), ends(1, 0, 4)}, kerr.TransactionCoordinatorFenced},
		"going on after all is deleted":   {[]step{writes(0, 0), deletesAll, restarts, claims(2, 0, 2), writes(0, 2)}, nil},
		"a fence after all is deleted":    {[]step{ends(1, 1, 0), deletesAll, restarts, claims(1, 0, 0)}, kerr.InvalidProducerEpoch},
		"a fence that has expired":        {[]step{ends(1, 1, 5), expires, writes(0, 7)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			defer r.close()
			var guard Guard
			last := len(test.steps) - 1
			for _, s := range test.steps[:last] {
				r.check(s(r, &guard))
			}
			end, before := r.offsets().End, r.log.Producers()
			err := test.steps[last](r, &guard)
			changed := r.offsets().End != end || !slices.Equal(r.log.Producers(), before)
			if !errors.Is(err, test.want) || changed != (err == nil) {
				t.Errorf("got %v, want %v; the log changed: %t", err, test.want, changed)
			}
		})
	}
}

func TestTransactionsAreRebuiltFromTheSegments(t *testing.T) {
	for _, at := range []int64{-1, 3, summaryBytes + 7} { // no snapshots, a wrong length, a wrong entry
		r := newRig(t, true)
		var m model
		r.check(transact(12, 0)(r, &m))
		r.check(r.log.save(0))
		producers, aborted := r.log.Producers(), r.log.Aborted(0, m.end)
		r.close()
		for _, name := range r.files(snapshotSuffix)[1:] {
			if at < 0 {
				r.check(r.disk.Mount().Remove(name))
			} else {
				r.flip(name, at)
			}
		}
		r.open()
		if got := r.log.Aborted(0, m.end); len(got) != 8 || !slices.Equal(got, aborted) || !slices.Equal(r.log.Producers(), producers) {
			t.Errorf("after damage at %d: %v and %v, want %v and %v", at, got, r.log.Producers(), aborted, producers)
		}
		r.checkTransactions(m, 0, m.end, 1)
		r.close()
	}
}

func TestAFetchLooksOnlyAtTheAbortsNearIt(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	var m model
	r.check(transact(300, 0)(r, &m))
	r.log.SetHighWatermark(m.end)
	r.check(transact(1, 0)(r, &m))
	if lists := r.log.abortedLists(700, 705); len(lists) == 0 || len(lists) > 3 || len(r.log.segments) < 100 {
		t.Errorf("a fetch looks at %d of %d segments", len(lists), len(r.log.segments))
	}
	if n := len(r.log.undecided.ended); n != 1 {
		t.Errorf("the log keeps %d ended transactions, and one is not committed", n)
	}
}

func TestRecordsAreNotSentWithoutTheirAborts(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	var m model
	r.check(transact(6, 0)(r, &m))
	found, err := r.log.read(Span{0, m.end, 1 << 20, true}, true)
	r.check(err)
	defer found.Release()
	if aborted, ok := r.log.abortedIn(found, 0); !ok || len(aborted) == 0 {
		t.Fatalf("the range has the aborts %v: %t", aborted, ok)
	}
	r.check(r.log.DeleteBefore(m.end - 1))
	if _, ok := r.log.abortedIn(found, 0); ok {
		t.Error("a range is trusted after retention took its aborts")
	}
}

func TestKeepingTrackOfAnIdempotentProducerAllocatesNothing(t *testing.T) {
	r := newRig(t, false)
	defer r.close()
	b, sequence := makeBatch(0, 1, 0), int32(0)
	s := r.log.newSegment(0)
	allocations := testing.AllocsPerRun(20, func() {
		b.SetProducer(1, 0, sequence)
		sequence++
		_, err := r.log.checkProducer(b, Guard{})
		r.check(err)
		r.log.track(s, b, 0)
	})
	if allocations > 0 {
		t.Errorf("a batch takes %v allocations", allocations)
	}
}

// The first format's snapshot of a segment with one batch: sequences 3 and 4 of
// producer 9 in epoch 1, at times 70 and 80. It has nothing on transactions.
const snapshotWithoutTransactions = "" +
	"01000000400000000000000002000000000000004d00000000000000500000000000000050000000000000000500000000000000050000" +
	"00000000000000000000000000008a00906901000000420000000100000000000000000000000000000001000000000000000900010000" +
	"00000000000500000001000000030000000400000000000000000000000000000050be231720"

func TestASnapshotWithoutTransactionsOpens(t *testing.T) {
	r := newRig(t, true)
	defer r.close()
	_, err := r.log.Append(makeBatch(0, 1, 70, 80), 0, noRolls, 0) // only the snapshot knows the producer
	r.check(err)
	r.close()
	data, err := hex.DecodeString(snapshotWithoutTransactions)
	r.check(err)
	f, err := r.disk.Mount().Create(fileName(testFolder, 0, snapshotSuffix))
	r.check(err)
	_, err = f.WriteAt(data, 0)
	r.check(err)
	r.open()
	want := []ProducerState{{ID: 9, Epoch: 1, LastSequence: 4, LastTimestamp: 80, CoordinatorEpoch: -1, TransactionStart: protocol.NoOffset}}
	if diff := cmp.Diff(want, r.log.Producers()); diff != "" || r.log.LastStable(2) != 2 {
		t.Errorf("the log is stable to %d; %s", r.log.LastStable(2), diff)
	}
}
