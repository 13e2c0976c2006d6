package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const firstRecord = "New consumer to its first record"

func firstRecordLoad() load {
	return load{
		name: "first-record", brokers: 1, contenders: []*contender{ottla, kafka}, run: awaitFirstRecord,
		targets: []target{{figure: firstRecord, of: ottla, over: kafka, atMost: 0.5}},
	}
}

// awaitFirstRecord times the only member of a new group, in the consumer protocol (KIP-848).
func awaitFirstRecord(ctx context.Context, t *trial) error {
	to, err := t.newTopic(ctx, 1, nil)
	if err != nil {
		return err
	}
	if err := t.produceRecords(ctx, to.name, 1); err != nil {
		return err
	}
	group, began := t.newGroup(), time.Now()
	client, err := t.newClient(kgo.ConsumerGroup(group), kgo.ServerSideBalancer(), kgo.ConsumeTopics(to.name))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := pollNumbered(ctx, client, 1); err != nil {
		return err
	}
	t.record(firstRecord, "ms", milliseconds(time.Since(began)))
	// franz-go falls back to the classic protocol without a word.
	described, err := kadm.NewClient(client).DescribeConsumerGroups(ctx, group)
	if err = errors.Join(err, described.Error()); err != nil {
		return fmt.Errorf("the group does not use the consumer protocol: %w", err)
	}
	return nil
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
