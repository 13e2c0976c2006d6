package config

const (
	maxInt  = "2147483647"
	maxLong = "9223372036854775807"
)

// topicSettings is every topic setting of Kafka 4.4, ordered by name.
var topicSettings = []definition{
	{name: "cleanup.policy", kind: list, def: "delete", rule: anyOf("compact", "delete"), synonyms: []string{"log.cleanup.policy"},
		doc: "With `delete`, retention removes old segments. With `compact`, only the last record of each key is kept."},
	{name: "compression.gzip.level", kind: integer, def: "-1", rule: between(1, 9).or("-1"), synonyms: []string{"compression.gzip.level"},
		doc: "How hard the broker works when `compression.type` has it convert a batch to gzip."},
	{name: "compression.lz4.level", kind: integer, def: "9", rule: between(1, 17), synonyms: []string{"compression.lz4.level"},
		doc: "How hard the broker works when `compression.type` has it convert a batch to lz4."},
	{name: "compression.type", kind: str, def: "producer", rule: oneOf("uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"), synonyms: []string{"compression.type"},
		doc: "The codec of stored batches; `producer` keeps each as it was sent."},
	{name: "compression.zstd.level", kind: integer, def: "3", rule: between(-131072, 22), synonyms: []string{"compression.zstd.level"},
		doc: "How hard the broker works when `compression.type` has it convert a batch to zstd."},
	{name: "delete.retention.ms", kind: long, def: "86400000", rule: atLeast(0), synonyms: []string{"log.cleaner.delete.retention.ms"},
		doc: "How long a tombstone or transaction marker stays after compaction first meets it. It also stays until every replica has it."},
	{name: "errors.deadletterqueue.group.enable", kind: boolean, def: "false", traits: inert,
		doc: "Lets share groups put undeliverable records in this topic."},
	{name: "file.delete.delay.ms", kind: long, def: "60000", rule: atLeast(0), traits: inert, synonyms: []string{"log.segment.delete.delay.ms"},
		doc: "How long a removed segment's file lingers on disk."},
	{name: "flush.messages", kind: long, def: maxLong, rule: atLeast(1), traits: inert, synonyms: []string{"log.flush.interval.messages"},
		doc: "Records between syncs. `ottla.fsync` decides instead."},
	{name: "flush.ms", kind: long, def: maxLong, rule: atLeast(0), traits: inert, synonyms: []string{"log.flush.interval.ms", "log.flush.scheduler.interval.ms"},
		doc: "Time between syncs. `ottla.fsync` decides instead."},
	{name: "follower.replication.throttled.replicas", kind: list, rule: replicaList(), traits: inert,
		doc: "The replicas whose copying is slowed on the receiving side."},
	{name: "index.interval.bytes", kind: integer, def: "4096", rule: atLeast(0), traits: inert, synonyms: []string{"log.index.interval.bytes"},
		doc: "Bytes of log for each index entry."},
	{name: "internal.segment.bytes", kind: integer, traits: noValue | hidden,
		doc: "For tests: if positive, replaces `segment.bytes` and may be below its minimum."},
	{name: "leader.replication.throttled.replicas", kind: list, rule: replicaList(), traits: inert,
		doc: "The replicas whose copying is slowed on the sending side."},
	{name: "local.retention.bytes", kind: long, def: "-2", rule: atLeast(-2), traits: inert, synonyms: []string{"log.local.retention.bytes"},
		doc: "With tiered storage, how much of a partition stays on local disk."},
	{name: "local.retention.ms", kind: long, def: "-2", rule: atLeast(-2), traits: inert, synonyms: []string{"log.local.retention.ms"},
		doc: "With tiered storage, how long a segment stays on local disk."},
	{name: "max.compaction.lag.ms", kind: long, def: maxLong, rule: atLeast(1), synonyms: []string{"log.cleaner.max.compaction.lag.ms"},
		doc: "The age by which a record is due for compaction."},
	{name: "max.decompressed.message.bytes", kind: integer, def: "2147483639", rule: between(1, 2147483639), synonyms: []string{"max.decompressed.message.bytes"},
		doc: "The largest size that one record of a compressed batch may unpack to. A larger one is refused, and fails a search by time that meets it."},
	{name: "max.message.bytes", kind: integer, def: "1048588", rule: atLeast(0), synonyms: []string{"message.max.bytes"},
		doc: "The largest record batch accepted, measured after compression."},
	{name: "message.timestamp.after.max.ms", kind: long, def: "3600000", rule: atLeast(0), synonyms: []string{"log.message.timestamp.after.max.ms"},
		doc: "How far a producer's timestamp may run ahead of the broker's clock."},
	{name: "message.timestamp.before.max.ms", kind: long, def: maxLong, rule: atLeast(0), synonyms: []string{"log.message.timestamp.before.max.ms"},
		doc: "How far a producer's timestamp may trail the broker's clock."},
	{name: "message.timestamp.type", kind: str, def: "CreateTime", rule: oneOf("CreateTime", "LogAppendTime"), synonyms: []string{"log.message.timestamp.type"},
		doc: "Whether records keep the producer's time or get the broker's."},
	{name: "min.cleanable.dirty.ratio", kind: double, def: "0.5", rule: ratio(), synonyms: []string{"log.cleaner.min.cleanable.ratio"},
		doc: "The uncompacted share of a log at which compaction starts."},
	{name: "min.compaction.lag.ms", kind: long, def: "0", rule: atLeast(0), synonyms: []string{"log.cleaner.min.compaction.lag.ms"},
		doc: "The age below which compaction leaves a record alone."},
	{name: minISR, kind: integer, def: "1", rule: atLeast(1), synonyms: []string{minISR},
		doc: "In-sync replicas that an acks=all write needs. Unset, it is 2 for a topic with three or more replicas."},
	{name: "preallocate", kind: boolean, def: "false", traits: inert, synonyms: []string{"log.preallocate"},
		doc: "Reserves a segment's full size when its file is made."},
	{name: "remote.copy.lag.bytes", kind: long, def: "-1", rule: atLeast(-1), traits: inert, synonyms: []string{"log.remote.copy.lag.bytes"},
		doc: "With tiered storage, how much newer data must follow a segment before its upload."},
	{name: "remote.copy.lag.ms", kind: long, def: "0", rule: atLeast(-1), traits: inert, synonyms: []string{"log.remote.copy.lag.ms"},
		doc: "With tiered storage, how old a segment must be before its upload."},
	{name: "remote.log.copy.disable", kind: boolean, def: "false", traits: inert,
		doc: "With tiered storage, stops further uploads."},
	{name: "remote.log.delete.on.disable", kind: boolean, def: "false", traits: inert,
		doc: "Removes the uploads when tiered storage is switched off."},
	{name: "remote.storage.enable", kind: boolean, def: "false", rule: noTiers(), traits: inert,
		doc: "Moves old segments to tiered storage."},
	{name: "retention.bytes", kind: long, def: "-1", synonyms: []string{"log.retention.bytes"},
		doc: "The size beyond which a partition loses its oldest segments; negative for no limit."},
	{name: "retention.ms", kind: long, def: "604800000", rule: atLeast(-1), synonyms: []string{"log.retention.ms", "log.retention.minutes", "log.retention.hours"},
		doc: "A segment is removed once its newest record is this old; -1 for no limit."},
	{name: "segment.bytes", kind: integer, def: "1073741824", rule: atLeast(minSegmentBytes), synonyms: []string{"log.segment.bytes"},
		doc: "The size at which a new segment begins."},
	{name: "segment.index.bytes", kind: integer, def: "10485760", rule: atLeast(4), traits: inert, synonyms: []string{"log.index.size.max.bytes"},
		doc: "The largest index of one segment."},
	{name: "segment.jitter.ms", kind: long, def: "0", rule: atLeast(0), traits: inert, synonyms: []string{"log.roll.jitter.ms", "log.roll.jitter.hours"},
		doc: "A random part of `segment.ms`, so that partitions roll at different times."},
	{name: "segment.ms", kind: long, def: "604800000", rule: atLeast(1), synonyms: []string{"log.roll.ms", "log.roll.hours"},
		doc: "The age at which a new segment begins."},
	{name: "unclean.leader.election.enable", kind: boolean, def: "false", synonyms: []string{"unclean.leader.election.enable"},
		doc: "Lets a replica that lacks acknowledged records lead when no other can."},
}

var topicDefinitions = byName(topicSettings)

func byName(table []definition) map[string]*definition {
	index := make(map[string]*definition, len(table))
	for i := range table {
		index[table[i].name] = &table[i]
	}
	return index
}
