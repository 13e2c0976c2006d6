package clients

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/upkeep"
)

const (
	// failoverTimeout covers the start of every client at once, and Kafka's slower election.
	failoverTimeout = 4 * time.Minute
	// failoverRecords last for failoverTimeout at the programs' slow pace, so
	// that no producer finishes while another client is still starting.
	failoverRecords = 1200
	lastValue       = "end"
)

// Nodes are the brokers of a cluster that the suite has started itself.
type Nodes interface {
	// Kill stops a broker without a hand-over.
	Kill(id int32)
	Restart(ctx context.Context, id int32) error
}

// An outage is one loss of a broker, which leads each client's topic and coordinates its group.
type outage struct {
	victim int32
	// ready counts the clients that are neither under way nor out of the check.
	ready  sync.WaitGroup
	killed chan struct{}
}

// Failover checks that each client carries on when its partition's leader is
// killed. The cluster needs three brokers, and nothing else may use it meanwhile.
// Each client has a result for each of its protocols. The error means that the cluster is not whole again.
func Failover(ctx context.Context, all []Client, opts Options, nodes Nodes) ([][]Result, error) {
	view, err := connect(ctx, opts.Bootstrap)
	if err != nil {
		return nil, err
	}
	defer view.kafka.Close()
	// The first broker is the one that the clients are given.
	o := &outage{victim: slices.Max(view.brokers), killed: make(chan struct{})}
	results := make([][]Result, len(all))
	var running sync.WaitGroup
	for i, c := range all {
		results[i] = make([]Result, 1+len(c.protocols))
		for j, protocol := range append([]Protocol{""}, c.protocols...) {
			o.ready.Add(1)
			running.Go(func() { results[i][j] = o.try(ctx, c, protocol, opts) })
		}
	}
	o.ready.Wait()
	nodes.Kill(o.victim)
	close(o.killed)
	running.Wait()
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	if err = nodes.Restart(ctx, o.victim); err == nil {
		err = upkeep.AwaitWhole(ctx, view.admin, len(view.brokers))
	}
	return results, err
}

func (o *outage) try(ctx context.Context, c Client, protocol Protocol, opts Options) Result {
	ready, start := sync.OnceFunc(o.ready.Done), time.Now()
	defer ready()
	failover := check{name: strings.TrimPrefix(string(protocol)+"-failover", "-"), protocol: protocol, run: func(ctx context.Context, t *trial) error {
		if err := errors.Join(t.createTopicLedBy(ctx, o.victim), t.nameGroupCoordinatedBy(ctx, o.victim)); err != nil {
			return err
		}
		awaitLoss := func() {
			ready()
			<-o.killed
		}
		if protocol == Share {
			return checkShareFailover(ctx, t, awaitLoss)
		}
		return checkFailover(ctx, t, awaitLoss)
	}}
	programs, err := newPool(ctx, c.program, opts.Dir)
	defer programs.close()
	if err == nil {
		err = runTrial(ctx, failover, &trial{client: c, opts: opts, programs: programs}, failoverTimeout)
	}
	result := c.judge(failover.name, err, opts.Broker)
	result.Protocol, result.Elapsed = protocol, time.Since(start)
	return result
}

