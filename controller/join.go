package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

// MaxInternalReplicas is the most replicas that an internal topic takes by itself.
const MaxInternalReplicas = 3

// A Registration is a broker's account of itself as it starts.
type Registration struct {
	Broker metadata.Broker
	// LastEpoch is that of the last life that wrote to its directory.
	LastEpoch int64
	// Lossy means that any of its logs may lack what it held when it was last in sync.
	Lossy bool
	// Ends says what is left of each log that may.
	Ends []LogEnd
}

// A LogEnd is the last epoch and the end offset of one log.
type LogEnd struct {
	ID    protocol.PartitionID
	Epoch protocol.LeaderEpoch
	End   protocol.Offset
}

// Join registers a broker, fenced, and returns once Image holds that
// registration. It waits for as long as the cluster has no quorum.
func (c *Controller) Join(ctx context.Context, registration Registration) (Life, error) {
	// A predecessor on another disk may have died just now, and hold its session
	// through a change of leader.
	patience := 3 * c.config.Cluster.SessionTimeout / c.config.Cluster.HeartbeatInterval
	for ; ; patience-- {
		a, err := c.insist(ctx, call{Register: &registration})
		if !errors.Is(err, kerr.DuplicateBrokerRegistration) || patience <= 0 {
			return Life{registration.Broker.ID, a.Number}, err
		}
		if !quorum.Sleep(ctx, c.config.Cluster.HeartbeatInterval) {
			return Life{}, ctx.Err()
		}
	}
}

// Sync returns once Image holds all that was committed before the call, after
// which a voter that had lost its log may vote again.
func (c *Controller) Sync(ctx context.Context, isBroker bool) error {
	if _, err := c.insist(ctx, call{Sync: &syncCall{c.config.NodeID, isBroker}}); err != nil || !c.quorum.CatchingUp() {
		return err
	}
	return c.quorum.CaughtUp()
}

// insist asks until a leader answers.
func (c *Controller) insist(ctx context.Context, req call) (answer, error) {
	for {
		a, err := c.askAndSee(ctx, req)
		if ctx.Err() != nil {
			return a, ctx.Err()
		}
		if halt := c.quorum.Halted(); halt != nil || !errors.Is(err, kerr.RequestTimedOut) {
			return a, cmp.Or(halt, err)
		}
		c.config.Logger.Warn("waiting for the controllers", "cause", err)
	}
}

type syncCall struct {
	Node     int32
	IsBroker bool
}

func (c *Controller) sync(ctx context.Context, call *syncCall) error {
	return c.enqueue(ctx, &operation{then: c.quorum.Barrier, decide: func(image *metadata.Image) []metadata.Record {
		if call.IsBroker || slices.Contains(image.Controllers, call.Node) {
			return nil
		}
		return []metadata.Record{{NoteController: &call.Node}}
	}})
}

func (c *Controller) register(ctx context.Context, reg *Registration) (epoch int64, err error) {
	self := reg.Broker
	refusal, err := submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, error) {
		previous := image.Broker(self.ID)
		if previous != nil && previous.Incarnation == self.Incarnation {
			return nil, nil
		}
		// A restart has the same directory, which has a lock, and the same address, which a copy of it has not.
		if previous.IsLive() && (previous.DirectoryID != self.DirectoryID || previous.PeerAddress != self.PeerAddress) && c.holdsSession(self.ID) {
			return nil, protocol.Errorf(kerr.DuplicateBrokerRegistration,
				"node id %d is in use by the broker at %s; give this node another node.id", self.ID, previous.PeerAddress)
		}
		r := newRevision(image, c.config.Policy)
		r.register(reg, c.config.Cluster.GrowingTopics)
		return r.records, nil
	})
	if err = cmp.Or(err, refusal); err != nil {
		return 0, err
	}
	registered := c.Image().Broker(self.ID)
	if registered == nil || registered.Incarnation != self.Incarnation {
		return 0, protocol.Errorf(kerr.NotController, "the registration of broker %d has been replaced", self.ID)
	}
	c.sessions.renew(self.ID)
	return registered.Epoch, c.onLoop(ctx, func() error { return c.quorum.Observe(self.ID, self.PeerAddress) })
}

// register ends the broker's earlier life, if any. It leaves every ISR, and what
// it may count as afterwards depends on what has become of its logs.
func (r *revision) register(reg *Registration, growingTopics []string) {
	self, previous := reg.Broker, r.image.Broker(reg.Broker.ID)
	self.Epoch, self.Fenced, self.Stopped = r.image.LastBrokerEpoch+1, true, false
	// A directory from a backup counts for no more than an empty one.
	wiped := previous == nil || previous.DirectoryID != self.DirectoryID || reg.LastEpoch < previous.LiveEpoch
	if !wiped {
		self.LiveEpoch = previous.LiveEpoch
	}
	r.putBroker(self)
	ends := map[protocol.PartitionID]LogEnd{}
	for _, end := range reg.Ends {
		ends[end.ID] = end
	}
	r.changeHosted(self.ID, func(id protocol.PartitionID, e *edit) {
		end, torn := ends[id]
		if !wiped && !reg.Lossy && !torn {
			return
		}
		counted := slices.Contains(e.ISR, self.ID) || slices.Contains(e.Eligible, self.ID) ||
			slices.ContainsFunc(e.Survivors, func(s metadata.Survivor) bool { return s.Broker == self.ID })
		last := slices.Contains(e.Eligible, self.ID) || slices.Contains(e.ISR, self.ID) && len(e.ISR) <= e.MinISR ||
			slices.ContainsFunc(e.Survivors, func(s metadata.Survivor) bool { return s.Broker == self.ID && s.Last })
		if e.lose(self.ID); counted && !wiped {
			if !torn { // it has no such log
				end.Epoch = protocol.NoLeaderEpoch
			}
			e.Survivors = append(e.Survivors, metadata.Survivor{Broker: self.ID, Epoch: end.Epoch, End: end.End, Last: last})
		}
	})
	for _, name := range growingTopics {
		if topic := r.image.Topic(name); topic != nil && previous == nil {
			r.addReplica(topic, self.ID)
		}
	}
}

func (r *revision) addReplica(topic *metadata.Topic, broker int32) {
	for i := range topic.Partitions {
		r.change(topic, int32(i), func(e *edit) {
			if len(e.Replicas) < MaxInternalReplicas && len(e.Removing) == 0 && !slices.Contains(e.Replicas, broker) {
				e.Replicas, e.Adding = append(slices.Clip(e.Replicas), broker), append(slices.Clip(e.Adding), broker)
			}
		})
	}
}
