package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

const (
	minISR          = "min.insync.replicas"
	minSegmentBytes = 1 << 20
)

// Topic is the settings in effect for one topic. Its times stay in
// milliseconds, since they may be too long for a Duration.
type Topic struct {
	Delete, Compact      bool // cleanup.policy
	Compression          string
	CompressionLevels    batch.Levels
	LogAppendTime        bool
	TimestampBeforeMaxMs int64
	TimestampAfterMaxMs  int64
	MaxMessageBytes      int
	MaxRecordBytes       int64 // max.decompressed.message.bytes
	MinISR               int   // may exceed the number of replicas
	UncleanElection      bool
	SegmentBytes         int64
	SegmentMs            int64
	RetentionMs          int64 // -1 for no limit
	RetentionBytes       int64 // -1 for no limit

	MinDirtyRatio      float64
	MinCompactionLagMs int64
	MaxCompactionLagMs int64
	DeleteRetentionMs  int64
}

// ForReplicas returns the view of c that describes topics with that many
// replicas, on which the default of min.insync.replicas depends.
func (c *Config) ForReplicas(replicas int) *Config {
	view := *c
	view.replicas = replicas
	return &view
}

// Topic returns a topic's effective settings. It parses them on every call, so
// keep the result rather than ask for each request.
func (c *Config) Topic(overrides map[string]string, replicas int) Topic {
	view := c.ForReplicas(replicas)
	text := func(name string) string { return view.topicValue(topicDefinitions[name], overrides) }
	number := func(name string) int64 { return toNumber(text(name)) }
	level := func(codec string) int { return int(number("compression." + codec + ".level")) }
	policy := splitList(text("cleanup.policy"))
	t := Topic{
		Delete:               slices.Contains(policy, "delete"),
		Compact:              slices.Contains(policy, "compact"),
		Compression:          text("compression.type"),
		CompressionLevels:    batch.Levels{Gzip: level("gzip"), LZ4: level("lz4"), Zstd: level("zstd")},
		LogAppendTime:        text("message.timestamp.type") == "LogAppendTime",
		TimestampBeforeMaxMs: number("message.timestamp.before.max.ms"),
		TimestampAfterMaxMs:  number("message.timestamp.after.max.ms"),
		MaxMessageBytes:      int(number("max.message.bytes")),
		MaxRecordBytes:       number("max.decompressed.message.bytes"),
		MinISR:               int(number(minISR)),
		UncleanElection:      strings.EqualFold(strings.TrimSpace(text("unclean.leader.election.enable")), "true"),
		SegmentBytes:         number("segment.bytes"),
		SegmentMs:            number("segment.ms"),
		RetentionMs:          number("retention.ms"),
		RetentionBytes:       max(number("retention.bytes"), -1),

		MinDirtyRatio:      toFraction(text("min.cleanable.dirty.ratio")),
		MinCompactionLagMs: number("min.compaction.lag.ms"),
		MaxCompactionLagMs: number("max.compaction.lag.ms"),
		DeleteRetentionMs:  number("delete.retention.ms"),
	}
	if t.Compact { // the active segment is never compacted (KIP-354)
		t.SegmentMs = min(t.SegmentMs, t.MaxCompactionLagMs)
	}
	if small := number("internal.segment.bytes"); small > 0 {
		t.SegmentBytes = small
	}
	return t
}

// SegmentSize returns the name and value that give an internal topic segments of that
// size, which its broker setting allows to be below the minimum of segment.bytes.
func SegmentSize(bytes int32) [2]string {
	if bytes < minSegmentBytes {
		return [2]string{"internal.segment.bytes", strconv.Itoa(int(bytes))}
	}
	return [2]string{"segment.bytes", strconv.Itoa(int(bytes))}
}

// ValidateTopic checks the settings that a client wants to give a topic.
func (c *Config) ValidateTopic(overrides map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		d, value := topicDefinitions[name], overrides[name]
		if d == nil {
			return protocol.Errorf(kerr.InvalidConfig, "Unknown topic config name: %s", name)
		}
		if _, err := d.parse(value); err != nil {
			return protocol.Errorf(kerr.InvalidConfig, "%s", d.refusal(value))
		}
	}
	low := toNumber(c.topicValue(topicDefinitions["min.compaction.lag.ms"], overrides))
	high := toNumber(c.topicValue(topicDefinitions["max.compaction.lag.ms"], overrides))
	if low > high {
		return protocol.Errorf(kerr.InvalidConfig, "conflict topic config setting min.compaction.lag.ms (%d) > max.compaction.lag.ms (%d)", low, high)
	}
	return nil
}

// topicValue returns a topic setting's effective value in canonical form.
func (c *Config) topicValue(d *definition, overrides map[string]string) string {
	if written, ok := overrides[d.name]; ok {
		if text, err := d.canonical(written); err == nil {
			return text
		}
	}
	if len(d.synonyms) == 0 {
		return d.def
	}
	source := c.values.firstGiven(d.synonyms...)
	switch {
	case len(d.synonyms) > 1: // one time in several units, where any negative means no limit
		return strconv.FormatInt(max(c.values.millis(source), -1), 10)
	case d.name == minISR && !c.values.has(minISR) && c.replicas >= 3:
		return "2"
	}
	return c.values.text(source)
}
