// Command sarama carries out the checks' requests with IBM/sarama, or with
// Shopify/sarama when it is built with old.mod.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"time"

	"github.com/IBM/sarama"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func main() {
	// By default a consumer's errors go to this logger and nowhere else.
	sarama.Logger = log.New(os.Stderr, "", log.Ltime)
	driver.Serve(driver.Verbs{
		"produce": produce, "transact": transact, "consume": consume, "join": join,
		"create": admin(create), "list": admin(list), "delete": admin(remove),
	})
}

func producerConfig(req driver.Request) *sarama.Config {
	config := newConfig(req.Login)
	config.Producer.Return.Successes = true // a SyncProducer demands it
	config.Producer.Compression = map[string]sarama.CompressionCodec{
		"gzip": sarama.CompressionGZIP, "snappy": sarama.CompressionSnappy,
		"lz4": sarama.CompressionLZ4, "zstd": sarama.CompressionZSTD,
	}[req.Codec]
	if req.Codec == "zstd" && !config.Version.IsAtLeast(sarama.V2_1_0_0) {
		config.Version = sarama.V2_1_0_0 // the first release with zstd
	}
	if req.Idempotent {
		config.Producer.Idempotent, config.Producer.RequiredAcks, config.Net.MaxOpenRequests = true, sarama.WaitForAll, 1
	}
	if req.Brake != "" {
		config.Producer.RequiredAcks, config.Producer.Retry.Max = sarama.WaitForAll, 600
	}
	return config
}

func produce(_ context.Context, req driver.Request) (err error) {
	producer, err := sarama.NewSyncProducer([]string{req.Bootstrap}, producerConfig(req))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, producer.Close()) }()
	for _, batch := range req.Batches {
		req.Pause()
		if err := send(producer, req.Topic, batch); err != nil {
			return err
		}
	}
	return nil
}

func send(producer sarama.SyncProducer, topic string, batch []driver.Record) error {
	var messages []*sarama.ProducerMessage
	for _, r := range batch {
		message := &sarama.ProducerMessage{Topic: topic, Key: encoder(r.Key), Value: encoder(r.Value)}
		for _, h := range r.Headers {
			message.Headers = append(message.Headers, sarama.RecordHeader{Key: []byte(h.Key), Value: []byte(h.Value)})
		}
		messages = append(messages, message)
	}
	return producer.SendMessages(messages)
}

func encoder(text *string) sarama.Encoder {
	if text == nil {
		return nil
	}
	return sarama.StringEncoder(*text)
}

func consume(_ context.Context, req driver.Request) (err error) {
	config := newConfig(req.Login)
	if req.Committed {
		config.Consumer.IsolationLevel = sarama.ReadCommitted
	}
	client, err := sarama.NewClient([]string{req.Bootstrap}, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	start := sarama.OffsetOldest
	if req.Time != 0 {
		if start, err = client.GetOffset(req.Topic, 0, req.Time); err != nil {
			return err
		}
	}
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return err
	}
	partition, err := consumer.ConsumePartition(req.Topic, 0, start)
	if err != nil {
		return err
	}
	for message := range partition.Messages() {
		if req.Received(record(message)) {
			break
		}
	}
	return partition.Close()
}

func join(ctx context.Context, req driver.Request) (err error) {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	group, err := sarama.NewConsumerGroup([]string{req.Bootstrap}, req.Group, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, group.Close()) }()
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	for ctx.Err() == nil { // Consume returns at each rebalance
		err := group.Consume(ctx, []string{req.Topic}, member{req, leave})
		var lost *net.OpError
		if req.Brake != "" && (errors.As(err, &lost) || errors.Is(err, io.EOF)) {
			time.Sleep(config.Metadata.Retry.Backoff) // sarama leaves a lost coordinator to its caller
		} else if err != nil {
			return err
		}
	}
	return nil
}

type member struct {
	req   driver.Request
	leave func()
}

func (member) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m member) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		session.MarkMessage(message, "")
		if m.req.Received(record(message)) {
			m.leave()
		}
	}
	return nil
}

func record(m *sarama.ConsumerMessage) driver.Record {
	r := driver.Record{
		Partition: m.Partition, Offset: m.Offset, Timestamp: m.Timestamp.UnixMilli(),
		Key: driver.Text(m.Key), Value: driver.Text(m.Value),
	}
	for _, h := range m.Headers {
		r.Headers = append(r.Headers, driver.Header{Key: string(h.Key), Value: string(h.Value)})
	}
	return r
}

func admin(verb func(sarama.ClusterAdmin, driver.Request) error) func(context.Context, driver.Request) error {
	return func(_ context.Context, req driver.Request) error {
		client, err := sarama.NewClusterAdmin([]string{req.Bootstrap}, sarama.NewConfig())
		if err != nil {
			return err
		}
		return errors.Join(verb(client, req), client.Close())
	}
}

func create(client sarama.ClusterAdmin, req driver.Request) error {
	detail := &sarama.TopicDetail{NumPartitions: req.Partitions, ReplicationFactor: req.Replicas, ConfigEntries: req.NullableConfigs()}
	return client.CreateTopic(req.Topic, detail, false)
}

func list(client sarama.ClusterAdmin, _ driver.Request) error {
	topics, err := client.ListTopics()
	for topic := range topics {
		driver.Listed(topic)
	}
	return err
}

func remove(client sarama.ClusterAdmin, req driver.Request) error {
	return client.DeleteTopic(req.Topic)
}
