package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	writePause                      = 2 * time.Millisecond
	clusterStart, rollingRestart    = "Start to first acknowledged record", "Rolling restart, longest wait for an ack"
	leaderKilled, bothLeadersKilled = "kill -9 of a leader, to the next ack", "kill -9 of a leader that also leads the quorum, to the next ack"
)

// A drill is a cluster of three on its defaults, with a client that places records itself.
type drill struct {
	*trial
	client *kgo.Client
}

// RunFailover measures three-broker clusters as they start, lose a leader and are restarted in turn.
func RunFailover(ctx context.Context, c *Config, report func(*Results) error) error {
	results := &Results{Load: "failover"}
	for run := range c.Runs + 1 { // each of Ottla's runs starts a cluster, and Kafka's share one
		who, rounds := ottla, 1
		if run == c.Runs {
			who, rounds = kafka, c.Runs
		}
		c.Progress(who.name)
		t := &trial{config: c, who: who, results: results}
		if err := t.drill(ctx, nil, func(d *drill) error { return d.failOver(ctx, rounds) }); err != nil {
			return fmt.Errorf("%s: %w", who.name, err)
		}
	}
	return report(results)
}

func (t *trial) drill(ctx context.Context, settings map[string]string, run func(*drill) error) (err error) {
	if t.cluster, err = t.who.start(ctx, t.config, clusterSize, settings); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	client, err := t.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	return run(&drill{t, client})
}

func (t *drill) failOver(ctx context.Context, rounds int) error {
	if _, err := t.newWriter(ctx, 1); err != nil {
		return err
	}
	t.record(clusterStart, "ms", milliseconds(time.Since(t.Spawned())))
	for range rounds {
		if err := errors.Join(t.killLeader(ctx, false), t.killLeader(ctx, true)); err != nil {
			return err
		}
	}
	return t.restartInTurn(ctx)
}

// A writer numbers the records of one partition with three replicas.
type writer struct {
	client *kgo.Client
	topic  string
	count  int
}

func (t *drill) newWriter(ctx context.Context, leader int32, configs ...string) (*writer, error) {
	w := &writer{client: t.client, topic: newName()}
	a, wanted, req := kmsg.NewCreateTopicsRequestTopicReplicaAssignment(), kmsg.NewCreateTopicsRequestTopic(), kmsg.NewPtrCreateTopicsRequest()
	a.Replicas = []int32{leader, leader%clusterSize + 1, (leader+1)%clusterSize + 1}
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = w.topic, -1, -1
	wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, a)
	for pair := range slices.Chunk(configs, 2) {
		c := kmsg.NewCreateTopicsRequestTopicConfig()
		c.Name, c.Value = pair[0], &pair[1]
		wanted.Configs = append(wanted.Configs, c)
	}
	req.Topics = append(req.Topics, wanted)
	resp, err := req.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(resp.Topics[0].ErrorCode); err != nil {
		return nil, err
	}
	return w, w.write(ctx)
}

func (w *writer) write(ctx context.Context) error {
	w.count++
	return w.client.ProduceSync(ctx, &kgo.Record{Topic: w.topic, Value: numbered(w.count - 1)}).FirstErr()
}

func (t *drill) readBack(ctx context.Context, w *writer) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return t.consumeRecords(ctx, w.topic, w.count)
}

// quorum returns the Raft leader and its term.
func (t *drill) quorum(ctx context.Context) (leader, term int32, err error) {
	log, req := kmsg.NewDescribeQuorumRequestTopic(), kmsg.NewPtrDescribeQuorumRequest()
	log.Topic, log.Partitions = "__cluster_metadata", append(log.Partitions, kmsg.NewDescribeQuorumRequestTopicPartition())
	req.Topics = append(req.Topics, log)
	resp, err := req.RequestWith(ctx, t.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return 0, 0, err
	}
	p := resp.Topics[0].Partitions[0]
	return p.LeaderID, p.LeaderEpoch, kerr.ErrorForCode(p.ErrorCode)
}

func (t *drill) killLeader(ctx context.Context, leadsQuorum bool) error {
	victim, _, err := t.quorum(ctx)
	if err != nil {
		return err
	}
	figure := bothLeadersKilled
	if !leadsQuorum {
		victim, figure = victim%clusterSize+1, leaderKilled
	}
	w, err := t.newWriter(ctx, victim)
	if err != nil {
		return err
	}
	killed := time.Now()
	t.Kill(victim)
	if err := w.write(ctx); err != nil {
		return err
	}
	t.record(figure, "ms", milliseconds(time.Since(killed)))
	if err := t.rejoin(ctx, victim); err != nil {
		return err
	}
	return t.readBack(ctx, w)
}

// rejoin returns once the broker is in every ISR again.
func (t *drill) rejoin(ctx context.Context, id int32) error {
	if err := t.Restart(ctx, id); err != nil {
		return err
	}
	for lagging := true; lagging && ctx.Err() == nil; time.Sleep(5 * retryPause) {
		described, err := kadm.NewClient(t.client).Metadata(ctx)
		lagging = err != nil || len(described.Brokers) < clusterSize
		described.Topics.EachPartition(func(p kadm.PartitionDetail) { lagging = lagging || len(p.ISR) < clusterSize })
	}
	return ctx.Err()
}

// restartInTurn moves the leadership with each stop, since broker 1 is followed by 2 and then 3.
func (t *drill) restartInTurn(ctx context.Context) error {
	w, err := t.newWriter(ctx, 1)
	if err != nil {
		return err
	}
	restarted := make(chan error, 1)
	go func() {
		var err error
		for id := int32(1); id <= clusterSize && err == nil; id++ {
			if err = t.Stop(id); err == nil {
				err = t.rejoin(ctx, id)
			}
		}
		restarted <- err
	}()
	var longest time.Duration
	for ; len(restarted) == 0 && err == nil; time.Sleep(writePause) {
		began := time.Now()
		err = w.write(ctx)
		longest = max(longest, time.Since(began))
	}
	if err := errors.Join(err, <-restarted); err != nil {
		return err
	}
	t.record(rollingRestart, "ms", milliseconds(longest))
	return t.readBack(ctx, w)
}
