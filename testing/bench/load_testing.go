package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These loads take only milliseconds, so each run is the median of several.
const repeats = 9

var (
	inTest       = &contender{name: "Ottla, kafkatest", colour: ottlaUnsynced.colour, start: startEmbedded}
	withControls = &contender{name: "Ottla, --test-controls", colour: ottla.colour, start: startControlled}
)

// onBrokers names a figure for a cluster's size.
func onBrokers(figure string, brokers int) string {
	if brokers == 1 {
		return figure + ", 1 broker"
	}
	return fmt.Sprint(figure, ", ", brokers, " brokers")
}

// recordMedians has each size of cluster in turn repeat a job, which returns the times of its figures.
func (t *trial) recordMedians(figures []string, job func(brokers int) ([]time.Duration, error)) error {
	for _, brokers := range []int{1, clusterSize} {
		samples := make([][]float64, len(figures))
		for range repeats {
			times, err := job(brokers)
			if err != nil {
				return err
			}
			for i, took := range times {
				samples[i] = append(samples[i], milliseconds(took))
			}
		}
		for i, figure := range figures {
			t.record(onBrokers(figure, brokers), "ms", median(samples[i]))
		}
	}
	return nil
}

func kafkatestLoad() load {
	const started, firstRecord = "Start", "Start and a first acknowledged record"
	return load{
		name: "kafkatest", contenders: []*contender{inTest},
		targets: []target{{figure: onBrokers(started, 1), of: inTest, atMost: 10}},
		run: func(ctx context.Context, t *trial) error {
			return t.recordMedians([]string{started, firstRecord}, func(brokers int) (_ []time.Duration, err error) {
				running, err := t.who.start(ctx, t.config, brokers, nil)
				if err != nil {
					return nil, err
				}
				took := time.Since(running.Spawned())
				defer func() { err = errors.Join(err, running.Close()) }()
				own := &trial{cluster: running}
				acknowledged, err := own.writeFirstRecord(ctx)
				return []time.Duration{took, acknowledged.Sub(running.Spawned())}, err
			})
		},
	}
}

// writeFirstRecord uses a new client and a topic made on first use, and returns when the record was acknowledged.
func (t *trial) writeFirstRecord(ctx context.Context) (time.Time, error) {
	name := newName()
	client, err := t.newClient(kgo.DefaultProduceTopic(name), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))
	if err != nil {
		return time.Time{}, err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, kgo.SliceRecord(numbered(0))).FirstErr(); err != nil {
		return time.Time{}, err
	}
	acknowledged := time.Now()
	return acknowledged, t.consumeRecords(ctx, name, 1)
}

// A resettable cluster can be made empty.
type resettable interface {
	reset(context.Context) error
}

// controlled is one process with all the brokers, as a test in another language starts it.
type controlled struct{ *processes }

func startControlled(ctx context.Context, c *Config, brokers int, _ map[string]string) (cluster, error) {
	running, err := c.startProcesses(ctx, 1, func(_ int32, _ []string, dir string) []string {
		return []string{
			c.Ottla, "serve", "--test-controls", "--brokers", fmt.Sprint(brokers), "--data-dir", dir,
			"--listen", "127.0.0.1:0", "--override", httpListener + "=127.0.0.1:0",
		}
	})
	if err != nil {
		return nil, err
	}
	return controlled{running.(*processes)}, nil
}

func (c controlled) Addresses() []string {
	return strings.Split(c.printed("Ottla is ready: bootstrap.servers="), ",")
}

func (c controlled) reset(ctx context.Context) error {
	return call(ctx, http.MethodPost, c.consoleURL()+"/api/reset", "running")
}

func resetLoad() load {
	const reset, firstRecord = "Reset", "A first acknowledged record after it"
	l := load{name: "reset", contenders: []*contender{inTest, withControls}}
	for _, who := range l.contenders {
		l.targets = append(l.targets,
			target{figure: onBrokers(reset, 1), of: who, atMost: 50}, target{figure: onBrokers(reset, clusterSize), of: who, atMost: 50})
	}
	l.run = func(ctx context.Context, t *trial) error {
		var own *trial
		return t.recordMedians([]string{reset, firstRecord}, func(brokers int) ([]time.Duration, error) {
			if own == nil || len(own.Addresses()) != brokers {
				running, err := t.who.start(ctx, t.config, brokers, nil)
				if err != nil {
					return nil, err
				}
				t.afterRun = append(t.afterRun, func(context.Context) error { return running.Close() })
				own = &trial{cluster: running, who: t.who}
			}
			return own.useAndReset(ctx)
		})
	}
	return l
}

// useAndReset returns the time of the reset, and that of the next record, which would show work that the reset had put off.
func (t *trial) useAndReset(ctx context.Context) ([]time.Duration, error) {
	if err := t.useAsATestWould(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := t.cluster.(resettable).reset(ctx); err != nil {
		return nil, err
	}
	ended := time.Now()
	acknowledged, err := t.writeFirstRecord(ctx)
	if err != nil {
		return nil, err
	}
	return []time.Duration{ended.Sub(began), acknowledged.Sub(ended)}, t.administer(func(admin *kadm.Client) error {
		topics, topicsErr := admin.ListTopics(ctx)
		groups, groupsErr := admin.ListGroups(ctx)
		if err := errors.Join(topicsErr, groupsErr); err != nil || len(topics) == 1 && len(groups) == 0 {
			return err
		}
		return fmt.Errorf("after a reset and one record there are the topics %v and the groups %v", topics.Names(), groups.Groups())
	})
}

// useAsATestWould fills a few topics, commits a transaction, and has a group read everything and commit.
func (t *trial) useAsATestWould(ctx context.Context) error {
	const topics, partitions, records = 3, 4, 100
	names := make([]string, topics)
	for i := range names {
		to, err := t.createTopic(ctx, newName(), partitions, nil)
		if err == nil {
			names[i], err = to.name, to.fill(ctx, newBatch(records, smallRecordBytes), 1)
		}
		if err != nil {
			return err
		}
	}
	client, err := t.newClient(kgo.TransactionalID(newName()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := (&committer{Client: client, topic: names[0]}).commit(ctx); err != nil {
		return err
	}
	consumer, err := t.newClient(kgo.ConsumerGroup(newName()), kgo.ConsumeTopics(names...), kgo.DisableAutoCommit(), kgo.FetchMaxWait(retryPause))
	if err != nil {
		return err
	}
	defer consumer.Close()
	return readAndCommit(ctx, consumer, topics*partitions*records+1)
}
