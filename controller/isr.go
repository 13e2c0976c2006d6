package controller

import (
	"context"
	"slices"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// An ISRChange is a leader's proposal for one partition (KIP-497).
type ISRChange struct {
	ID protocol.PartitionID
	// PartitionEpoch is that of the state which the proposal is based on. Every new
	// leader epoch has a new one, so it guards against a deposed leader too.
	PartitionEpoch int32
	// ISR gives each member's life as the leader saw it, so that one which has
	// restarted since is not let in on its predecessor's progress (KIP-903).
	ISR []Life
}

type isrCall struct {
	Broker  Life
	Changes []ISRChange
}

// AlterISRs proposes changes, and returns once Image shows what became of them.
//
// A proposal that still applies always raises the partition epoch, even if it is
// refused. So a leader knows that no copy of it is on its way once that has risen,
// and only then may stop waiting for the replicas that it proposed.
func (c *Controller) AlterISRs(ctx context.Context, broker Life, changes []ISRChange) error {
	_, err := c.askAndSee(ctx, call{AlterISRs: &isrCall{broker, changes}})
	return err
}

func (call *isrCall) apply(r *revision) {
	for _, change := range call.Changes {
		topic, p := r.image.Partition(change.ID)
		if p == nil || p.Leader != call.Broker.ID || r.partition(topic, change.ID.Index).PartitionEpoch != change.PartitionEpoch {
			continue
		}
		r.change(topic, change.ID.Index, func(e *edit) {
			e.newPartitionEpoch = true
			e.ISR = keep(e.Replicas, func(id int32) bool {
				i := slices.IndexFunc(change.ISR, func(member Life) bool { return member.ID == id })
				return id == e.Leader || i >= 0 && (slices.Contains(p.ISR, id) || r.isLive(id) && r.broker(id).Epoch == change.ISR[i].Epoch)
			})
			if len(e.ISR) >= e.MinISR { // a working leader has outdated them
				e.Survivors = nil
			}
		})
	}
}

type damageCall struct {
	Broker     Life
	Partitions []protocol.PartitionID
}

// ReportDamage takes a broker's replicas out of the running, where another can
// take over, and returns once Image shows that.
func (c *Controller) ReportDamage(ctx context.Context, broker Life, partitions []protocol.PartitionID) error {
	_, err := c.askAndSee(ctx, call{Damage: &damageCall{broker, partitions}})
	return err
}

// CanDoWithout reports whether another replica than the broker's has all that is committed.
func CanDoWithout(p *metadata.Partition, broker int32) bool {
	return len(without(p.ISR, broker))+len(without(p.Eligible, broker)) > 0
}

func (call *damageCall) apply(r *revision) {
	self := call.Broker.ID
	for _, id := range call.Partitions {
		if topic, p := r.image.Partition(id); p != nil && CanDoWithout(p, self) {
			r.change(topic, id.Index, func(e *edit) {
				// The new epoch makes the leader forget how far this replica had come.
				e.newLeaderEpoch = true
				e.lose(self)
			})
		}
	}
}
