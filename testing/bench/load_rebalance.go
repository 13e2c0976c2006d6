package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

const (
	settling                      = "Join to a settled group"
	groupMembers, groupPartitions = 100, 1000
)

// rebalanceLoad keeps a group one short of its size. In each run the last member joins, and leaves again.
func rebalanceLoad() load {
	groups := map[*trial]*consumerGroup{}
	return load{
		name: "rebalance", brokers: 1, contenders: []*contender{ottla, kafka},
		targets: []target{{figure: settling, of: ottla, over: kafka, atMost: 0.5}},
		prepare: func(ctx context.Context, t *trial) (err error) {
			groups[t], err = t.formConsumerGroup(ctx)
			return err
		},
		run: func(ctx context.Context, t *trial) error {
			g, began := groups[t], time.Now()
			leave := g.join(ctx)
			err := g.awaitSettled(ctx, groupMembers)
			t.record(settling, "ms", milliseconds(time.Since(began)))
			if leave(); err != nil {
				return err
			}
			return g.awaitSettled(ctx, groupMembers-1)
		},
	}
}

// A consumerGroup has members that only send heartbeats (KIP-848), when real clients
// do: at the coordinator's interval, and at once to acknowledge a new assignment.
type consumerGroup struct {
	name, coordinator, topic string
	changed                  chan struct{}

	mu       sync.Mutex
	members  map[string]holding
	interval time.Duration
	failure  error
}

// A holding is what a member has, in the epoch that it knows.
type holding struct {
	epoch      int32
	partitions []int32
}

func (t *trial) formConsumerGroup(ctx context.Context) (*consumerGroup, error) {
	g := &consumerGroup{name: newName(), topic: newName(), coordinator: t.Addresses()[0], changed: make(chan struct{}, 1), members: map[string]holding{}}
	forming, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if _, err := t.createTopic(forming, g.topic, groupPartitions, nil); err != nil {
		return nil, err
	}
	var leaves []func()
	t.afterLoad = append(t.afterLoad, func(bool) error {
		for _, leave := range leaves {
			leave()
		}
		return errors.Join(t.deleteGroup(ctx, g.name), t.deleteTopic(ctx, g.topic))
	})
	if err := t.administer(func(admin *kadm.Client) error { // makes the offsets topic
		return retry(forming, func() error { return admin.FindGroupCoordinators(forming, g.name).Error() })
	}); err != nil {
		return nil, err
	}
	leaves = append(leaves, g.join(ctx))
	err := g.awaitSettled(forming, 1)
	g.mu.Lock()
	gap := g.interval / groupMembers // so that their heartbeats are spread over the interval
	g.mu.Unlock()
	for err == nil && len(leaves) < groupMembers-1 {
		leaves, err = append(leaves, g.join(ctx)), sleep(forming, gap)
	}
	if err != nil {
		return nil, err
	}
	return g, g.awaitSettled(forming, groupMembers-1)
}

func (g *consumerGroup) join(ctx context.Context) (leave func()) {
	staying, stop := context.WithCancel(ctx)
	var member sync.WaitGroup
	member.Go(func() {
		id := protocol.NewUUID().String()
		err := connect(ctx, g.coordinator, func(conn *wire.Conn) error { return g.takePart(staying, conn, id) })
		g.update(func() {
			if delete(g.members, id); g.failure == nil {
				g.failure = err
			}
		})
	})
	return func() { stop(); member.Wait() }
}

// takePart leaves the group once the context ends.
func (g *consumerGroup) takePart(ctx context.Context, conn *wire.Conn, id string) error {
	req := g.heartbeat(id, 0)
	req.RebalanceTimeoutMillis, req.SubscribedTopicNames, req.Topics = 300_000, []string{g.topic}, []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	var held holding
	for pause := time.Duration(0); sleep(ctx, pause) == nil; {
		resp, err := req.RequestWith(ctx, conn)
		if err != nil {
			return err
		} else if err := kerr.ErrorForCode(resp.ErrorCode); kerr.IsRetriable(err) {
			pause = retryPause
			continue
		} else if err != nil {
			return fmt.Errorf("heartbeat: %w", err)
		}
		interval := time.Duration(resp.HeartbeatIntervalMillis) * time.Millisecond
		req, pause, held.epoch = g.heartbeat(id, resp.MemberEpoch), interval, resp.MemberEpoch
		if owned, partitions := assignmentOf(resp); resp.Assignment != nil && !slices.Equal(partitions, held.partitions) {
			req.Topics, pause, held.partitions = owned, 0, partitions
		}
		g.update(func() { g.members[id], g.interval = held, interval })
	}
	_, err := g.heartbeat(id, -1).RequestWith(ctx, conn)
	return err
}

func (g *consumerGroup) heartbeat(id string, epoch int32) *kmsg.ConsumerGroupHeartbeatRequest {
	req := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	req.Version, req.Group, req.MemberID, req.MemberEpoch = 1, g.name, id, epoch
	return req
}

func assignmentOf(resp *kmsg.ConsumerGroupHeartbeatResponse) (owned []kmsg.ConsumerGroupHeartbeatRequestTopic, partitions []int32) {
	owned = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	if resp.Assignment != nil {
		for _, t := range resp.Assignment.Topics {
			owned, partitions = append(owned, kmsg.ConsumerGroupHeartbeatRequestTopic(t)), append(partitions, t.Partitions...)
		}
	}
	slices.Sort(partitions)
	return owned, partitions
}

func (g *consumerGroup) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

func (g *consumerGroup) awaitSettled(ctx context.Context, size int) error {
	for {
		g.mu.Lock()
		settled, err := isSettled(g.members, size, groupPartitions), g.failure
		g.mu.Unlock()
		if settled || err != nil {
			return err
		}
		select {
		case <-g.changed:
		case <-ctx.Done():
			return fmt.Errorf("a group of %d does not settle: %w", size, ctx.Err())
		}
	}
}

// isSettled reports whether so many members are in one epoch, with even shares, and each partition has one owner.
func isSettled(members map[string]holding, size, partitions int) bool {
	var epoch int32
	var all []int32
	for _, m := range members {
		if share := len(m.partitions) - partitions/size; share < 0 || share > 1 || epoch != 0 && m.epoch != epoch {
			return false
		}
		epoch, all = m.epoch, append(all, m.partitions...)
	}
	slices.Sort(all)
	return len(members) == size && len(all) == partitions && len(slices.Compact(all)) == partitions
}
