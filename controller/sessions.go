package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
)

// sessions is when the leader last heard from each broker. It stays out of the
// log, so a new leader starts every session afresh.
type sessions struct {
	mu    sync.Mutex
	heard map[int32]time.Time
	// began stands in for a heartbeat of a broker not yet heard from.
	began time.Time
	// The previous leader was already silent through the election.
	predecessor      int32
	predecessorBegan time.Time
}

func (s *sessions) renew(broker int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heard == nil {
		s.heard = map[int32]time.Time{}
	}
	s.heard[broker] = time.Now()
}

func (s *sessions) restart(predecessor int32, predecessorBegan time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.began, s.predecessor, s.predecessorBegan = time.Now(), predecessor, predecessorBegan
}

func (c *Controller) holdsSession(broker int32) bool {
	s, timeout := &c.sessions, c.config.Cluster.SessionTimeout
	s.mu.Lock()
	defer s.mu.Unlock()
	began := s.began
	if broker == s.predecessor {
		began = s.predecessorBegan
	}
	return began.IsZero() || time.Since(began) < timeout || time.Since(s.heard[broker]) < timeout
}

// A Heartbeat keeps a broker's session, and asks to be fenced or unfenced.
type Heartbeat struct {
	Broker Life
	// SeesFenced means that the broker has acted on an image in which it is fenced,
	// so it has caught up and leads nothing that it should not.
	SeesFenced bool
	// Stopping asks for its partitions to be handed over (controlled shutdown).
	Stopping bool
}

// ErrReplaced means that a broker's registration is no longer the cluster's.
var ErrReplaced = errors.New("this broker has been unregistered, or another has taken its node.id")

// ErrHalted means that this node's image will never change again.
var ErrHalted = errors.New("this node cannot follow the cluster's metadata")

// Heartbeat sends one. After Stopping, Image shows the broker as fenced.
func (c *Controller) Heartbeat(ctx context.Context, beat Heartbeat) error {
	if err := c.quorum.Halted(); err != nil {
		return fmt.Errorf("%w: %w", ErrHalted, err)
	}
	ask := c.ask
	if beat.Stopping {
		ask = c.askAndSee
	}
	known := c.Image().Version
	a, err := ask(ctx, call{Heartbeat: &beat})
	if errors.Is(err, kerr.StaleBrokerEpoch) && a.Version >= known { // else that leader is behind
		return fmt.Errorf("%w: %w", ErrReplaced, err)
	}
	return err
}

// heartbeat goes through the loop only to change something, so that a slow disk
// fences nobody.
func (c *Controller) heartbeat(ctx context.Context, beat *Heartbeat) error {
	id, image := beat.Broker.ID, c.Image()
	if checkBrokerEpoch(image, id, beat.Broker.Epoch) == nil {
		c.sessions.renew(id)
		if !beat.Stopping && (!image.Broker(id).Fenced || !beat.SeesFenced) {
			return nil
		}
	}
	return c.revise(ctx, beat.Broker, func(r *revision) {
		broker := *r.broker(id)
		if broker.Stopped || !beat.Stopping && (!broker.Fenced || !beat.SeesFenced) {
			return
		}
		broker.Fenced, broker.Stopped, broker.LiveEpoch = beat.Stopping, beat.Stopping, broker.Epoch
		r.putBroker(broker)
		r.settleHosted(id)
	})
}

// supervise does what a leader does unasked.
func (c *Controller) supervise(ctx context.Context) {
	cluster := c.config.Cluster
	ticker := time.NewTicker(cluster.HeartbeatInterval / 2)
	defer ticker.Stop()
	leader, led := int32(metadata.NoLeader), false
	var ticked, rebalanced time.Time
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		switch now := time.Now(); {
		case !c.leads():
			if led = false; c.quorum.Leader() != metadata.NoLeader {
				leader = c.quorum.Leader()
			}
			c.sessions.restart(metadata.NoLeader, now)
		case !led:
			// The previous leader keeps time for a few heartbeats, in case it only stepped down.
			c.sessions.restart(leader, latest(c.quorum.LastContact(), now.Add(2*cluster.HeartbeatInterval-cluster.SessionTimeout)))
			leader, led, rebalanced = metadata.NoLeader, true, now
		case now.Sub(ticked) > cluster.SessionTimeout/2: // this node was the silent one
			c.sessions.restart(metadata.NoLeader, now)
		default:
			c.fenceSilent(ctx)
			if cluster.RebalanceInterval > 0 && now.Sub(rebalanced) >= cluster.RebalanceInterval {
				rebalanced = now
				c.act(ctx, (*revision).preferLeaders)
			}
		}
		ticked = time.Now()
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// act leaves a failure to the next round, which finds the same need.
func (c *Controller) act(ctx context.Context, change func(*revision)) {
	_, _ = submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, struct{}) {
		r := newRevision(image, c.config.Policy)
		change(r)
		return r.records, struct{}{}
	})
}

func (c *Controller) fenceSilent(ctx context.Context) {
	silent := func(image *metadata.Image) (brokers []metadata.Broker) {
		for broker := range image.Brokers() {
			if !broker.Fenced && !c.holdsSession(broker.ID) {
				brokers = append(brokers, *broker)
			}
		}
		return brokers
	}
	if len(silent(c.Image())) == 0 {
		return
	}
	c.act(ctx, func(r *revision) {
		brokers := silent(r.image)
		for _, broker := range brokers { // all first, so that none is elected in another's place
			c.config.Logger.Warn("fencing a broker that has stopped sending heartbeats", "broker", broker.ID)
			broker.Fenced = true
			r.putBroker(broker)
		}
		for _, broker := range brokers {
			r.settleHosted(broker.ID)
		}
	})
}

// preferLeaders gives each partition back to its first replica, where that is in sync.
func (r *revision) preferLeaders() {
	for topic := range r.image.Topics() {
		for i, p := range topic.Partitions {
			if !p.IsReassigning() {
				_ = r.electPreferred(topic, int32(i)) // a refusal changes nothing
			}
		}
	}
}
