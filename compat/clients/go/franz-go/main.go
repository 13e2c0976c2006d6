// Command franz-go carries out the checks' requests with twmb/franz-go.
package main

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func main() {
	driver.Serve(driver.Verbs{
		"produce": produce, "transact": transact, "consume": consume, "join": join, "share": share,
		"create": admin(create), "list": admin(list), "delete": admin(remove),
	})
}

func produce(ctx context.Context, req driver.Request) error {
	codecs := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	opts := connection(req) // idempotent by default
	if req.Codec != "" {
		opts = append(opts, kgo.ProducerBatchCompression(codecs[req.Codec]))
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, batch := range req.Batches {
		req.Pause()
		if err := send(ctx, client, req.Topic, batch); err != nil {
			return err
		}
	}
	return nil
}

func send(ctx context.Context, client *kgo.Client, topic string, batch []driver.Record) error {
	var records []*kgo.Record
	for _, r := range batch {
		record := &kgo.Record{Topic: topic, Key: driver.Bytes(r.Key), Value: driver.Bytes(r.Value)}
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: h.Key, Value: []byte(h.Value)})
		}
		records = append(records, record)
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func consume(ctx context.Context, req driver.Request) error {
	start := kgo.NewOffset().AtStart()
	if req.Time != 0 {
		start = kgo.NewOffset().AfterMilli(req.Time)
	}
	isolation := kgo.ReadUncommitted()
	if req.Committed {
		isolation = kgo.ReadCommitted()
	}
	client, err := kgo.NewClient(append(connection(req), kgo.FetchIsolationLevel(isolation),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{req.Topic: {0: start}}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	return poll(ctx, client, req)
}

func membership(req driver.Request) []kgo.Opt {
	opts := []kgo.Opt{kgo.ConsumerGroup(req.Group), kgo.ConsumeTopics(cmp.Or(req.Pattern, req.Topic))}
	if req.Protocol == "consumer" {
		opts = append(opts, kgo.ServerSideBalancer())
	}
	if req.Pattern != "" {
		opts = append(opts, kgo.ConsumeRegex())
	}
	if req.Instance != "" {
		opts = append(opts, kgo.InstanceID(req.Instance))
	}
	return opts
}

func join(ctx context.Context, req driver.Request) error {
	client, err := kgo.NewClient(append(membership(req), kgo.SeedBrokers(req.Bootstrap))...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := poll(ctx, client, req); err != nil {
		return err
	}
	return client.CommitUncommittedOffsets(ctx)
}

func poll(ctx context.Context, client *kgo.Client, req driver.Request) error {
	for last := false; !last; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for _, r := range fetches.Records() {
			record := driver.Record{
				Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(),
				Key: driver.Text(r.Key), Value: driver.Text(r.Value),
			}
			for _, h := range r.Headers {
				record.Headers = append(record.Headers, driver.Header{Key: h.Key, Value: string(h.Value)})
			}
			last = req.Received(record) || last
		}
	}
	return nil
}

func admin(verb func(context.Context, *kadm.Client, driver.Request) error) func(context.Context, driver.Request) error {
	return func(ctx context.Context, req driver.Request) error {
		client, err := kadm.NewOptClient(kgo.SeedBrokers(req.Bootstrap))
		if err != nil {
			return err
		}
		defer client.Close()
		return verb(ctx, client, req)
	}
}

func create(ctx context.Context, client *kadm.Client, req driver.Request) error {
	_, err := client.CreateTopic(ctx, req.Partitions, req.Replicas, req.NullableConfigs(), req.Topic)
	return err
}

func list(ctx context.Context, client *kadm.Client, _ driver.Request) error {
	topics, err := client.ListTopics(ctx)
	for topic := range topics {
		driver.Listed(topic)
	}
	return err
}

func remove(ctx context.Context, client *kadm.Client, req driver.Request) error {
	_, err := client.DeleteTopic(ctx, req.Topic)
	return err
}
