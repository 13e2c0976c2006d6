package controller

import (
	"cmp"
	"context"
	"slices"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A revision gathers one decision's changes to brokers and partitions. Every
// change to a partition goes through it, so the rules of ISR, eligibility and
// election are in one place, and hold after each:
//
//   - The ISR holds only live brokers, and the leader is one of them.
//   - Every member of the ISR and every eligible replica has all that is committed.
//   - Only these are elected, unless none is left and either a crash has left
//     survivors, the replica is the only one, or an unclean election is asked for.
type revision struct {
	image  *metadata.Image
	policy func(image *metadata.Image, configs map[string]string, replicas int) Policy

	records  []metadata.Record
	brokers  map[int32]*metadata.Broker // those changed; nil if unregistered
	changes  map[protocol.UUID]*metadata.PartitionChanges
	policies map[policyKey]Policy
}

type policyKey struct {
	topic    protocol.UUID
	replicas int
}

func newRevision(image *metadata.Image, policy func(*metadata.Image, map[string]string, int) Policy) *revision {
	return &revision{
		image: image, policy: policy, brokers: map[int32]*metadata.Broker{},
		changes: map[protocol.UUID]*metadata.PartitionChanges{}, policies: map[policyKey]Policy{},
	}
}

// revise submits a broker's changes, unless a later life of it has registered.
func (c *Controller) revise(ctx context.Context, broker Life, change func(*revision)) error {
	refusal, err := submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, error) {
		if err := checkBrokerEpoch(image, broker.ID, broker.Epoch); err != nil {
			return nil, err
		}
		r := newRevision(image, c.config.Policy)
		change(r)
		return r.records, nil
	})
	return cmp.Or(err, refusal)
}

func (r *revision) broker(id int32) *metadata.Broker {
	if changed, ok := r.brokers[id]; ok {
		return changed
	}
	return r.image.Broker(id)
}

func (r *revision) isLive(id int32) bool { return r.broker(id).IsLive() }

// putBroker changes a registration. The caller then settles its partitions.
func (r *revision) putBroker(broker metadata.Broker) {
	r.brokers[broker.ID] = &broker
	r.records = append(r.records, metadata.Record{RegisterBroker: &broker})
}

// An edit is a partition being changed. Its slices are shared, so replace them.
type edit struct {
	metadata.Partition
	// lost are replicas that leave the ISR without staying eligible.
	lost []int32
	// unclean allows any live replica to be elected.
	unclean bool
	// A new epoch can be asked for even if nothing else changes.
	newLeaderEpoch, newPartitionEpoch bool
}

// lose forgets all that a broker's replica was known to hold.
func (e *edit) lose(broker int32) {
	e.lost = append(e.lost, broker)
	e.Survivors = keep(e.Survivors, func(s metadata.Survivor) bool { return s.Broker != broker })
}

// partition returns a partition as the revision has left it so far.
func (r *revision) partition(topic *metadata.Topic, index int32) metadata.Partition {
	if changes := r.changes[topic.ID]; changes != nil {
		if p, ok := changes.Partitions[index]; ok {
			return p
		}
	}
	return topic.Partitions[index]
}

// change lets do edit a partition, applies the rules, and returns the result.
func (r *revision) change(topic *metadata.Topic, index int32, do func(*edit)) metadata.Partition {
	old := r.partition(topic, index)
	e := edit{Partition: old}
	do(&e)
	r.settle(topic, old, &e)
	if e.Leader != old.Leader || e.newLeaderEpoch || len(without(old.Replicas, e.Replicas...)) > 0 {
		e.LeaderEpoch++
	}
	if e.Equal(old) && !e.newPartitionEpoch {
		return old
	}
	e.PartitionEpoch++
	if r.changes[topic.ID] == nil {
		r.changes[topic.ID] = &metadata.PartitionChanges{Topic: topic.ID, Partitions: map[int32]metadata.Partition{}}
		r.records = append(r.records, metadata.Record{ChangePartitions: r.changes[topic.ID]})
	}
	r.changes[topic.ID].Partitions[index] = e.Partition
	return e.Partition
}

// changeHosted is change for each partition that a broker has a replica of.
func (r *revision) changeHosted(broker int32, do func(protocol.PartitionID, *edit)) {
	for topic := range r.image.Topics() {
		for i, p := range topic.Partitions {
			if slices.Contains(p.Replicas, broker) {
				r.change(topic, int32(i), func(e *edit) { do(protocol.PartitionID{Topic: topic.ID, Index: int32(i)}, e) })
			}
		}
	}
}

