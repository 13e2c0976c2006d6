package share

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/protocol"
)

const (
	// storeTimeout outlasts a coordinator's failover. A request may wait for two
	// rounds, and clients give it 30 seconds.
	storeTimeout = 12 * time.Second
	// checkInterval is how soon an administrator's change reaches a member that kept
	// its session while out of the group, on a partition with nothing to deliver.
	checkInterval = 30 * time.Second
)

var errStale = protocol.Errorf(kerr.NotLeaderForPartition, "the share partition's stored state has changed")

// A round is one call to the store: the load, a write of all changes so far, or a
// read that checks the window. A partition's rounds go one at a time, and all who
// ask before one begins share it. If it fails, the partition is dropped: a write
// may have been stored all the same.
type round struct {
	mustWrite bool
	done      chan struct{}
	err       error // valid once done
}

// await accepts a nil round.
func (r *round) await(ctx context.Context) error {
	if r == nil {
		return nil
	}
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return protocol.Errorf(kerr.RequestTimedOut, "the request ended before the share state was stored")
	}
}

// A footprint is what the store should hold. The state epoch alone would not do,
// since a group that is deleted and made anew counts from the beginning.
type footprint struct {
	stateEpoch int32
	start      protocol.Offset
	complete   int64
}

// askRound needs mu.
func (p *partition) askRound() *round {
	if p.err != nil {
		r := &round{done: make(chan struct{}), err: p.err}
		close(r.done)
		return r
	}
	if p.next == nil {
		p.next = &round{done: make(chan struct{})}
	}
	if !p.working {
		p.working = true
		p.set.workers.Go(p.work)
	}
	return p.next
}

// flush needs mu. It returns nil if there is nothing to write.
func (p *partition) flush() *round {
	if !p.window.hasUnwritten() {
		return nil
	}
	return p.askRound()
}

// check returns a round that fails unless the window is current. Only a write proves
// that no other leader has taken over, because a deposed coordinator still answers reads.
func (p *partition) check(mustWrite bool) *round {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.askRound()
	r.mustWrite = r.mustWrite || mustWrite
	return r
}

func (p *partition) checkIfDue(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.working && now.Sub(p.checkedAt) >= checkInterval {
		p.askRound()
	}
}

func (p *partition) work() {
	for {
		p.mu.Lock()
		r := p.next
		if p.next, p.working = nil, r != nil; r == nil {
			p.mu.Unlock()
			return
		}
		call := p.beginRound(r)
		p.mu.Unlock()
		ctx, cancel := context.WithTimeout(p.set.running, storeTimeout)
		if err := call(ctx); err != nil {
			p.drop(err)
			p.group.forget(p)
		}
		cancel()
		_, r.err = p.status()
		close(r.done)
	}
}

// beginRound needs mu, and what it returns does not.
func (p *partition) beginRound(r *round) func(context.Context) error {
	p.checkedAt = time.Now()
	switch {
	case p.err != nil:
		return func(context.Context) error { return nil }
	case !p.loaded:
		return p.load
	case !r.mustWrite && !p.window.hasUnwritten():
		return p.compare
	}
	changes := p.window.beginWrite()
	next := footprint{p.stored.stateEpoch, p.window.start, countComplete(p.window.spans)}
	return func(ctx context.Context) error {
		if err := p.write(ctx, next, changes); err != nil {
			return err
		}
		r := p.set.rules(p.key.Group)
		p.mu.Lock()
		defer p.mu.Unlock()
		wasFull := int64(p.window.end()-p.window.start) >= r.maxLocks
		if p.window.endWrite() || wasFull {
			p.wake()
		}
		return nil
	}
}

func (p *partition) write(ctx context.Context, next footprint, changes []span) error {
	update := sharestate.Update{
		StateEpoch: next.stateEpoch, LeaderEpoch: p.leaderEpoch, StartOffset: next.start,
		DeliveryComplete: int32(min(next.complete, math.MaxInt32)), Batches: make([]sharestate.Batch, len(changes)),
	}
	for i, s := range changes {
		update.Batches[i] = sharestate.Batch{First: s.first, Last: s.last, State: sharestate.DeliveryState(s.state), Count: s.deliveries}
	}
	p.stored = next
	return p.explain(p.set.config.Store.Write(ctx, p.key, update))
}

func (p *partition) read(ctx context.Context) (footprint, []span, error) {
	state, err := p.set.config.Store.Read(ctx, p.key, p.leaderEpoch)
	var spans []span
	for _, b := range state.Batches {
		if b.Last >= state.StartOffset {
			spans = append(spans, span{max(b.First, state.StartOffset), b.Last, standing{state: recordState(b.State), deliveries: b.Count}})
		}
	}
	return footprint{state.StateEpoch, state.StartOffset, countComplete(spans)}, spans, p.explain(err)
}

func (p *partition) compare(ctx context.Context) error {
	found, _, err := p.read(ctx)
	if err == nil && found != p.stored {
		return errStale
	}
	return err
}

func (p *partition) load(ctx context.Context) error {
	found, spans, err := p.read(ctx)
	if err != nil {
		return err
	}
	if p.stored = found; found.start == sharestate.Unset {
		reset := p.set.config.Group(p.key.Group).ShareOffsetReset
		if found.start, err = p.chooseStart(reset); err != nil {
			return err
		}
		// The next leader would choose a later offset, and pass over records that nobody has accepted.
		if reset.Strategy != config.ResetEarliest {
			if err := p.write(ctx, found, nil); err != nil {
				return err
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.window, p.loaded = restore(found.start, spans), true
		p.wake()
	}
	return nil
}

func (p *partition) chooseStart(reset config.OffsetReset) (protocol.Offset, error) {
	leader, err := p.set.config.Lead(p.topic, p.key.Partition, p.leaderEpoch)
	if err != nil {
		return 0, errResigned
	}
	timestamp := int64(replica.Latest)
	switch reset.Strategy {
	case config.ResetEarliest:
		timestamp = replica.Earliest
	case config.ResetByDuration:
		timestamp = max(0, time.Now().UnixMilli()-reset.Duration.Milliseconds())
	}
	found, err := leader.ListOffset(timestamp, replica.ToHighWatermark)
	if err != nil {
		return 0, err
	} else if found == nil {
		return 0, protocol.Errorf(kerr.OffsetNotAvailable, "no record is as recent as share.auto.offset.reset asks for yet")
	}
	return found.Offset, nil
}

// explain turns the store's error into one that a share consumer knows.
func (p *partition) explain(err error) error {
	code := kerr.UnknownServerError
	switch protocol.Code(err) {
	case 0, kerr.UnknownTopicOrPartition.Code:
		return err
	case kerr.FencedLeaderEpoch.Code, kerr.FencedStateEpoch.Code:
		code = kerr.NotLeaderForPartition
	default:
		if kerr.IsRetriable(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
			code = kerr.CoordinatorNotAvailable
		}
		if p.set.running.Err() == nil {
			p.set.complaints.Do(func() {
				p.set.config.Logger.Warn("cannot read or write a share partition's state",
					"group", p.key.Group, "topic", p.topic.Name, "partition", p.key.Partition, "cause", err)
			})
		}
	}
	return protocol.Errorf(code, "the share coordinator says: %s", err.Error())
}
