package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/protocol/batch"
)

const firstInGroup, secondInGroup = "First record, in a new group", "First record, as a group's second member"

// firstRecordLoad times new consumers with the consumer protocol (KIP-848).
func firstRecordLoad() load {
	return load{
		name: "first-record", brokers: 1, contenders: []*contender{ottla, kafka}, run: firstRecords,
		targets: []target{
			{figure: firstInGroup, of: ottla, over: kafka, atMost: 0.5},
			{figure: secondInGroup, of: ottla, over: kafka, atMost: 0.5},
		},
	}
}

func firstRecords(ctx context.Context, t *trial) error {
	const newGroups = 20 // since each takes only milliseconds
	to, err := t.newTopic(ctx, 2, nil)
	if err != nil {
		return err
	}
	if err := to.fill(ctx, batch.Build(batch.Record{Timestamp: time.Now().UnixMilli(), Value: numbered(0)}), 1); err != nil {
		return err
	}
	var group string
	times := make([]float64, newGroups)
	for i := range times {
		group = t.newGroup()
		client, took, err := t.awaitFirstRecord(ctx, group, to)
		if err != nil {
			return err
		}
		if times[i] = took; i < newGroups-1 {
			client.Close()
		} else {
			defer client.Close()
		}
	}
	t.record(firstInGroup, "ms", median(times))
	second, took, err := t.awaitFirstRecord(ctx, group, to)
	if err != nil {
		return err
	}
	defer second.Close()
	t.record(secondInGroup, "ms", took)
	// franz-go falls back to the classic protocol without a word.
	described, err := kadm.NewClient(second).DescribeConsumerGroups(ctx, group)
	if err = errors.Join(err, described.Error()); err != nil {
		return fmt.Errorf("the group does not use the consumer protocol: %w", err)
	}
	return nil
}

// awaitFirstRecord commits nothing, so that the record is still there for the partition's next owner.
func (t *trial) awaitFirstRecord(ctx context.Context, group string, from topic) (client *kgo.Client, tookMs float64, err error) {
	began := time.Now()
	client, err = t.newClient(kgo.ConsumerGroup(group), kgo.ServerSideBalancer(), kgo.ConsumeTopics(from.name), kgo.DisableAutoCommit())
	if err != nil {
		return nil, 0, err
	}
	fetches := client.PollRecords(ctx, 1)
	tookMs = milliseconds(time.Since(began))
	if records := fetches.Records(); len(records) != 1 || !bytes.Equal(records[0].Value, numbered(0)) {
		client.Close()
		return nil, 0, errors.Join(errors.New("the first record is missing or wrong"), fetches.Err())
	}
	return client, tookMs, nil
}

// newGroup names a group for the current run, whose members must have left by its end.
func (t *trial) newGroup() string {
	name := newName()
	t.afterRun = append(t.afterRun, func(ctx context.Context) error { return t.deleteGroup(ctx, name) })
	return name
}

func (t *trial) deleteGroup(ctx context.Context, name string) error {
	return t.administer(func(admin *kadm.Client) error {
		if _, err := admin.DeleteGroup(ctx, name); err != nil {
			return fmt.Errorf("delete the group %s: %w", name, err)
		}
		return nil
	})
}
