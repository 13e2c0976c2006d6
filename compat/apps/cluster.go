package apps

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/upkeep"
)

// A cluster is the checks' own view of some brokers, apart from the application.
type cluster struct {
	kafka     *kgo.Client
	admin     *kadm.Client
	addresses []string
}

func dial(ctx context.Context, bootstrap string) (*cluster, error) {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.MetadataMinAge(upkeep.PollInterval),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	c := &cluster{kafka: kafka, admin: kadm.NewClient(kafka)}
	metadata, err := c.admin.BrokerMetadata(ctx)
	if err != nil {
		kafka.Close()
		return nil, fmt.Errorf("cannot reach %s: %w", bootstrap, err)
	}
	for _, broker := range metadata.Brokers {
		c.addresses = append(c.addresses, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
	}
	return c, nil
}

// servers names every broker, so that an application can start while one is down.
func (c *cluster) servers() string { return strings.Join(c.addresses, ",") }

func (c *cluster) replicas() int { return min(3, len(c.addresses)) }

func (c *cluster) createTopics(ctx context.Context, partitions int32, configs map[string]*string, topics ...string) error {
	created, err := c.admin.CreateTopics(ctx, partitions, int16(c.replicas()), configs, topics...)
	if err = errors.Join(err, created.Error()); err != nil {
		return fmt.Errorf("creating the check's topics: %w", err)
	}
	return nil
}

func (c *cluster) produce(ctx context.Context, records ...*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := c.kafka.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("writing the check's input: %w", err)
	}
	return nil
}

// awaitCommit waits until a group has committed that offset of a topic's first partition.
func (t *trial) awaitCommit(ctx context.Context, group, topic string, atLeast int64) (offset int64, err error) {
	err = t.await(ctx, "the offset of "+group, func(ctx context.Context) error {
		offsets, err := t.admin.FetchOffsets(ctx, group)
		if err = errors.Join(err, offsets.Error()); err != nil {
			return err
		}
		committed, _ := offsets.Lookup(topic, 0)
		if offset = committed.At; offset < atLeast {
			return fmt.Errorf("it is %d, want %d", offset, atLeast)
		}
		return nil
	})
	return offset, err
}

// A reader keeps the committed records of a topic, which need not exist yet.
type reader struct {
	*kgo.Client
	records []*kgo.Record
}

func (c *cluster) newReader(topic string) (*reader, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.addresses...), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.MetadataMinAge(5*upkeep.PollInterval), kgo.MetadataMaxAge(20*upkeep.PollInterval), kgo.FetchMaxWait(10*upkeep.PollInterval))
	return &reader{Client: client}, err
}

// poll adds the records that have arrived, and returns them. Its error is final.
func (r *reader) poll(ctx context.Context) ([]*kgo.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, upkeep.PollInterval)
	defer cancel()
	fetches := r.PollFetches(ctx)
	for _, failed := range fetches.Errors() {
		_, lost := errors.AsType[*kgo.ErrDataLoss](failed.Err)
		if code, refused := errors.AsType[*kerr.Error](failed.Err); lost || refused && !code.Retriable {
			return nil, upkeep.Final(fmt.Errorf("reading %s: %w", failed.Topic, failed.Err))
		}
	}
	arrived := fetches.Records()
	r.records = append(r.records, arrived...)
	return arrived, nil
}

// expect polls, and compares all records so far with want.
func (r *reader) expect(ctx context.Context, show func(*kgo.Record) string, want []string) error {
	if _, err := r.poll(ctx); err != nil {
		return err
	}
	var got []string
	for _, record := range r.records {
		got = append(got, show(record))
	}
	return compare(got, want)
}
