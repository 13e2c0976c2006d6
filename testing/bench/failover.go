package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/reference"
)

// The loads here run Ottla and Apache Kafka on their defaults. The client retries
// quickly, so that the times are the cluster's and not its own backoff's.
const (
	retryPause = 20 * time.Millisecond
	writePause = 2 * time.Millisecond
)

// A trial is one cluster under measurement.
type trial struct {
	cluster
	name    string
	results *Results
	client  *kgo.Client
	topics  int
}

// RunFailover measures three-broker clusters as they start, lose a leader and are restarted in turn.
func RunFailover(ctx context.Context, c *Config) (results Results, err error) {
	kafka, err := reference.Install(ctx)
	if err != nil {
		return nil, err
	}
	for run := range c.Runs + 1 { // each of Ottla's runs starts a cluster, and Kafka's share one
		name, rounds, start := "Ottla", 1, func() (cluster, error) { return c.startOttlaCluster(ctx) }
		if run == c.Runs {
			name, rounds, start = "Kafka", c.Runs, func() (cluster, error) { return kafka.Start(ctx, clusterSize, nil) }
		}
		c.Progress(name)
		started, err := start()
		if err != nil {
			return nil, err
		}
		t := &trial{cluster: started, name: name, results: &results}
		if err := errors.Join(t.run(ctx, rounds), started.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return results, nil
}

func (t *trial) connect() (err error) {
	t.client, err = kgo.NewClient(kgo.SeedBrokers(t.Addresses()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(retryPause), kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }), kgo.UnknownTopicRetries(-1),
		kgo.ProducerBatchCompression(kgo.NoCompression()))
	return err
}

func (t *trial) run(ctx context.Context, rounds int) error {
	if err := t.connect(); err != nil {
		return err
	}
	defer t.client.Close()
	if _, err := t.newWriter(ctx, 1); err != nil {
		return err
	}
	t.results.add("Three brokers, start to first acknowledged record, "+t.name, "ms", milliseconds(time.Since(t.Spawned())))
	for range rounds {
		if err := errors.Join(t.killLeader(ctx, false), t.killLeader(ctx, true)); err != nil {
			return err
		}
	}
	return t.restartInTurn(ctx)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// A writer numbers the records of one partition with three replicas.
type writer struct {
	client *kgo.Client
	topic  string
	count  int
}

func (t *trial) newWriter(ctx context.Context, leader int32, configs ...string) (*writer, error) {
	t.topics++
	w := &writer{client: t.client, topic: fmt.Sprint(topic, "-", t.topics)}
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
	return w.client.ProduceSync(ctx, &kgo.Record{Topic: w.topic, Value: []byte(strconv.Itoa(w.count - 1))}).FirstErr()
}

func (t *trial) readBack(ctx context.Context, w *writer) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(t.Addresses()...), kgo.ConsumeTopics(w.topic))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for next := 0; next < w.count; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("record %d of %d is missing: %w", next, w.count, err)
		}
		for r := range fetches.RecordsAll() {
			if string(r.Value) != strconv.Itoa(next) {
				return fmt.Errorf("record %d came back as %s", next, r.Value)
			}
			next++
		}
	}
	return nil
}

// quorum returns the Raft leader and its term.
func (t *trial) quorum(ctx context.Context) (leader, term int32, err error) {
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

func (t *trial) killLeader(ctx context.Context, leadsQuorum bool) error {
	victim, _, err := t.quorum(ctx)
	if err != nil {
		return err
	}
	figure := "kill -9 of a leader that also leads the quorum, to the next ack, "
	if !leadsQuorum {
		victim, figure = victim%clusterSize+1, "kill -9 of a leader, to the next ack, "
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
	t.results.add(figure+t.name, "ms", milliseconds(time.Since(killed)))
	if err := t.rejoin(ctx, victim); err != nil {
		return err
	}
	return t.readBack(ctx, w)
}

// rejoin returns once the broker is in every ISR again.
func (t *trial) rejoin(ctx context.Context, id int32) error {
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
func (t *trial) restartInTurn(ctx context.Context) error {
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
	t.results.add("Rolling restart, longest wait for an ack, "+t.name, "ms", milliseconds(longest))
	return t.readBack(ctx, w)
}
