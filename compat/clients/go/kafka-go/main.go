// Command kafka-go carries out the checks' requests with segmentio/kafka-go.
package main

import (
	"context"
	"errors"
	"log"
	"net"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func main() {
	driver.Serve(driver.Verbs{
		"produce": produce, "consume": consume, "join": join,
		"create": admin(create), "list": admin(list), "delete": admin(remove),
	})
}

func produce(ctx context.Context, req driver.Request) (err error) {
	codecs := map[string]kafka.Compression{"gzip": kafka.Gzip, "snappy": kafka.Snappy, "lz4": kafka.Lz4, "zstd": kafka.Zstd}
	login, err := mechanism(req.Login)
	if err != nil {
		return err
	}
	// The shared default transport would answer from metadata older than the topic.
	transport := &kafka.Transport{TLS: req.Login.TLS(), SASL: login}
	defer transport.CloseIdleConnections()
	writer := &kafka.Writer{Addr: kafka.TCP(req.Bootstrap), Topic: req.Topic, Compression: codecs[req.Codec], Transport: transport}
	if req.Brake != "" {
		writer.RequiredAcks, writer.MaxAttempts, writer.BatchSize = kafka.RequireAll, 60, 1
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	for _, batch := range req.Batches {
		req.Pause()
		var messages []kafka.Message
		for _, r := range batch {
			message := kafka.Message{Key: driver.Bytes(r.Key), Value: driver.Bytes(r.Value)}
			for _, h := range r.Headers {
				message.Headers = append(message.Headers, kafka.Header{Key: h.Key, Value: []byte(h.Value)})
			}
			messages = append(messages, message)
		}
		if err := writer.WriteMessages(ctx, messages...); err != nil {
			return err
		}
	}
	return nil
}

func newReader(req driver.Request, group string) (*kafka.Reader, error) {
	login, err := mechanism(req.Login)
	if err != nil {
		return nil, err
	}
	dialer := *kafka.DefaultDialer
	dialer.TLS, dialer.SASLMechanism = req.Login.TLS(), login
	config := kafka.ReaderConfig{Brokers: []string{req.Bootstrap}, Topic: req.Topic, GroupID: group, Dialer: &dialer, ErrorLogger: log.Default()}
	if req.Brake != "" {
		config.MaxAttempts = 60
	}
	return kafka.NewReader(config), nil
}

func consume(ctx context.Context, req driver.Request) (err error) {
	reader, err := newReader(req, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	if req.Time != 0 {
		if err := reader.SetOffsetAt(ctx, time.UnixMilli(req.Time)); err != nil {
			return err
		}
	}
	for {
		message, err := reader.ReadMessage(ctx)
		if err != nil || req.Received(record(message)) {
			return err
		}
	}
}

func join(ctx context.Context, req driver.Request) (err error) {
	reader, err := newReader(req, req.Group)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for last := false; !last; {
		message, err := reader.FetchMessage(ctx)
		if err != nil {
			return err
		}
		last = req.Received(record(message))
		if err := reader.CommitMessages(ctx, message); err != nil {
			log.Print(err) // a rebalance may refuse it; the checks read the offsets themselves
		}
	}
	return nil
}

func record(m kafka.Message) driver.Record {
	r := driver.Record{
		Partition: int32(m.Partition), Offset: m.Offset, Timestamp: m.Time.UnixMilli(),
		Key: driver.Text(m.Key), Value: driver.Text(m.Value),
	}
	for _, h := range m.Headers {
		r.Headers = append(r.Headers, driver.Header{Key: h.Key, Value: string(h.Value)})
	}
	return r
}

// admin uses a Conn to the controller, as the library's README does.
func admin(verb func(*kafka.Conn, driver.Request) error) func(context.Context, driver.Request) error {
	return func(ctx context.Context, req driver.Request) error {
		seed, err := kafka.DialContext(ctx, "tcp", req.Bootstrap)
		if err != nil {
			return err
		}
		controller, err := seed.Controller()
		if err := errors.Join(err, seed.Close()); err != nil {
			return err
		}
		conn, err := kafka.DialContext(ctx, "tcp", net.JoinHostPort(controller.Host, strconv.Itoa(controller.Port)))
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }() // a failed call has closed it already
		return verb(conn, req)
	}
}

func create(conn *kafka.Conn, req driver.Request) error {
	topic := kafka.TopicConfig{Topic: req.Topic, NumPartitions: int(req.Partitions), ReplicationFactor: int(req.Replicas)}
	for name, value := range req.Configs {
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: value})
	}
	return conn.CreateTopics(topic)
}

func list(conn *kafka.Conn, _ driver.Request) error {
	partitions, err := conn.ReadPartitions()
	for _, partition := range partitions {
		driver.Listed(partition.Topic)
	}
	return err
}

func remove(conn *kafka.Conn, req driver.Request) error { return conn.DeleteTopics(req.Topic) }
