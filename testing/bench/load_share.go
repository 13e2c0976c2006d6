package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

const (
	shareConsume      = "Share consume"
	shareBatchRecords = 100
)

func shareLoad() load {
	return load{
		name: "share", brokers: 1, contenders: []*contender{ottlaUnsynced, ottla, kafka}, run: shareRecords,
		targets: []target{
			{figure: shareConsume + brokerCPU, of: ottla, over: kafka, atMost: 1},
			{figure: shareConsume + brokerCPU, of: ottlaUnsynced, over: kafka},
			{figure: shareConsume, of: ottla, over: kafka},
		},
	}
}

// A sharer is a share consumer that expects copies of one batch, and each record once.
type sharer struct {
	*kgo.Client
	values  [][]byte
	seen    map[int64]bool
	refusal atomic.Pointer[error]
}

// shareRecords leaves the join out of the measure: the consumer has had a first batch by then.
func shareRecords(ctx context.Context, t *trial) error {
	to, err := t.newTopic(ctx, 1, nil)
	if err != nil {
		return err
	}
	b, batches := newBatch(shareBatchRecords, smallRecordBytes), max(1, t.config.Records/8/shareBatchRecords)
	s, err := t.newSharer(ctx, to, b)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := to.fill(ctx, b, 1); err != nil {
		return err
	}
	if err := errors.Join(s.accept(ctx, shareBatchRecords), to.fill(ctx, b, batches)); err != nil {
		return err
	}
	count := batches * shareBatchRecords
	took, err := t.measure(func() error { return s.accept(ctx, count) })
	if err != nil {
		return err
	}
	t.record(shareConsume, "thousand/s", float64(count)/took.elapsed/1e3)
	if took.broker > 0 {
		t.record(shareConsume+brokerCPU, "ns/record", 1e9*took.broker/float64(count))
	}
	return nil
}

func (t *trial) newSharer(ctx context.Context, from topic, b batch.Batch) (s *sharer, err error) {
	group := t.newGroup()
	t.afterRun = append(t.afterRun, func(ctx context.Context) error { return setOffsetReset(ctx, from, group, nil) })
	s = &sharer{seen: map[int64]bool{}}
	if err := errors.Join(setOffsetReset(ctx, from, group, new("earliest")), new(batch.Codecs).Walk(b, func(r batch.Record) error {
		s.values = append(s.values, bytes.Clone(r.Value))
		return nil
	})); err != nil {
		return nil, err
	}
	s.Client, err = t.newClient(kgo.ShareGroup(group), kgo.ConsumeTopics(from.name), kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) {
		if err := results.Error(); err != nil {
			s.refusal.Store(&err)
		}
	}))
	return s, err
}

// accept returns once so many more records have come, and the broker has confirmed their acceptance.
func (s *sharer) accept(ctx context.Context, count int) error {
	for want := len(s.seen) + count; len(s.seen) < want; s.MarkAcks(kgo.AckAccept) {
		fetches := s.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("%d of %d shared records came: %w", len(s.seen), want, err)
		}
		for r := range fetches.RecordsAll() {
			if s.seen[r.Offset] || !bytes.Equal(r.Value, s.values[r.Offset%int64(len(s.values))]) {
				return fmt.Errorf("offset %d came back wrong, or twice", r.Offset)
			}
			s.seen[r.Offset] = true
		}
	}
	if err := s.FlushAcks(ctx); err != nil || s.refusal.Load() == nil {
		return err
	}
	return fmt.Errorf("accept: %w", *s.refusal.Load())
}

// setOffsetReset removes the group's config if the strategy is nil.
func setOffsetReset(ctx context.Context, at topic, group string, strategy *string) error {
	req, resource := kmsg.NewPtrIncrementalAlterConfigsRequest(), kmsg.NewIncrementalAlterConfigsRequestResource()
	c := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
	if c.Name, c.Value = "share.auto.offset.reset", strategy; strategy == nil {
		c.Op = kmsg.IncrementalAlterConfigOpDelete
	}
	resource.ResourceType, resource.ResourceName, resource.Configs = kmsg.ConfigResourceTypeGroupConfig, group, append(resource.Configs, c)
	req.Version, req.Resources = 1, append(req.Resources, resource)
	return connect(ctx, at.leaders[0], func(conn *wire.Conn) error {
		resp, err := req.RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.Resources[0].ErrorCode)
	})
}
