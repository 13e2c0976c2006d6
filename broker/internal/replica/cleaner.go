package replica

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol/batch"
)

// minCleanerBackoff keeps a log.cleaner.backoff.ms of 0 from spinning.
const minCleanerBackoff = 10 * time.Millisecond

// compactLogs is the broker's one cleaner. Between rounds it holds no memory, and a
// round that finds nothing due does no I/O.
func (s *Set) compactLogs(ctx context.Context) {
	for ctx.Err() == nil {
		sleep(ctx, max(s.Config().Cleaner.Backoff, minCleanerBackoff), s.reconfigured)
		for _, p := range s.dueForCompaction() {
			if ctx.Err() == nil {
				p.compact(ctx)
			}
		}
	}
}

// dueForCompaction lists the dirtiest first.
func (s *Set) dueForCompaction() (due []*Partition) {
	ratios, nowMs := map[*Partition]float64{}, time.Now().UnixMilli()
	for _, p := range s.all() {
		if rules, ok := p.compaction(); ok {
			if ratio, isDue := p.log.Dirtiness(&rules, nowMs); isDue {
				due, ratios[p] = append(due, p), ratio
			}
		}
	}
	slices.SortFunc(due, func(a, b *Partition) int { return cmp.Compare(ratios[b], ratios[a]) })
	return due
}

// compaction returns the rules as they are now, if the partition is to be compacted.
func (p *Partition) compaction() (logdir.Compaction, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	topic := p.settings
	if p.deleted || !topic.Compact || !p.set.Config().Cleaner.Enable {
		return logdir.Compaction{}, false
	}
	return logdir.Compaction{
		MinDirtyRatio: topic.MinDirtyRatio, MinLagMs: topic.MinCompactionLagMs, MaxLagMs: topic.MaxCompactionLagMs,
		DeleteRetentionMs: topic.DeleteRetentionMs, SegmentBytes: topic.SegmentBytes,
		Stable: p.log.LastStable(p.watermark.offset), Replicated: p.replicatedEnd(),
	}, true
}

func (p *Partition) compact(ctx context.Context) {
	s := p.set
	rules, ok := p.compaction()
	topic, _ := s.Image().Partition(p.id)
	if !ok || topic == nil {
		return
	}
	limits, began := s.Config().Cleaner, time.Now()
	// Codecs of its own, since it holds a batch unpacked while it waits for the disk.
	cleaner := logdir.Cleaner{MemoryBytes: limits.BufferBytes, Codecs: new(batch.Codecs), Throttle: newThrottle(limits.MaxBytesPerSecond)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.workers.Go(func() {
		defer cancel()
		p.awaitOutdated(ctx, &rules, limits)
	})
	cleaned, err := p.log.Compact(ctx, &rules, cleaner, began.UnixMilli())
	logger := s.logger.With("topic", topic.Name, "partition", p.id.Index)
	switch _, offline := p.log.Offsets(); {
	case err != nil && offline == nil && ctx.Err() == nil:
		logger.Error("cannot compact a partition; the next round tries again", "cause", err)
	case err == nil && cleaned.BytesBefore > 0:
		logger.Info("compacted a partition", "bytes_before", cleaned.BytesBefore, "bytes_after", cleaned.BytesAfter,
			"duration", time.Since(began).Round(time.Millisecond))
	}
}

// awaitOutdated returns once a compaction under way would remove what the settings
// now keep, or has other limits than theirs. A throttled one may last for days.
func (p *Partition) awaitOutdated(ctx context.Context, rules *logdir.Compaction, limits config.Cleaner) {
	for ctx.Err() == nil {
		superseded := p.set.applied.Load().superseded
		now, ok := p.compaction()
		allowed := p.set.Config().Cleaner
		if !ok || now.MinLagMs > rules.MinLagMs || now.DeleteRetentionMs > rules.DeleteRetentionMs ||
			allowed.MaxBytesPerSecond != limits.MaxBytesPerSecond || allowed.BufferBytes != limits.BufferBytes {
			return
		}
		select {
		case <-superseded:
		case <-ctx.Done():
		}
	}
}

// newThrottle returns nil for no limit.
func newThrottle(bytesPerSecond float64) func(context.Context, int) error {
	const burstBytes = 64 << 10
	if !(bytesPerSecond > 0 && bytesPerSecond < math.MaxInt64) {
		return nil
	}
	limiter := rate.NewLimiter(rate.Limit(bytesPerSecond), burstBytes)
	return func(ctx context.Context, bytes int) (err error) {
		for ; bytes > 0 && err == nil; bytes -= burstBytes {
			err = limiter.WaitN(ctx, min(bytes, burstBytes))
		}
		return err
	}
}
