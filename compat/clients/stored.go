package clients

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/upkeep"
)

// batchPrefixBytes is the base offset and the length, which the length leaves out.
const batchPrefixBytes = 12

// stored is partition 0 of the topic, as the broker serves it.
type stored struct {
	batches []kmsg.RecordBatch
	records []record
}

// write appends records with keys and values, and returns them as stored.
func (c *cluster) write(ctx context.Context, records ...record) ([]record, error) {
	var sent []*kgo.Record
	for _, r := range records {
		s := &kgo.Record{Topic: c.topic, Partition: r.Partition, Key: []byte(*r.Key), Value: []byte(*r.Value)}
		if r.Timestamp != 0 {
			s.Timestamp = time.UnixMilli(r.Timestamp)
		}
		sent = append(sent, s)
	}
	if err := c.kafka.ProduceSync(ctx, sent...).FirstErr(); err != nil {
		return nil, fmt.Errorf("writing the check's records: %w", err)
	}
	return fromKgo(sent), nil
}

// read waits for count records: one that was sent with acks=0 or 1 shows later.
func (c *cluster) read(ctx context.Context, count int) (log stored, err error) {
	err = upkeep.Await(ctx, func() error {
		var next int64
		for log = (stored{}); len(log.records) < count; {
			partition, err := c.fetch(ctx, next)
			if err != nil {
				return err
			}
			if len(partition.RecordBatches) == 0 {
				return fmt.Errorf("%d records are stored, want %d", len(log.records), count)
			}
			if next, err = log.add(&partition, next); err != nil {
				return upkeep.Final(err)
			}
		}
		return nil
	})
	return log, err
}

func (s *stored) add(partition *kmsg.FetchResponseTopicPartition, offset int64) (next int64, err error) {
	for rest := partition.RecordBatches; len(rest) > 0; {
		batch := kmsg.NewRecordBatch()
		if batch.ReadFrom(rest) != nil {
			break // a broker may cut the last one short
		}
		s.batches, rest = append(s.batches, batch), rest[batchPrefixBytes+batch.Length:]
	}
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: offset}, partition, kgo.DefaultDecompressor(), nil)
	s.records = append(s.records, fromKgo(decoded.Records)...)
	return next, decoded.Err
}

// fetch asks the leader itself, since a consumer would hide the batches.
func (c *cluster) fetch(ctx context.Context, offset int64) (none kmsg.FetchResponseTopicPartition, err error) {
	described, err := c.describe(ctx, c.brokers[0])
	if err != nil || len(described.Partitions) == 0 {
		return none, errors.Join(err, errors.New("cannot find the topic's leader"))
	}
	partition, topic, req := kmsg.NewFetchRequestTopicPartition(), kmsg.NewFetchRequestTopic(), kmsg.NewPtrFetchRequest()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 1<<20
	topic.Topic, topic.TopicID, topic.Partitions = c.topic, described.TopicID, append(topic.Partitions, partition)
	req.Topics = append(req.Topics, topic)
	resp, err := req.RequestWith(ctx, c.kafka.Broker(int(described.Partitions[0].Leader)))
	if err != nil {
		return none, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return none, fmt.Errorf("the fetch was not answered for its one partition (error code %d)", resp.ErrorCode)
	}
	answer := resp.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

func fromKgo(records []*kgo.Record) (converted []record) {
	for _, r := range records {
		c := record{Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: text(r.Key), Value: text(r.Value)}
		for _, h := range r.Headers {
			c.Headers = append(c.Headers, header{h.Key, string(h.Value)})
		}
		converted = append(converted, c)
	}
	return converted
}

func text(b []byte) *string {
	if b == nil {
		return nil
	}
	return new(string(b))
}
