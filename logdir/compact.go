package logdir

import (
	"context"
	"errors"
	"hash/maphash"
	"iter"
	"math"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Compaction reads a log's sealed segments twice. The first reading finds the
// last offset of each key. The second copies what survives into replacements, which
// are swapped in from the oldest on, so that at no moment, and after no crash, is
// a record there without the tombstone or marker that undid it.

// Compaction says when a log is due for compaction, and what that may remove.
type Compaction struct {
	MinDirtyRatio      float64
	MinLagMs, MaxLagMs int64
	DeleteRetentionMs  int64
	SegmentBytes       int64
	// Stable is the last stable offset. Nothing from there on is looked at.
	Stable protocol.Offset
	// Replicated is where the shortest replica ends. No tombstone or marker from there on is removed.
	Replicated protocol.Offset
}

// A Cleaner is what a compaction may use.
type Cleaner struct {
	// MemoryBytes bounds the memory for keys and offsets. More go to scratch files.
	MemoryBytes int
	Codecs      *batch.Codecs
	// Throttle, if set, is told of the bytes that are read and written, and may wait.
	Throttle func(ctx context.Context, bytes int) error
}

// Cleaned is the size of the compacted part of a log. It is zero if nothing was done.
type Cleaned struct{ BytesBefore, BytesAfter int64 }

// Dirtiness returns the share of the cleanable bytes that have not been compacted,
// and whether the log is due. It does no I/O.
func (l *Log) Dirtiness(c *Compaction, nowMs int64) (ratio float64, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var clean, dirty int64
	overdue := false
	for _, s := range l.cleanable(c, nowMs) {
		if s.next <= l.marks.cleaned {
			clean += int64(s.size)
		} else {
			dirty += int64(s.size)
			overdue = overdue || s.firstTimestamp > 0 && nowMs-s.firstTimestamp > c.MaxLagMs
		}
	}
	if l.err != nil || dirty == 0 {
		return 0, false
	}
	ratio = float64(dirty) / float64(clean+dirty)
	return ratio, overdue || ratio > c.MinDirtyRatio
}

// cleanable returns the segments before the first that is active, unstable, or dirty and too young.
func (c *contents) cleanable(rules *Compaction, nowMs int64) []*segment {
	for i, s := range c.segments {
		young := rules.MinLagMs > 0 && s.next > c.marks.cleaned && s.newestMs() > nowMs-rules.MinLagMs
		if s == c.active() || s.next > rules.Stable || young {
			return c.segments[:i]
		}
	}
	return nil
}

// A cleaning is one compaction of one log.
type cleaning struct {
	*Compaction
	Cleaner
	log   *Log
	nowMs int64
	// segments are the inputs, and views what they held at the start.
	segments []*segment
	views    []view
	sieve    *sieve
}

// Compact removes the records that a later one with the same key has replaced,
// those of aborted transactions, and tombstones and markers whose time is up.
// Appends and reads go on meanwhile. Only one may run on a log at a time.
func (l *Log) Compact(ctx context.Context, rules *Compaction, cleaner Cleaner, nowMs int64) (Cleaned, error) {
	c := &cleaning{Compaction: rules, Cleaner: cleaner, log: l, nowMs: nowMs}
	if err := c.begin(); err != nil || len(c.views) == 0 {
		return Cleaned{}, err
	}
	cleaned, err := c.run(ctx)
	if err != nil && c.superseded() {
		return Cleaned{}, nil
	}
	return cleaned, err
}

// begin chooses the segments, and sees that they and their snapshots are durable.
func (c *cleaning) begin() error {
	l := c.log
	l.maintaining.lock()
	defer l.maintaining.unlock()
	l.mu.Lock()
	c.segments = l.cleanable(c.Compaction, c.nowMs)
	for _, s := range c.segments {
		c.views = append(c.views, view{*s, l.generation})
	}
	l.mu.Unlock()
	if len(c.views) == 0 {
		return nil
	}
	c.sieve = l.newSieve(c.views[0].base, c.views[len(c.views)-1].next, c.Compaction, c.Codecs, c.nowMs)
	if err := l.snapshot(math.MaxInt64); err != nil {
		return err
	}
	return l.Sync()
}

// superseded reports whether the log was closed, truncated or shortened under the cleaning.
func (c *cleaning) superseded() bool {
	l := c.log
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Is(l.err, errClosed) || l.cutting || l.generation != c.views[0].generation || l.start >= c.views[0].next
}

func (c *cleaning) run(ctx context.Context) (cleaned Cleaned, err error) {
	survivors, err := c.findSurvivors(ctx)
	defer func() { err = errors.Join(err, survivors.close()) }()
	if err != nil {
		return cleaned, err
	}
	next, stop := iter.Pull2(survivors.latest)
	defer stop()
	c.sieve.nextSurvivor = next
	for from := 0; from < len(c.views); {
		size, n, err := c.replace(ctx, from)
		if err != nil {
			return cleaned, err
		}
		for _, v := range c.views[from : from+n] {
			cleaned.BytesBefore += int64(v.size)
		}
		cleaned.BytesAfter += size
		from += n
	}
	return cleaned, nil
}

// findSurvivors returns, in rising order, the last committed offset of each key.
// The keys have two thirds of the memory, and the offsets and the merging a sixth each.
func (c *cleaning) findSurvivors(ctx context.Context) (survivors *keySorter, err error) {
	var offsets, bytes int64
	for _, v := range c.views {
		offsets, bytes = offsets+int64(v.next-v.base), bytes+int64(v.size)
	}
	sixth := int64(c.MemoryBytes / 6)
	newSorter := func(suffix string, entryBytes, keyBytes int64) *keySorter {
		return &keySorter{
			fs: c.log.dir.fs, scratch: fileName(c.log.folder, c.views[0].base, suffix+tempSuffix), mergeBytes: int(sixth),
			entries: make([]sortEntry, 0, min(offsets, bytes, entryBytes/sortEntryBytes)), keys: make([]byte, 0, min(bytes, keyBytes)),
		}
	}
	keys, survivors := newSorter(keysSuffix, 2*sixth, 2*sixth), newSorter(offsetsSuffix, sixth, 0)
	defer func() { err = errors.Join(err, keys.close()) }()
	seed := maphash.MakeSeed()
	for i := range c.views {
		err := c.scan(ctx, &c.views[i], func(b batch.Batch) error {
			if b.IsControl() || c.sieve.isAborted(b) {
				return nil
			}
			return c.Codecs.Walk(b, func(r batch.Record) error {
				if r.Key == nil { // from before the topic was compacted; Kafka drops these too
					return nil
				}
				return keys.add(keyed{maphash.Bytes(seed, r.Key), b.BaseOffset() + protocol.Offset(r.OffsetDelta), r.Key})
			})
		})
		if err != nil {
			return survivors, err
		}
	}
	for k, err := range keys.latest {
		if err == nil {
			err = errors.Join(survivors.add(keyed{rank: uint64(k.offset), offset: k.offset}), ctx.Err())
		}
		if err != nil {
			return survivors, err
		}
	}
	return survivors, nil
}

// replace swaps as many segments as fit into one, starting with that at from. It
// returns the new one's size, and how many it stands for.
func (c *cleaning) replace(ctx context.Context, from int) (size int64, n int, err error) {
	r, err := c.log.newReplacement(c.views[from].base, c.views[from].size)
	if err != nil {
		return 0, 0, err
	}
	defer r.discard()
	last := make(batch.Batch, batch.HeaderSize) // the header of the last batch that was read
	to := from
	for ; to == from || to < len(c.views) && int64(r.size+c.views[to].size) <= c.SegmentBytes; to++ {
		err := c.scan(ctx, &c.views[to], func(b batch.Batch) error {
			copy(last, b)
			kept, err := c.sieve.sift(b)
			if err != nil || kept == nil {
				return err
			}
			return errors.Join(r.write(kept), c.pace(ctx, kept))
		})
		if err != nil {
			return 0, 0, err
		}
	}
	if r.next < c.views[to-1].next {
		if err := r.write(last.Placeholder()); err != nil {
			return 0, 0, err
		}
	}
	r.inputs, r.aborted, r.inTransaction = c.segments[from:to], c.sieve.stillAborted(c.views[from:to]), c.sieve.inTransaction
	return int64(r.size), to - from, r.commit(marks{Compacted{r.next, c.sieve.deletionsBelow}, r.next})
}

// scan visits a segment's batches, and takes the log offline if they are damaged.
func (c *cleaning) scan(ctx context.Context, v *view, visit func(batch.Batch) error) error {
	var visitErr error
	next := v.base
	err := v.scan(0, v.base, v.size, func(b batch.Batch) error {
		if next, visitErr = b.NextOffset(), c.pace(ctx, b); visitErr == nil {
			visitErr = visit(b)
		}
		return visitErr
	})
	if err == nil && next != v.next {
		err = v.damage(v.size, "it ends at offset %d, and not at %d", next, v.next)
	}
	if err != nil && visitErr == nil {
		return c.log.readFailure(v, v.next-1, err)
	}
	return err
}

func (c *cleaning) pace(ctx context.Context, b batch.Batch) error {
	if c.Throttle == nil {
		return ctx.Err()
	}
	return c.Throttle(ctx, len(b))
}
