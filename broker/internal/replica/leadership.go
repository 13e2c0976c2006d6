package replica

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// A leadership is what a leader knows in one epoch. Its partition's lock guards it.
type leadership struct {
	epochStart protocol.Offset // the log's end when it began
	began      time.Time
	followers  []*follower
	// proposal is an ISR that the controller has been asked for, if any.
	proposal []int32
	// proposedLives are its followers as they were then. One that restarts has
	// not shown what it holds (KIP-903).
	proposedLives []controller.Life
	// end is the log's, for followers to wait on, and lowWatermark the lowest
	// start of the in-sync replicas.
	end, lowWatermark Watermark
}

// A follower is what one replica's fetches have shown in this epoch.
type follower struct {
	controller.Life
	// All below end is on the follower's disk: it fetches on only after a sync.
	start, end protocol.Offset
	caughtUpAt time.Time
	// The leader's end at the last fetch. Reaching it by the next counts as having
	// been caught up then, or no follower of a busy log ever would be.
	fetchedAt time.Time
	leaderEnd protocol.Offset
}

func (lead *leadership) follower(id int32) *follower {
	for _, f := range lead.followers {
		if f.ID == id {
			return f
		}
	}
	f := &follower{Life: controller.Life{ID: id}, start: protocol.NoOffset, end: protocol.NoOffset, caughtUpAt: lead.began}
	lead.followers = append(lead.followers, f)
	return f
}

// CheckFollower refuses a fetch that claims to be a replica's and cannot be.
func (v *View) CheckFollower(replica controller.Life, claimsEpoch bool) error {
	p := v.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	lead := p.leading(v.Epoch)
	switch isReplica := replica.ID != p.set.nodeID && slices.Contains(p.state.Replicas, replica.ID); {
	case lead != nil && !isReplica && claimsEpoch: // this leader may be the one that is behind
		return kerr.UnknownLeaderEpoch
	case lead == nil || !isReplica || !claimsEpoch || replica.Epoch < lead.follower(replica.ID).Epoch:
		return errNotLeader
	}
	return nil
}

// Fetched notes that a follower holds the leader's log from start to end.
func (v *View) Fetched(replica controller.Life, start, end protocol.Offset, now time.Time) {
	p := v.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	lead := p.leading(v.Epoch)
	if lead == nil || replica.Epoch < lead.follower(replica.ID).Epoch {
		return
	}
	f := lead.follower(replica.ID)
	if end >= v.End {
		f.caughtUpAt = now
	} else if end >= f.leaderEnd && f.fetchedAt.After(f.caughtUpAt) {
		f.caughtUpAt = f.fetchedAt
	}
	f.Life, f.start, f.end, f.fetchedAt, f.leaderEnd = replica, start, end, now, v.End
	// The watermark of a new leader lags, so the epoch's start counts too.
	if lead.proposal == nil && !slices.Contains(p.state.ISR, f.ID) && end >= max(p.watermark.offset, lead.epochStart) {
		if broker := p.set.Image().Broker(f.ID); broker.IsLive() && broker.Epoch == f.Epoch {
			f.caughtUpAt = now
			p.propose(append(slices.Clip(p.state.ISR), f.ID))
		}
	}
	p.advanceLocked()
	v.HighWatermark = max(v.HighWatermark, p.watermark.offset)
	v.LastStable = p.log.LastStable(v.HighWatermark)
}

// dropLaggards proposes an ISR without the followers that have not caught up since then.
func (p *Partition) dropLaggards(since time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lead := p.leadership
	if lead == nil || lead.proposal != nil || p.deleted {
		return
	}
	isr := slices.DeleteFunc(slices.Clone(p.state.ISR), func(id int32) bool {
		return id != p.set.nodeID && lead.follower(id).end != lead.end.offset && lead.follower(id).caughtUpAt.Before(since)
	})
	if len(isr) < len(p.state.ISR) {
		p.propose(isr)
	}
}

// propose needs mu.
func (p *Partition) propose(isr []int32) {
	lead := p.leadership
	lead.proposal, lead.proposedLives = isr, nil
	for _, id := range isr {
		if id != p.set.nodeID {
			lead.proposedLives = append(lead.proposedLives, lead.follower(id).Life)
		}
	}
	p.set.proposing.add(p)
}

// pendingChange returns the proposal that the controller has yet to settle, if any.
func (p *Partition) pendingChange() (change controller.ISRChange, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lead := p.leadership
	if lead == nil || lead.proposal == nil || p.deleted {
		return change, false
	}
	return controller.ISRChange{ID: p.id, PartitionEpoch: p.state.PartitionEpoch, ISR: lead.proposedLives}, true
}

// NearestReplica returns an in-sync follower in the rack that holds offset, if the
// leader is not in that rack itself (KIP-392).
func (v *View) NearestReplica(rack string, offset protocol.Offset) (id int32, ok bool) {
	p, image := v.partition, v.partition.set.Image()
	p.mu.Lock()
	defer p.mu.Unlock()
	lead := p.leading(v.Epoch)
	if lead == nil || rack == "" || rack == p.set.config.Rack {
		return 0, false
	}
	var best *follower
	for _, f := range lead.followers {
		broker := image.Broker(f.ID)
		if broker.IsLive() && broker.Rack == rack && slices.Contains(p.state.ISR, f.ID) &&
			f.start <= offset && offset <= f.end && (best == nil || f.end > best.end) {
			best = f
		}
	}
	if best == nil {
		return 0, false
	}
	return best.ID, true
}