// checkFailover has one producer and one member of a group run through the outage.
func checkFailover(ctx context.Context, t *trial, awaitLoss func()) error {
	dir, err := os.MkdirTemp("", "ottla-compat-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	brake, sent := filepath.Join(dir, "brake"), numbered(0, failoverRecords)
	if err := os.WriteFile(brake, nil, 0o600); err != nil {
		return err
	}
	member, producer, err := t.startTraffic(ctx, sent, brake)
	if err == nil && t.protocol == Consumer {
		_, err = t.awaitConsumerGroup(ctx, Consumer)
	}
	if err != nil {
		return err
	}
	awaitLoss()
	if r, _ := producer.progress(); r.done {
		return errors.New("the producer had finished before the leader was killed")
	}
	if err := os.Remove(brake); err != nil {
		return err
	}
	if _, err := producer.wait(ctx); err != nil {
		return fmt.Errorf("produce: %w", err)
	}
	return t.confirmTraffic(ctx, member, sent)
}

// startTraffic returns once records pass from the producer to the member.
func (t *trial) startTraffic(ctx context.Context, records []record, brake string) (member, producer *process, err error) {
	if member, err = t.begin(ctx, t.programs, request{Verb: "join", Topic: t.topic, Group: t.group, Until: lastValue, Brake: brake}); err != nil {
		return nil, nil, err
	}
	awaitRecords := func(count int) error {
		return t.await(ctx, func() error {
			if r, _ := member.progress(); len(r.records) < count {
				return errors.New("no record reaches the member")
			}
			return nil
		})
	}
	// The member's slow start must not use up the producer's records.
	if _, err = t.write(ctx, record{Key: new("key"), Value: new("start")}); err == nil {
		err = awaitRecords(1)
	}
	if err == nil {
		producer, err = t.begin(ctx, t.programs, request{Verb: "produce", Topic: t.topic, Batches: slices.Collect(slices.Chunk(records, 1)), Brake: brake})
	}
	if err == nil {
		err = awaitRecords(2)
	}
	return member, producer, err
}

// confirmTraffic allows repeats, as a retry without idempotence or a rebalance makes them.
func (t *trial) confirmTraffic(ctx context.Context, member *process, acknowledged []record) error {
	if t.protocol == Consumer {
		if _, err := t.awaitConsumerGroup(ctx, Consumer); err != nil {
			return fmt.Errorf("at the new coordinator: %w", err)
		}
	}
	last, err := t.write(ctx, record{Key: new("key"), Value: new(lastValue)})
	if err != nil {
		return err
	}
	log, err := t.read(ctx, int(last[0].Offset)+1)
	if err != nil {
		return err
	}
	for _, want := range acknowledged {
		if !slices.ContainsFunc(log.records, func(r record) bool { return r.Value != nil && *r.Value == *want.Value }) {
			return fmt.Errorf("the record with %q was acknowledged, and is not stored", *want.Key)
		}
	}
	if _, err := member.wait(ctx); err != nil {
		return fmt.Errorf("join: %w", err)
	}
	for _, want := range log.records {
		if !received(member, want) {
			return fmt.Errorf("the member never received offset %d", want.Offset)
		}
	}
	if t.protocol == Consumer {
		return t.confirmCommitted(ctx, last[0])
	}
	return nil
}

// createTopicLedBy makes one partition of three replicas.
func (c *cluster) createTopicLedBy(ctx context.Context, leader int32) error {
	others := slices.DeleteFunc(slices.Clone(c.brokers), func(id int32) bool { return id == leader })
	a, t, req := kmsg.NewCreateTopicsRequestTopicReplicaAssignment(), kmsg.NewCreateTopicsRequestTopic(), kmsg.NewPtrCreateTopicsRequest()
	a.Replicas = []int32{leader, others[0], others[1]}
	t.Topic, t.NumPartitions, t.ReplicationFactor, t.ReplicaAssignment = c.topic, -1, -1, append(t.ReplicaAssignment, a)
	req.Topics = append(req.Topics, t)
	resp, err := req.RequestWith(ctx, c.kafka)
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("creating the check's topic: %w", err)
	}
	return c.awaitTopic(ctx, 1)
}

// nameGroupCoordinatedBy tries names, since a hash of the name picks the coordinator.
func (c *cluster) nameGroupCoordinatedBy(ctx context.Context, coordinator int32) error {
	tries := 0
	return upkeep.Await(ctx, func() error {
		tries++
		c.group = fmt.Sprint(c.prefix, "group-", tries)
		found := c.admin.FindGroupCoordinators(ctx, c.group)[c.group]
		if found.Err == nil && found.NodeID != coordinator {
			return fmt.Errorf("broker %d coordinates none of %d groups", coordinator, tries)
		}
		return found.Err
	})
}
