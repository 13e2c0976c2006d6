package replica

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// reportRetry spaces reports that the controller has not taken.
const reportRetry = 250 * time.Millisecond

// A backlog is partitions that wait for a goroutine to deal with them.
type backlog struct {
	waker Waker

	mu         sync.Mutex
	partitions map[*Partition]struct{}
}

func newBacklog() *backlog { return &backlog{waker: NewWaker(), partitions: map[*Partition]struct{}{}} }

func (b *backlog) add(partitions ...*Partition) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range partitions {
		b.partitions[p] = struct{}{}
	}
	b.waker.Wake()
}

func (b *backlog) take() []*Partition {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer clear(b.partitions)
	return slices.Collect(maps.Keys(b.partitions))
}

// drain hands all that has gathered to report, and later again what that returns.
func (b *backlog) drain(ctx context.Context, report func(context.Context, []*Partition) (left []*Partition)) {
	for {
		select {
		case <-b.waker:
		case <-ctx.Done():
			return
		}
		if left := report(ctx, b.take()); len(left) > 0 && sleep(ctx, reportRetry, nil) {
			b.add(left...)
		}
	}
}

// sleep ends early if waker, which may be nil, is woken. It reports false if the context ended.
func sleep(ctx context.Context, d time.Duration, waker Waker) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-waker:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *Set) sendProposals(ctx context.Context, partitions []*Partition) (left []*Partition) {
	var changes []controller.ISRChange
	for _, p := range partitions {
		if change, ok := p.pendingChange(); ok {
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 && s.controller.AlterISRs(ctx, s.life, changes) != nil {
		return partitions
	}
	return nil
}

func (s *Set) watchForLaggards(ctx context.Context) {
	lag := s.config.Cluster.ReplicaLagMax
	for sleep(ctx, lag/4, nil) {
		for _, p := range s.all() {
			p.dropLaggards(time.Now().Add(-lag))
		}
	}
}

// reportDamage gets offline replicas out of the running, and has each copied anew
// once another broker leads. One that no other can replace is left as it is.
func (s *Set) reportDamage(ctx context.Context, partitions []*Partition) (left []*Partition) {
	counts := func(state *metadata.Partition) bool {
		return slices.Contains(state.ISR, s.nodeID) || slices.Contains(state.Eligible, s.nodeID)
	}
	isLedByAnother := func(state *metadata.Partition) bool { return state.Leader != metadata.NoLeader && !counts(state) }
	partitions = slices.DeleteFunc(partitions, func(p *Partition) bool { return s.partition(p.id) != p })
	var reported []protocol.PartitionID
	for _, p := range partitions {
		if _, state := s.controller.Image().Partition(p.id); state != nil &&
			(isLedByAnother(state) || counts(state) && controller.CanDoWithout(state, s.nodeID)) {
			reported = append(reported, p.id)
		}
	}
	if len(reported) == 0 || s.controller.ReportDamage(ctx, s.life, reported) != nil {
		return partitions
	}
	for _, p := range partitions {
		if _, state := s.controller.Image().Partition(p.id); state != nil && slices.Contains(reported, p.id) && isLedByAnother(state) {
			s.discarded.add(p)
		} else {
			left = append(left, p)
		}
	}
	return left
}
