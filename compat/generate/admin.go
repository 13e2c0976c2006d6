package generate

import (
	"fmt"
	"math/rand/v2"
)

func drawAdminOp(r *rand.Rand) Op {
	topic := pick(r, "a", "b", "c", "c")
	switch n := r.IntN(140); {
	case n >= 100:
		return drawConfigChange(r, topic)
	case n < 35:
		return drawNewTopic(r, topic)
	case n < 55:
		return drawTopicValidation(r)
	case n < 65:
		return DeleteTopics{V: versionIn(r, 1, 6), Topics: pick(r, topic, topic, "#"+topic, "c c", "c #c", "#c #c", "c#c d")}
	case n < 80:
		return drawGrowth(r, topic)
	}
	return DescribeConfigs{
		V: versionIn(r, 1, 4), Resources: "topic:" + topic + pick(r, "", " topic:settings", " topic:settings", " topic:a", " topic:?", " broker:", " broker:x"),
		Keys: pick(r, "", "cleanup.policy compression.type", "max.message.bytes nothing"), Synonyms: r.IntN(2) == 0,
	}
}

// drawNewTopic keeps retention, which runs by the clock, away from the records.
func drawNewTopic(r *rand.Rand, name string) Op {
	configs := append(drawLogTopic(r, name).Configs, "retention.ms=-1")
	return CreateTopics{V: versionIn(r, 2, 7), Topics: name, Assign: pick(r, "0:h 1:h", "0:h 1:h 2:h"), Configs: configs}
}

// drawTopicValidation creates nothing, so it may ask for anything.
func drawTopicValidation(r *rand.Rand) Op {
	op := CreateTopics{V: versionIn(r, 2, 7), Topics: pick(r, "d", "d", "d", "d", "a", "d d", "d e", "?"), Validate: true}
	if r.IntN(3) == 0 {
		op.Assign = pick(r, "0:h", "1:h 0:h", "1:h", "0:h 0:h", "0:", "0:h,h", "0:999", "0:h 1:", "-1:h")
	}
	if op.Assign == "" || r.IntN(5) == 0 {
		op.Partitions, op.Replicas = pick[int32](r, 1, 3, -1, 0, -2), pick[int16](r, 1, 1, 1, -1, 0, -2, TooManyReplicas)
	}
	for range r.IntN(3) {
		op.Configs = append(op.Configs, drawTopicConfig(r))
	}
	return op
}

// drawConfigChange may do anything to the topic "settings", which holds no records.
// On the others it leaves retention and compaction alone, which run by the clock.
func drawConfigChange(r *rand.Rand, topic string) Op {
	if r.IntN(3) == 0 {
		return IncrementalAlterConfigs{V: versionIn(r, 0, 1), Resources: "topic:" + topic, Edits: []string{pick(r, "set ", "set ", "delete ") + pick(r,
			"message.timestamp.type=LogAppendTime", "max.decompressed.message.bytes=50", "min.insync.replicas=2", "message.timestamp.before.max.ms=3600000")}}
	}
	resources, validate := "topic:settings"+pick(r, "", "", " topic:d", " topic:?"), r.IntN(5) == 0
	var configs []string
	for range r.IntN(3) {
		configs = append(configs, drawTopicConfig(r))
	}
	if r.IntN(3) == 0 {
		return AlterConfigs{V: versionIn(r, 0, 2), Resources: resources, Configs: configs, Validate: validate}
	}
	for i := range configs {
		configs[i] = pick(r, "set ", "set ", "set ", "delete ", "append ", "subtract ") + configs[i]
	}
	return IncrementalAlterConfigs{V: versionIn(r, 0, 1), Resources: resources, Edits: configs, Validate: validate}
}

func drawTopicConfig(r *rand.Rand) string {
	number := pick(r, "-3", "-2", "-1", "0", "1", "4", "10", " 7 ", "+5", "1048576", "2147483648", "9223372036854775808", "", "1.5", "x")
	return pick(r,
		"cleanup.policy="+pick(r, "", "delete", "compact, delete", "delete,delete", "Compact", "delete,", "none"),
		"compression.type="+pick(r, "producer", " lz4", "none", "GZIP", ""),
		"message.timestamp.type="+pick(r, "CreateTime", "createtime"),
		"min.cleanable.dirty.ratio="+pick(r, "0", ".25", "1e-4", "0.5f", "2", "x"),
		pick(r, "leader", "follower")+".replication.throttled.replicas="+pick(r, "", "*", "0:1", "0:1, 1:1", "0:1,0:1", "*,0:1", "0", ":"),
		pick(r, "preallocate", "unclean.leader.election.enable", "remote.log.copy.disable")+pick(r, "=true", "=FALSE", "=1", "=", ""),
		pick(r, "retention", "local.retention", "segment", "remote.copy.lag")+pick(r, ".ms=", ".bytes=")+number,
		pick(r, "min.compaction.lag", "max.compaction.lag", "delete.retention", "flush", "segment.jitter", "file.delete.delay")+".ms="+number,
		pick(r, "max.message.bytes", "min.insync.replicas", "segment.index.bytes", "index.interval.bytes", "flush.messages", "nothing")+"="+number,
		fmt.Sprintf("compression.%s.level=%s", pick(r, "gzip", "lz4", "zstd"), number),
	)
}

// drawGrowth lets the broker place partitions only when it validates, so that real ones stay at home.
func drawGrowth(r *rand.Rand, topic string) Op {
	op := CreatePartitions{V: versionIn(r, 0, 3), Topics: pick(r, topic, topic, topic, "a b", "c c"), Count: pick[int32](r, 3, 3, 4, 4, 2, 0, -1)}
	op.Assign = pick(r, "h", "h", "h h", "999", "h,h", "")
	op.Validate = op.Assign == "" || r.IntN(5) == 0
	return op
}
