package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
)

// inherited are the settings that decide what a topic keeps and takes. Where the
// source's brokers have another default than Ottla, the topic gets it as its own.
var inherited = []string{
	"cleanup.policy", "compression.type", "delete.retention.ms", "max.compaction.lag.ms", "max.message.bytes", "message.timestamp.type",
	"min.cleanable.dirty.ratio", "min.compaction.lag.ms", "retention.bytes", "retention.ms", "segment.bytes", "segment.ms",
}

func (j *job) readTopicConfigs(ctx context.Context, topics []*topic) error {
	// The copy may be served with the given settings or, by mistake, with none.
	defaults := map[string][]string{}
	for _, e := range slices.Concat(j.Config.DescribeTopic(nil), j.defaults.DescribeTopic(nil)) {
		defaults[e.Name] = append(defaults[e.Name], *e.Value)
	}
	affected := map[string][]string{} // topics, by what is to be said of them
	for chunk := range slices.Chunk(topics, 100) {
		part := survey{topics: chunk}
		described, err := j.source.admin.DescribeTopicConfigs(ctx, part.topicNames()...)
		if err != nil {
			return fmt.Errorf("cannot read the source's topic configs: %w", err)
		}
		for _, t := range chunk {
			resource, err := described.On(t.name, nil)
			if err = cmp.Or(err, resource.Err); err != nil {
				return fmt.Errorf("cannot read the configs of topic %s, without which its records could be lost: %w", t.name, err)
			}
			for _, remark := range j.takeConfigs(t, resource.Configs, defaults) {
				affected[remark] = append(affected[remark], t.name)
			}
		}
	}
	for _, remark := range slices.Sorted(maps.Keys(affected)) {
		j.report.note("%s: %s.", remark, some(affected[remark]))
	}
	return nil
}

func (j *job) takeConfigs(t *topic, configs []kadm.Config, defaults map[string][]string) (remarks []string) {
	t.configs = map[string]string{}
	slices.SortFunc(configs, func(a, b kadm.Config) int { return cmp.Compare(a.Key, b.Key) }) // the longest compaction lag before the shortest
	for _, c := range configs {
		name, value, own := c.Key, c.MaybeValue(), c.Source == kmsg.ConfigSourceDynamicTopicConfig
		differs := slices.ContainsFunc(defaults[name], func(ours string) bool { return ours != value })
		if c.Value == nil || !own && (!differs || !slices.Contains(inherited, name)) {
			continue
		}
		if size, err := strconv.ParseInt(value, 10, 32); name == "segment.bytes" && err == nil { // Kafka 3 allowed smaller ones
			name = config.SegmentSize(int32(size))[0]
		}
		t.configs[name] = value
		if err := j.Config.ValidateTopic(t.configs); err != nil {
			delete(t.configs, name)
			remarks = append(remarks, fmt.Sprintf("Ottla does not take %s=%s, so it is dropped from", c.Key, value))
		} else if !own {
			remarks = append(remarks, fmt.Sprintf("The source's default of %s=%s is now set on", c.Key, value))
		}
	}
	return remarks
}

// readBrokerConfigs returns the time from which the imported offsets' retention is
// to run. That lies ahead by as much as the source keeps offsets for longer.
func (j *job) readBrokerConfigs(ctx context.Context, broker int32) (offsetsSinceMs int64, err error) {
	offsetsSinceMs = time.Now().UnixMilli()
	described, err := j.source.admin.DescribeBrokerConfigs(ctx, broker)
	if err == nil && len(described) == 1 {
		err = described[0].Err
	}
	if err != nil || len(described) != 1 {
		return offsetsSinceMs, j.noteRefusal(err, "The brokers' settings could not be read, so check offsets.retention.minutes yourself")
	}
	var dynamic []string
	for _, c := range described[0].Configs {
		switch {
		case c.Key == "offsets.retention.minutes":
			minutes, _ := strconv.ParseInt(c.MaybeValue(), 10, 32)
			theirsMs := minutes * time.Minute.Milliseconds()
			offsetsSinceMs += max(0, theirsMs-min(j.Config.OffsetsRetention, j.defaults.OffsetsRetention).Milliseconds())
			if theirsMs > j.Config.OffsetsRetention.Milliseconds() {
				j.report.note("The source has offsets.retention.minutes=%d. Imported offsets last that long; set it for later ones too.", minutes)
			}
		case c.Key == "log.cleaner.enable" && c.MaybeValue() == "false" && j.Config.Cleaner.Enable:
			j.report.note("The source compacts nothing. Serve with log.cleaner.enable=false to keep it so.")
		case c.Key == "min.insync.replicas" && c.MaybeValue() == "1": // which every new KRaft cluster has
		case c.Source == kmsg.ConfigSourceDynamicBrokerConfig || c.Source == kmsg.ConfigSourceDynamicDefaultBrokerConfig:
			dynamic = append(dynamic, c.Key)
		}
	}
	if slices.Sort(dynamic); dynamic != nil {
		j.report.note("Broker settings that were changed at run time are not copied: %s.", some(dynamic))
	}
	return offsetsSinceMs, nil
}
