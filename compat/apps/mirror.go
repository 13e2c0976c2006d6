package apps

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/testing/reference"
)

const (
	mirroredTopic   = "orders"
	mirroredRecords = 200 // for each partition, at once
	// Records before trimmedOffset are deleted at the source, so offsets differ in the copy.
	trimmedOffset = 50
	mirroredKey   = "retention.ms"
)

// A mirrorTrial has Apache Kafka as the source, and the target as the destination.
type mirrorTrial struct {
	*trial
	source *cluster
	// alias names the source, and starts the name of the topic's copy.
	alias, copy, group string
	copied             *reader
	want               map[int32][]string
}

// mirror copies records, a topic's settings and a group's offset, and then follows
// a change of the settings and a new partition.
func mirror(ctx context.Context, t *trial) (err error) {
	kafka, err := reference.Install(ctx)
	if err != nil {
		return err
	}
	origin, err := kafka.Start(ctx, 1, scenarios.ReferenceSettings())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, origin.Close()) }()
	m := &mirrorTrial{trial: t, alias: t.prefix + "kafka", group: t.prefix + "readers", want: map[int32][]string{}}
	m.copy = m.alias + "." + mirroredTopic
	if m.source, err = dial(ctx, origin.Addresses()[0]); err != nil {
		return err
	}
	defer m.source.kafka.Close()
	if m.copied, err = t.newReader(m.copy); err != nil {
		return err
	}
	defer m.copied.Close()
	if err := m.fillSource(ctx); err != nil {
		return err
	}
	if _, err := t.startJava(ctx, "mirrormaker", "org.apache.kafka.connect.mirror.MirrorMaker", m.settings()); err != nil {
		return err
	}
	if err := m.awaitCopy(ctx, "86400000"); err != nil {
		return err
	}
	if err := m.moveGroup(ctx); err != nil {
		return err
	}
	return m.growSource(ctx)
}

func (m *mirrorTrial) settings() map[string]string {
	flow, replicas := m.alias+"->target.", strconv.Itoa(m.replicas())
	settings := map[string]string{
		"clusters": m.alias + ",target", m.alias + ".bootstrap.servers": m.source.servers(),
		flow + "enabled": "true", flow + "topics": mirroredTopic, "sync.group.offsets.enabled": "true", "offset.lag.max": "0",
		"replication.factor": replicas, "checkpoints.topic.replication.factor": replicas, "offset-syncs.topic.replication.factor": "1",
		"plugin.discovery":        "service_load",
		"emit.heartbeats.enabled": "false", // their topic's name has no prefix

		"heartbeats.topic.replication.factor": replicas, // it is asked for all the same
	}
	for _, job := range []string{"refresh.topics", "refresh.groups", "sync.topic.configs", "sync.group.offsets", "emit.checkpoints"} {
		settings[job+".interval.seconds"] = "2"
	}
	for key, value := range m.workerSettings() {
		settings["target."+key] = value
	}
	return settings
}

func (m *mirrorTrial) fillSource(ctx context.Context) error {
	if err := m.source.createTopics(ctx, 2, map[string]*string{mirroredKey: new("86400000")}, mirroredTopic); err != nil {
		return err
	}
	if err := m.write(ctx, 2); err != nil {
		return err
	}
	var trim kadm.Offsets
	trim.AddOffset(mirroredTopic, 0, trimmedOffset, -1)
	m.want[0] = m.want[0][trimmedOffset:]
	deleted, err := m.source.admin.DeleteRecords(ctx, trim)
	return errors.Join(err, deleted.Error())
}

// write adds records to that many partitions of the source, with tombstones among them.
func (m *mirrorTrial) write(ctx context.Context, partitions int32) error {
	var records []*kgo.Record
	for partition := range partitions {
		for i := range mirroredRecords {
			r := &kgo.Record{
				Topic: mirroredTopic, Partition: partition, Key: fmt.Append(nil, "key-", len(m.want[partition])),
				Headers: []kgo.RecordHeader{{Key: "number", Value: fmt.Append(nil, i)}}, Timestamp: time.Now().Add(-time.Duration(i) * time.Second),
			}
			if i%10 != 0 {
				r.Value = fmt.Append(nil, "value-", partition, "-", i)
			}
			records, m.want[partition] = append(records, r), append(m.want[partition], showRecord(r))
		}
	}
	return m.source.produce(ctx, records...)
}

func showRecord(r *kgo.Record) string {
	return fmt.Sprintf("%s=%s null=%t %s at %d", r.Key, r.Value, r.Value == nil, r.Headers, r.Timestamp.UnixMilli())
}

func (m *mirrorTrial) awaitCopy(ctx context.Context, retention string) error {
	err := m.await(ctx, "copying records", func(ctx context.Context) error {
		_, err := m.copied.poll(ctx)
		got := map[int32][]string{}
		for _, r := range m.copied.records {
			got[r.Partition] = append(got[r.Partition], showRecord(r))
		}
		for partition, want := range m.want {
			err = errors.Join(err, compare(got[partition], want))
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.await(ctx, "copying settings", func(ctx context.Context) error {
		described, err := m.admin.DescribeTopicConfigs(ctx, m.copy)
		for _, topic := range described {
			for _, config := range topic.Configs {
				if config.Key == mirroredKey && config.MaybeValue() == retention {
					return nil
				}
			}
		}
		return errors.Join(err, fmt.Errorf("%s is not %s", mirroredKey, retention))
	})
}

// moveGroup has a group at the source read the first partition to its end.
func (m *mirrorTrial) moveGroup(ctx context.Context) error {
	var read kadm.Offsets
	read.AddOffset(mirroredTopic, 0, mirroredRecords, -1)
	err := m.await(ctx, "committing at the source", func(ctx context.Context) error { return m.source.admin.CommitAllOffsets(ctx, m.group, read) })
	if err != nil {
		return err
	}
	const want = mirroredRecords - trimmedOffset
	offset, err := m.awaitCommit(ctx, m.group, m.copy, want)
	if err == nil && offset != want {
		err = fmt.Errorf("the group's offset in the copy is %d, want %d", offset, want)
	}
	return err
}

func (m *mirrorTrial) growSource(ctx context.Context) error {
	const retention = "172800000"
	altered, err := m.source.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: mirroredKey, Value: new(retention)}}, mirroredTopic)
	for _, topic := range altered {
		err = errors.Join(err, topic.Err)
	}
	grown, growErr := m.source.admin.UpdatePartitions(ctx, 3, mirroredTopic)
	if err = errors.Join(err, growErr, grown.Error()); err != nil {
		return err
	}
	// A client that knew the topic before would refuse the new partition.
	m.source.kafka.ForceMetadataRefresh()
	err = m.await(ctx, "adding a partition", func(ctx context.Context) error {
		topics, err := m.admin.ListTopics(ctx, m.copy)
		if partitions := len(topics[m.copy].Partitions); err == nil && partitions != 3 {
			err = fmt.Errorf("the copy has %d", partitions)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := m.write(ctx, 3); err != nil {
		return err
	}
	return m.awaitCopy(ctx, retention)
}
