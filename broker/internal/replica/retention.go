package replica

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// DeleteRecords raises the log's start to offset, or for Latest to the high
// watermark, and returns the new start.
func (l *Leader) DeleteRecords(offset protocol.Offset) (protocol.Offset, error) {
	if l.settings.Compact && !l.settings.Delete {
		return 0, protocol.Errorf(kerr.PolicyViolation, "the topic's cleanup.policy is compact")
	}
	if offset == Latest {
		offset = l.HighWatermark
	}
	if offset < 0 || offset > l.HighWatermark {
		return 0, kerr.OffsetOutOfRange
	}
	p := l.partition
	err := p.log.DeleteBefore(offset)
	p.mu.Lock()
	defer p.mu.Unlock()
	if lead := p.leading(l.Epoch); lead != nil {
		lead.end.wakeAll() // followers learn the start from their fetches
	}
	p.advanceLocked()
	return max(offset, l.Start), err
}

// AwaitStart waits until the log of every in-sync replica starts at or after offset.
func (l *Leader) AwaitStart(ctx context.Context, offset protocol.Offset) error {
	p := l.partition
	return l.await(ctx, func(waker Waker) (bool, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		lead := p.leading(l.Epoch)
		if lead == nil {
			return true, errNotLeader
		}
		if _, err := p.log.Offsets(); err != nil || lead.lowWatermark.offset >= offset {
			return true, err
		}
		lead.lowWatermark.watch(waker, offset)
		return false, nil
	})
}

func (s *Set) enforceRetention(ctx context.Context) {
	ticker := time.NewTicker(s.config.RetentionCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, p := range s.all() {
			if ctx.Err() == nil {
				p.expire(time.Now())
			}
		}
	}
}

func (p *Partition) expire(now time.Time) {
	p.mu.Lock()
	settings, limit := p.settings, p.watermark.offset
	p.mu.Unlock()
	retention := logdir.Retention{Ms: -1, Bytes: -1}
	if settings.Delete {
		retention = logdir.Retention{Ms: settings.RetentionMs, Bytes: settings.RetentionBytes}
	}
	err := p.log.Expire(retention, limit, now.UnixMilli())
	if _, offline := p.log.Offsets(); err != nil && offline == nil {
		p.set.logger.Error("cannot apply retention", "cause", err)
	}
	p.log.ExpireProducers(now.Add(-p.set.Config().ProducerIDExpiration).UnixMilli())
}
