package replica

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// Produce validates a client's batch, which it may change in place, and appends
// it. With acksAll it first demands enough in-sync replicas.
func (l *Leader) Produce(b batch.Batch, guard logdir.Guard, acksAll bool) (logdir.Appended, error) {
	nowMs := time.Now().UnixMilli()
	if acksAll {
		if err := l.checkISR(); err != nil {
			l.partition.log.Defer(b, nowMs)
			return logdir.Appended{}, err
		}
	}
	b, err := l.partition.set.codecs.Validate(b, &l.settings.rules, nowMs)
	if err != nil {
		return logdir.Appended{}, err
	}
	return l.append(b, guard, nowMs)
}

// Append writes a batch of the broker's own, and returns the offset after it.
func (l *Leader) Append(b batch.Batch) (protocol.Offset, error) {
	return l.AppendGuarded(b, logdir.Guard{})
}

// AppendGuarded is Append for a batch that is written within a producer's transaction.
func (l *Leader) AppendGuarded(b batch.Batch, guard logdir.Guard) (protocol.Offset, error) {
	if len(b) > l.MaxBatchBytes() {
		return 0, kerr.MessageTooLarge
	}
	if err := l.checkISR(); err != nil {
		return 0, err
	}
	appended, err := l.append(b, guard, time.Now().UnixMilli())
	return appended.Next, err
}

func (l *Leader) append(b batch.Batch, guard logdir.Guard, nowMs int64) (logdir.Appended, error) {
	appended, err := l.partition.log.AppendGuarded(b, guard, l.Epoch, l.partition.currentSettings().rolling, nowMs)
	if err == nil {
		l.partition.advance()
	}
	return appended, err
}

func (l *Leader) checkISR() error {
	p := l.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leading(l.Epoch) == nil {
		return errNotLeader
	}
	if len(p.state.ISR) < p.state.MinISR {
		return protocol.Errorf(kerr.NotEnoughReplicas,
			"%d replicas are in sync, and min.insync.replicas is %d", len(p.state.ISR), p.state.MinISR)
	}
	return nil
}

// Writable reports whether the epoch lasts and has enough in-sync replicas for Append.
func (l *Leader) Writable() bool { return l.checkISR() == nil }

// Committed reports whether the high watermark has reached end.
func (l *Leader) Committed(end protocol.Offset) bool {
	done, err := l.committed(end, nil)
	return done && err == nil
}

// committed has waker, if any, woken when the answer may have changed.
func (l *Leader) committed(end protocol.Offset, waker Waker) (done bool, err error) {
	p := l.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	// In a later epoch, these offsets may hold another leader's records.
	if p.leading(l.Epoch) == nil {
		return true, errNotLeader
	}
	if p.watermark.offset >= end {
		return true, nil
	}
	if _, err := p.log.Offsets(); err != nil {
		return true, err
	}
	if waker != nil {
		p.watermark.watch(waker, end)
	}
	return false, nil
}

// AwaitCommit waits until the high watermark reaches end. After an error, the
// records may or may not come to be committed.
func (l *Leader) AwaitCommit(ctx context.Context, end protocol.Offset) error {
	return l.await(ctx, func(waker Waker) (bool, error) { return l.committed(end, waker) })
}

func (l *Leader) await(ctx context.Context, check func(Waker) (done bool, err error)) error {
	waker := NewWaker()
	for {
		if done, err := check(waker); done {
			return err
		}
		select {
		case <-waker:
		case <-ctx.Done():
			l.Unwatch(waker)
			return protocol.Errorf(kerr.RequestTimedOut, "the in-sync replicas did not follow in time: %w", ctx.Err())
		}
	}
}
