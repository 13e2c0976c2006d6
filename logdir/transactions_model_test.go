package logdir

import (
	"math"
	"slices"

	"pgregory.net/rapid"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

func transactional(id int64, epoch int16, sequence int32, size int) batch.Batch {
	b := makeBatch(byte(id), size, 0, 0)
	b.SetTransactional(id, epoch, sequence)
	return b
}

// outcome finds the marker that follows batches[i], which may be yet to come.
func outcome(batches []batch.Batch, i int) (marker protocol.Offset, aborted bool) {
	for _, b := range batches[i:] {
		if m, ok := b.Marker(); ok && m.ProducerID == batches[i].ProducerID() {
			return b.BaseOffset(), !m.Commit
		}
	}
	return math.MaxInt64, false
}

func lastStable(batches []batch.Batch, start, highWatermark protocol.Offset) protocol.Offset {
	for i, b := range batches {
		if !b.IsTransactional() || b.IsControl() {
			continue
		}
		if marker, _ := outcome(batches, i); marker >= highWatermark {
			return min(max(b.BaseOffset(), start), highWatermark)
		}
	}
	return highWatermark
}

// committedIn is the oracle: the batches of records that were not aborted.
func committedIn(batches []batch.Batch, from, to protocol.Offset) (bases []protocol.Offset) {
	for i, b := range batches {
		if b.NextOffset() <= from || b.NextOffset() > to || b.IsControl() {
			continue
		}
		if b.IsTransactional() {
			if _, aborted := outcome(batches, i); aborted {
				continue
			}
		}
		bases = append(bases, b.BaseOffset())
	}
	return bases
}

// consume is a read_committed consumer, which knows of each response only what it says.
func (r *rig) consume(from, to protocol.Offset, maxBytes int64) (bases []protocol.Offset) {
	r.t.Helper()
	for {
		found, aborted, err := r.log.ReadCommitted(Span{from, to, maxBytes, true})
		if r.check(err); found.Size == 0 {
			return bases
		}
		data := make([]byte, found.Size)
		_, err = found.File.ReadAt(data, found.Position)
		found.Release()
		r.check(err)
		skipping := map[int64]bool{}
		for len(data) > 0 {
			var b batch.Batch
			b, data, err = batch.Cut(data)
			r.check(err)
			from = b.NextOffset()
			aborted = slices.DeleteFunc(aborted, func(a Aborted) bool {
				skipping[a.ProducerID] = skipping[a.ProducerID] || a.First < from
				return a.First < from
			})
			if m, ok := b.Marker(); ok && !m.Commit {
				delete(skipping, m.ProducerID)
			} else if !b.IsControl() && !skipping[b.ProducerID()] {
				bases = append(bases, b.BaseOffset())
			}
		}
	}
}

// checkTransactions holds a consumer's view to the log's history. The log may have
// forgotten a transaction of which all was deleted.
func (r *rig) checkTransactions(m model, from, highWatermark protocol.Offset, maxBytes int64) {
	r.t.Helper()
	stable, want := r.log.LastStable(highWatermark), lastStable(m.live(m.start), m.start, highWatermark)
	if stable != want && stable != lastStable(m.batches, m.start, highWatermark) {
		r.t.Fatalf("under a high watermark of %d the log is stable to %d, want %d", highWatermark, stable, want)
	}
	if got, want := r.consume(from, stable, maxBytes), committedIn(m.batches, from, stable); !slices.Equal(got, want) {
		r.t.Fatalf("from %d to %d a consumer is given %v, want %v", from, stable, got, want)
	} else if got = r.consumeByHeaders(from, stable, maxBytes); !slices.Equal(got, want) {
		r.t.Fatalf("from %d to %d a share consumer is given %v, want %v", from, stable, got, want)
	}
}

// consumeByHeaders is consume for a share consumer, whose broker tells the aborted batches.
func (r *rig) consumeByHeaders(from, to protocol.Offset, maxBytes int64) (bases []protocol.Offset) {
	r.t.Helper()
	for {
		last := from + 4
		found, headers, err := r.log.ReadHeaders(Span{from, to, maxBytes, true}, last, true, nil)
		if r.check(err); len(headers) == 0 {
			return bases
		} else if n := len(headers); n > 1 && (found.Size > maxBytes || headers[n-2].Last >= last) {
			r.t.Fatalf("%+v go past offset %d or %d bytes", headers, last, maxBytes)
		}
		for i, h := range headers {
			one := found.Of(headers[i : i+1])
			b := make(batch.Batch, one.Size)
			_, err = one.File.ReadAt(b, one.Position)
			if r.check(err); !b.ChecksumValid() || b.BaseOffset() != h.First || b.NextOffset() != h.Last+1 {
				r.t.Fatalf("%+v is not the batch that lies there", h)
			} else if from = h.Last + 1; !h.Aborted && !b.IsControl() {
				bases = append(bases, h.First)
			}
		}
		found.Release()
	}
}

// Transact interleaves three producers, as a leader or as a follower.
func (m *machine) Transact(t *rapid.T) {
	first, follower := m.end, rapid.Bool().Draw(t, "follower")
	for range rapid.SampledFrom([]int{40, 1, 5}).Draw(t, "batches") {
		id := rapid.Int64Range(1, 3).Draw(t, "producer")
		b := transactional(id, 0, batch.NoSequence, 1500)
		if kind := rapid.IntRange(0, 4).Draw(t, "kind"); kind < 2 {
			b = batch.Marker{ProducerID: id, Commit: kind == 1}.Batch(0)
		}
		b.Stamp(m.end, m.epoch)
		m.append(b)
		var err error
		if marker, ok := b.Marker(); follower {
			err = m.log.Replicate(b, m.epoch, m.rolling, 0)
		} else if ok {
			_, err = m.log.AppendMarker(marker, m.epoch, m.rolling, 0)
		} else {
			_, err = m.log.Append(b, m.epoch, m.rolling, 0)
		}
		m.check(err)
	}
	m.checkTransactions(m.model, first, m.end, 1)
}

func (m *machine) between(t *rapid.T, low, high protocol.Offset) protocol.Offset {
	return protocol.Offset(rapid.Int64Range(int64(low), int64(high)).Draw(t, "offset"))
}

func (m *machine) RaiseWatermark(t *rapid.T) {
	m.highWatermark = m.between(t, m.highWatermark, m.end)
	m.log.SetHighWatermark(m.highWatermark)
}

func (m *machine) ReadCommitted(t *rapid.T) {
	highWatermark := m.between(t, max(m.start, m.highWatermark), m.end)
	m.checkTransactions(m.model, m.between(t, m.start, m.end), highWatermark, rapid.Int64Range(0, 30_000).Draw(t, "bytes"))
	m.checkTransactions(m.model, m.start, m.end, 10_000)
}

// transact writes a batch for each of producers 1 and 2, and then ends that of
// one, so that a transaction is always open across a marker.
func transact(rounds int, epoch protocol.LeaderEpoch) action {
	return func(r *rig, m *model) (err error) {
		for i := range rounds {
			marker := batch.Marker{ProducerID: int64(1 + i%2), Commit: i%3 == 2}
			for _, b := range []batch.Batch{transactional(1, 0, batch.NoSequence, 2500), transactional(2, 0, batch.NoSequence, 2500), marker.Batch(0)} {
				b.Stamp(m.end, epoch)
				if m.append(b); err == nil {
					err = r.log.Replicate(b, epoch, smallRolls, 0)
				}
			}
		}
		if err != nil {
			return err
		}
		return r.awaitDurable(m.end)
	}
}