// settleHosted applies the rules after a broker has been fenced or unfenced.
func (r *revision) settleHosted(broker int32) {
	r.changeHosted(broker, func(protocol.PartitionID, *edit) {})
}

func (r *revision) policyOf(topic *metadata.Topic, replicas int) Policy {
	key := policyKey{topic.ID, replicas}
	policy, ok := r.policies[key]
	if !ok {
		policy = r.policy(r.image, topic.Configs, replicas)
		policy.MinISR = min(policy.MinISR, replicas)
		r.policies[key] = policy
	}
	return policy
}

func (r *revision) settle(topic *metadata.Topic, old metadata.Partition, e *edit) {
	e.ISR = keep(without(e.ISR, e.lost...), func(id int32) bool { return r.isLive(id) && slices.Contains(e.Replicas, id) })
	r.maybeFinishReassignment(topic, e)
	policy := r.policyOf(topic, e.ReplicationFactor())
	e.MinISR = policy.MinISR
	e.Eligible = keep(e.Replicas, func(id int32) bool {
		return (slices.Contains(old.ISR, id) || slices.Contains(old.Eligible, id)) && !slices.Contains(e.lost, id)
	})
	if !slices.Contains(e.ISR, e.Leader) {
		r.elect(e, e.unclean || policy.UncleanElection)
	}
	if e.Eligible = without(e.Eligible, e.ISR...); len(e.ISR) >= e.MinISR {
		e.Eligible = nil
	}
	e.Survivors = keep(e.Survivors, func(s metadata.Survivor) bool {
		return slices.Contains(e.Replicas, s.Broker) && !slices.Contains(e.ISR, s.Broker)
	})
	for i := range e.Survivors { // a lower minimum lets the watermark move on without them
		e.Survivors[i].Last = e.Survivors[i].Last && len(e.ISR) < e.MinISR
	}
}

// maybeFinishReassignment drops the old replicas once the new ones can do without them.
func (r *revision) maybeFinishReassignment(topic *metadata.Topic, e *edit) {
	target, isr := without(e.Replicas, e.Removing...), without(e.ISR, e.Removing...)
	awaited := without(e.Adding, e.Removing...) // a replaced move leaves some in both
	// As in Kafka, a partition shrinks only to replicas that are all in sync.
	if len(awaited) < len(e.Removing) {
		awaited = target
	}
	if e.IsReassigning() && len(without(awaited, isr...)) == 0 && len(isr) >= r.policyOf(topic, len(target)).MinISR {
		e.Replicas, e.ISR, e.Adding, e.Removing = target, isr, nil, nil
	}
}

// elect never falls back to the last known leader, as Kafka does: its log may
// be the very one that lost writes.
func (r *revision) elect(e *edit, unclean bool) {
	live := keep(e.Replicas, r.isLive)
	among := func(ids []int32) []int32 { return keep(live, func(id int32) bool { return slices.Contains(ids, id) }) }
	e.Leader = metadata.NoLeader
	if inSync := among(e.ISR); len(inSync) > 0 {
		e.Leader = inSync[0]
		return
	}
	if eligible := among(e.Eligible); len(eligible) > 0 {
		e.Leader, e.ISR = eligible[0], eligible[:1]
		return
	}
	var chosen []int32
	// Every eligible replica is back, and has said what it holds.
	if len(e.Eligible) == 0 && slices.ContainsFunc(e.Survivors, func(s metadata.Survivor) bool { return s.Last }) {
		best := slices.MaxFunc(e.Survivors, func(a, b metadata.Survivor) int {
			return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.End, b.End))
		})
		chosen = among([]int32{best.Broker})
	}
	if len(chosen) == 0 && (unclean || len(e.Replicas) == 1) {
		chosen = live
	}
	if len(chosen) > 0 {
		e.Leader, e.ISR, e.Eligible, e.Survivors = chosen[0], chosen[:1], nil, nil
	}
}

// keep returns the items that pass, in a new slice.
func keep[T any](items []T, pass func(T) bool) (kept []T) {
	for _, item := range items {
		if pass(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func without(ids []int32, unwanted ...int32) []int32 {
	return keep(ids, func(id int32) bool { return !slices.Contains(unwanted, id) })
}
