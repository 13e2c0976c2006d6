package config

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

func overrides(text string) map[string]string {
	m := map[string]string{}
	for _, s := range settings(text) {
		m[s.Key] = s.Value
	}
	return m
}

func TestTopicTakesOverridesThenTheBrokersDefaults(t *testing.T) {
	c := mustLoad(t, "log.retention.hours=1|log.retention.minutes=2|log.roll.hours=3|message.max.bytes=5|log.message.timestamp.type=LogAppendTime")
	got := c.Topic(overrides("cleanup.policy= compact , delete|max.message.bytes=6|retention.bytes=-9|internal.segment.bytes=100"), 1)
	want := Topic{
		Delete: true, Compact: true, Compression: "producer", LogAppendTime: true,
		TimestampBeforeMaxMs: math.MaxInt64, TimestampAfterMaxMs: 3_600_000, MaxMessageBytes: 6, MaxRecordBytes: 2147483639, MinISR: 1,
		SegmentBytes: 100, SegmentMs: 10_800_000, RetentionMs: 120_000, RetentionBytes: -1,
		MinDirtyRatio: 0.5, MaxCompactionLagMs: math.MaxInt64, DeleteRetentionMs: 86_400_000,
		CompressionLevels: batch.Levels{Gzip: -1, LZ4: 9, Zstd: 3},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := c.Topic(overrides("cleanup.policy=compact|max.compaction.lag.ms=7"), 1).SegmentMs; got != 7 {
		t.Errorf("under a compaction lag of at most 7 ms, a segment lasts %d ms", got)
	}
	if got := mustLoad(t, "log.retention.hours=-1").Topic(nil, 1).RetentionMs; got != -1 {
		t.Errorf("unlimited retention is %d ms", got)
	}
	if got := c.Topic(overrides("segment.bytes=1000"), 1).SegmentBytes; got != 1000 {
		t.Errorf("an internal topic's small segments have %d bytes", got)
	}
}

func TestMinISRDefaultsToTwoOfThreeReplicas(t *testing.T) {
	for _, test := range []struct {
		broker, topic  string
		replicas, want int
	}{
		{"", "", 2, 1},
		{"", "", 3, 2},
		{"min.insync.replicas=1", "", 3, 1},
		{"", "min.insync.replicas=1", 5, 1},
	} {
		c := mustLoad(t, test.broker)
		got := c.Topic(overrides(test.topic), test.replicas).MinISR
		shown := show(c.ForReplicas(test.replicas).DescribeTopic(overrides(test.topic)), minISR)
		if got != test.want || !strings.HasPrefix(shown, fmt.Sprint(test.want, " ")) {
			t.Errorf("%+v: got %d, described as %s", test, got, shown)
		}
	}
}

// The verdicts are those of Kafka 4.4.0.
func TestValidateTopic(t *testing.T) {
	c := mustLoad(t, "")
	for _, text := range []string{
		"", "cleanup.policy=", "cleanup.policy=compact,compact", "retention.ms= +05", "retention.bytes=-7", "preallocate=TRUE",
		"compression.gzip.level=-1", "min.cleanable.dirty.ratio=NaN", "min.cleanable.dirty.ratio=0.5f", "min.insync.replicas=5",
		"leader.replication.throttled.replicas=*", "leader.replication.throttled.replicas=0:1, 1:2",
	} {
		if err := c.ValidateTopic(overrides(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	for _, text := range []string{
		"x=1", "message.format.version=2.8", "cleanup.policy=compact,", "cleanup.policy=Compact", "retention.ms=-2", "retention.ms=",
		"segment.bytes=1048575", "compression.type=none", "compression.gzip.level=0", "remote.storage.enable=true",
		"min.cleanable.dirty.ratio=2", "min.cleanable.dirty.ratio=nan", "min.compaction.lag.ms=5|max.compaction.lag.ms=4",
		"leader.replication.throttled.replicas=*,0:1", "leader.replication.throttled.replicas=:",
	} {
		if err := c.ValidateTopic(overrides(text)); protocol.Code(err) != kerr.InvalidConfig.Code {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// show spells an entry as its value, source and synonyms.
func show(entries []Entry, name string) string {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return "absent"
	}
	e, text := entries[i], "null"
	if e.Value != nil {
		text = *e.Value
	}
	text += fmt.Sprintf(" %d", e.Source)
	if e.ReadOnly {
		text += " read-only"
	}
	for _, s := range e.Synonyms {
		text += fmt.Sprintf(" [%s=%s %d]", s.Name, s.Value, s.Source)
	}
	return text
}

// The answers are those of Kafka 4.4.0. Sources are 1 for the topic, 3 for the
// cluster, 4 for the broker's file and 5 for the default.
func TestDescribe(t *testing.T) {
	c := mustLoad(t, "log.retention.hours=100|log.segment.bytes=1073741824")
	set := overrides("cleanup.policy= compact , delete,compact|min.cleanable.dirty.ratio=1e-4|segment.ms=604800000")
	topic, created, broker := c.DescribeTopic(set), c.DescribeNewTopic(set), c.DescribeBroker()
	for _, test := range []struct {
		entries    []Entry
		name, want string
	}{
		{topic, "cleanup.policy", "compact,delete 1 [cleanup.policy=compact,delete 1] [log.cleanup.policy=delete 5]"},
		{topic, "min.cleanable.dirty.ratio", "1.0E-4 1 [min.cleanable.dirty.ratio=1.0E-4 1] [log.cleaner.min.cleanable.ratio=0.5 5]"},
		{topic, "segment.ms", "604800000 1 [segment.ms=604800000 1]"},
		{topic, "segment.bytes", "1073741824 4 [log.segment.bytes=1073741824 4] [log.segment.bytes=1073741824 5]"},
		{topic, "retention.ms", "360000000 5"},
		{topic, minISR, "1 3 [min.insync.replicas=1 3] [min.insync.replicas=1 5]"},
		{topic, "internal.segment.bytes", "absent"},
		{created, "retention.ms", "360000000 4"},
		{created, "min.cleanable.dirty.ratio", "1e-4 1 [min.cleanable.dirty.ratio=1.0E-4 1] [log.cleaner.min.cleanable.ratio=0.5 5]"},
		{broker, "log.retention.hours", "100 4 read-only [log.retention.hours=100 4] [log.retention.hours=168 5]"},
		{broker, "log.retention.ms", "null 5"},
		{broker, "message.max.bytes", "1048588 5 [message.max.bytes=1048588 5]"},
		{broker, "authorizer.class.name", " 5 read-only [authorizer.class.name= 5]"},
		{c.DescribeCluster(), minISR, "1 3 [min.insync.replicas=1 3]"},
	} {
		if got := show(test.entries, test.name); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
	if len(topic) != 37 {
		t.Errorf("a topic has %d settings, and 37 on Kafka", len(topic))
	}
}
