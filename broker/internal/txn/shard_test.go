package txn

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol/batch"
)

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Fatalf("got %s, want %s", text, want)
	}
}

// The table of KIP-890, and that of the protocol before it. A stale epoch is one below the current.
func TestEndWithoutAnOpenTransaction(t *testing.T) {
	const fenced, invalid = "PRODUCER_FENCED", "INVALID_TXN_STATE"
	for _, c := range []struct {
		version Version
		state   State
		want    [4]string // to abort when stale and current, to commit when stale and current
	}{
		{EpochBump, empty, [4]string{fenced, "101/6", fenced, invalid}},
		{EpochBump, completeAbort, [4]string{"101/6", "101/7", invalid, invalid}},
		{EpochBump, completeCommit, [4]string{invalid, "101/7", "101/6", invalid}},
		{Classic, empty, [4]string{fenced, invalid, fenced, invalid}},
		{Classic, completeAbort, [4]string{fenced, "101/5", fenced, invalid}},
		{Classic, completeCommit, [4]string{fenced, invalid, fenced, "101/5"}},
	} {
		for i, want := range c.want {
			t.Run(fmt.Sprint(c.version, c.state, i), func(t *testing.T) {
				w := newWorld()
				w.version = c.version
				p := w.begin(5)
				if c.state != empty {
					w.add(p, a0)
					p = w.end(p, c.state == completeCommit).producer
					w.settle()
				}
				current, written := p, len(w.log)
				p.Epoch -= int16(1 - i%2)
				got := w.end(p, i >= 2)
				expect(t, got, want)
				if (got.err != nil || got.producer == current) && len(w.log) != written {
					t.Error("a refusal or a retry wrote a record")
				}
			})
		}
	}
}

func TestRequestsWaitForAnEndingTransactionInOrder(t *testing.T) {
	w := newWorld()
	p := w.begin(0)
	w.add(p, b0, a0, b0)
	next := w.end(p, true).producer
	retried, late, added := w.end(p, true), w.add(p, b0), w.add(next, a0)
	expect(t, []any{retried, late, added, w}, "[waits waits waits PrepareCommit 101/1 [{a 0} {b 0}]]")
	w.settle()
	expect(t, []any{retried, late, added, w}, "[101/1 PRODUCER_FENCED 101/1 Ongoing 101/1 [{a 0}]]")
}

func TestWaitingIsBounded(t *testing.T) {
	w := newWorld()
	p := w.begin(0)
	w.add(p, a0)
	p = w.end(p, true).producer
	first := w.add(p, a0)
	for range maxWaiting - 1 {
		w.add(p, a0)
	}
	expect(t, []any{first, w.add(p, a0)}, "[waits CONCURRENT_TRANSACTIONS]")
	w.pass(endPatience)
	w.settle()
	expect(t, []any{first, w}, "[CONCURRENT_TRANSACTIONS CompleteCommit 101/1 []]")
}

func TestASuccessorAbortsAndFences(t *testing.T) {
	for _, version := range []Version{Classic, EpochBump} {
		w := newWorld()
		w.version = version
		old := w.begin(0)
		w.add(old, a0)
		expect(t, w.init(nobody), "CONCURRENT_TRANSACTIONS")
		again := w.init(nobody)
		w.settle()
		expect(t, []any{again, w.marked[0].State, w.marked[0].Epoch}, "[101/2 PrepareAbort 1]")
		w.add(again.producer, b0)
		expect(t, []any{w.add(old, a0), w.end(old, true), w.end(old, false), w.init(old), w},
			"[PRODUCER_FENCED PRODUCER_FENCED PRODUCER_FENCED PRODUCER_FENCED Ongoing 101/2 [{b 0}]]")
	}
}

func TestARetriedEpochBumpOutlivesAFailover(t *testing.T) {
	w := newWorld()
	p := w.begin(3)
	expect(t, w.init(p), "101/4")
	w.failOver()
	expect(t, []any{w.init(p), w.init(nobody), w.init(p)}, "[101/4 101/5 PRODUCER_FENCED]")
}

func TestExhaustedEpochsBringANewProducerID(t *testing.T) {
	t.Run("at a start", func(t *testing.T) {
		w := newWorld()
		p := w.begin(lastEpoch)
		first := w.init(p)
		w.settle()
		expect(t, []any{first, w.init(p)}, "[102/0 102/0]")
	})
	t.Run("at a commit", func(t *testing.T) {
		w := newWorld()
		p := w.begin(lastEpoch)
		w.add(p, a0)
		first := w.end(p, true)
		w.runTask()
		w.failOver()
		w.settle()
		expect(t, []any{first, w.end(p, true), w.marked[0].Producer, w}, "[102/0 102/0 {x 101 32767} CompleteCommit 102/0 []]")
	})
	t.Run("at a timeout, once the controller answers", func(t *testing.T) {
		w := newWorld()
		w.add(w.begin(lastEpoch), a0)
		w.idsErr = kerr.CoordinatorLoadInProgress
		w.pass(2 * time.Minute)
		w.settle()
		expect(t, w, "Ongoing 101/32766 [{a 0}]")
		w.idsErr = nil
		w.pass(time.Second)
		w.settle()
		expect(t, w, "CompleteAbort 103/0 []")
	})
}

func TestTimeoutAndExpiryCountAcrossFailovers(t *testing.T) {
	w := newWorld()
	p := w.begin(0)
	w.add(p, a0)
	w.pass(59 * time.Second)
	w.add(p, b0)
	w.failOver()
	w.pass(time.Second)
	expect(t, w, "Ongoing 101/0 [{a 0} {b 0}]")
	w.pass(time.Second)
	w.settle()
	expect(t, []any{w.end(p, true), w}, "[INVALID_TXN_STATE CompleteAbort 101/1 []]")
	w.pass(time.Hour)
	w.failOver()
	expect(t, w, "CompleteAbort 101/1 []")
	w.pass(time.Minute)
	w.failOver()
	expect(t, []any{w.add(p, a0), w}, "[INVALID_PRODUCER_ID_MAPPING unknown]")
}

func TestTheLargestTransactionCanEnd(t *testing.T) {
	w := newWorld()
	p := w.begin(lastEpoch)
	for index := int32(0); w.add(p, Partition{"a", index}).err == nil; {
		index++
	}
	ended := w.end(p, true)
	w.settle()
	expect(t, ended, "102/0")
	for _, b := range w.log {
		if len(b) > maxBatchBytes {
			t.Fatalf("a batch has %d bytes", len(b))
		}
	}
}

func TestAMarkerInTheStateTopicIsSkipped(t *testing.T) {
	w := newWorld()
	w.begin(0)
	w.log = append(w.log, batch.Marker{ProducerID: 1, Commit: true}.Batch(0))
	w.failOver()
	expect(t, w, "Empty 101/0 []")
}
