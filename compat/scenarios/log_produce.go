package scenarios

import (
	"math"
	"slices"
	"time"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/testing/wire"
)

func produceScenarios() []Scenario {
	return slices.Concat(produceRequestScenarios(), produceBatchScenarios(), produceSettingScenarios())
}

func produceRequestScenarios() []Scenario {
	return []Scenario{
		logScenario("produce/every-version", func(s logScript) {
			s.CreateTopic("t", 3)
			for version := range logVersions(3, 13) {
				s.run(generate.Produce{Version: version, Writes: logWrites{
					{Topic: "t", Batch: recordsAt(1, 2)}, {Topic: "t", Partition: 1, Batch: recordsAt(1, 1<<60)},
					{Topic: "t", Partition: 2, Batch: logBatch{Codec: "zstd"}}, {Topic: "t", Partition: 3}, {Topic: "absent"},
				}})
			}
		}),
		// With acks=0 there is no reply, and a failure closes the connection.
		logScenario("produce/acks", func(s logScript) {
			s.CreateTopic("t", 1)
			for _, acks := range []int16{generate.Zero, 1, -1, 2, -2} {
				s.run(generate.Produce{Version: 9, Acks: acks})
				s.run(generate.Produce{Version: 9, Acks: acks, Writes: logWrites{{Topic: "t"}}})
				s.run(generate.Produce{Version: 9, Acks: acks, Writes: logWrites{{Topic: "t"}, {Topic: "t", Partition: -1}}})
			}
			s.fetch("t", 0)
		}),
		logScenario("produce/a-partition-given-twice", func(s logScript) {
			s.CreateTopic("t", 1)
			s.run(generate.Produce{Version: 12, Writes: logWrites{{Topic: "t", Batch: recordsAt(1)}, {Topic: "t", Batch: recordsAt(2)}}})
			s.fetch("t", 0)
		}),
		logScenario("produce/a-topic-given-twice-or-without-an-id", func(s logScript) {
			s.CreateTopic("t", 2)
			s.run(generate.Produce{Version: 12, Writes: logWrites{{Topic: "t"}, {Topic: "absent"}, {Topic: "t", Partition: 1}}})
			s.run(generate.Produce{Version: 13, Writes: logWrites{{Topic: "t"}, {Topic: ""}, {Topic: "t", Partition: 1}}})
		}),
		logScenario("produce/some-flaws-fail-the-whole-request", func(s logScript) {
			s.CreateTopic("t", 2)
			for _, flaw := range []string{"transactional", "tiny length", "format 3", "wrong crc"} {
				s.Note("%s", flaw)
				s.run(generate.Produce{Version: 12, Writes: logWrites{{Topic: "t"}, {Topic: "t", Partition: 1, Batch: logBatch{Flaw: flaw}}, {Topic: "absent"}}})
			}
			s.fetch("t", 0)
		}),
		{Name: "produce/internal-topics-are-refused", ClusterWide: true, Run: logScenario("", func(s logScript) {
			s.Coordinator(s.Group("g"))
			s.Do(wire.Produce("__consumer_offsets", 0, -1, logBatch{}.Bytes()))
		}).Run},
	}
}

func produceBatchScenarios() []Scenario {
	return []Scenario{
		logScenario("produce/every-codec-is-stored-as-sent", func(s logScript) {
			s.CreateTopic("t", 1)
			for _, codec := range generate.Codecs() {
				s.produce("t", logBatch{Times: []int64{3, 1, 2}, Codec: codec, Padding: 40_000, Nulls: true, Headers: true})
			}
			s.fetch("t", 0)
		}),
		logScenario("produce/flawed-batches", func(s logScript) { s.produceFlawed("", generate.Flaws("")...) }),
		logScenario("produce/flawed-compressed-batches", func(s logScript) { s.produceFlawed("gzip", generate.Flaws("gzip")...) }),
		logScenario("produce/zstd-is-refused-before-a-second-batch", func(s logScript) {
			s.CreateTopic("t", 1)
			for _, version := range []int16{3, 7} {
				s.run(generate.Produce{Version: version, Acks: 2, Writes: logWrites{{Topic: "t", Batch: logBatch{Codec: "zstd", Flaw: "two batches"}}}})
			}
		}),
		logScenario("produce/a-changed-batch-loses-odd-attributes", func(s logScript) {
			s.CreateTopic("rewritten", 1, "compression.type=uncompressed")
			s.CreateTopic("stamped", 1, "message.timestamp.type=LogAppendTime")
			for _, topic := range []string{"rewritten", "stamped"} {
				s.produce(topic, logBatch{Codec: "snappy", Flaw: "unused attribute"}, logBatch{Codec: "snappy", Flaw: "delete horizon"})
				s.fetch(topic, 0)
			}
		}),
		logScenario("produce/recompressing-for-a-producer-without-an-epoch", func(s logScript) {
			s.CreateTopic("t", 1, "compression.type=gzip")
			s.produce("t", logBatch{Producer: 1, Epoch: -1})
		}),
		logScenario("produce/null-records", func(s logScript) {
			s.Send(wire.Produce(s.CreateTopic("t", 1), 0, 1, logBatch{Flaw: "null"}.Bytes())).AwaitWithin(patience)
		}),
		logScenario("produce/misnumbered-records", func(s logScript) {
			s.produceFlawed("", "misnumbered records")
			s.produce("t", logBatch{Times: []int64{1, 2}, Codec: "gzip", Flaw: "misnumbered records"})
		}),
		logScenario("produce/compressed-records-of-a-wrong-length", func(s logScript) { s.produceFlawed("gzip", "record too short") }),
		logScenario("produce/undecodable-batches", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", logBatch{Flaw: "unknown codec"}, logBatch{Flaw: "short header"})
			for _, codec := range generate.Codecs()[1:] {
				s.Note("codec %q", codec)
				s.produce("t", logBatch{Codec: codec, Flaw: "garbage"}, logBatch{Codec: codec, Flaw: "payload cut short"})
			}
		}),
	}
}

func (s logScript) produceFlawed(codec string, flaws ...string) {
	s.CreateTopic("t", 1)
	for _, flaw := range flaws {
		s.Note("%s", flaw)
		s.produce("t", logBatch{Times: []int64{2, 1}, Codec: codec, Flaw: flaw})
	}
	s.fetch("t", 0)
}

func produceSettingScenarios() []Scenario {
	return []Scenario{
		logScenario("produce/compression-type", func(s logScript) {
			for _, topic := range []string{"uncompressed", "gzip", "snappy", "lz4", "zstd"} {
				s.CreateTopic(topic, 1, "compression.type="+topic)
				for _, codec := range []string{"", "snappy", "zstd"} {
					s.produce(topic, logBatch{Times: []int64{2, 1}, Codec: codec, Nulls: true, Headers: true})
				}
				s.fetch(topic, 0)
			}
		}),
		logScenario("produce/log-append-time", func(s logScript) {
			s.CreateTopic("t", 1, "message.timestamp.type=LogAppendTime")
			s.produce("t", recordsAt(1, 1<<60), logBatch{Codec: "lz4"}, logBatch{Flaw: "append time"}, logBatch{Producer: 1}, logBatch{Producer: 1})
			s.fetch("t", 0)
			s.listOffsets("t", 5000, -3, 1<<59)
		}),
		logScenario("produce/log-append-time-does-not-grow-a-rewritten-batch", func(s logScript) {
			s.CreateTopic("t", 1, "message.timestamp.type=LogAppendTime", "compression.type=uncompressed")
			s.produce("t", logBatch{Codec: "lz4"}, logBatch{Codec: "lz4"})
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", MaxBytes: 2 * int32(len(logBatch{}.Bytes()))}}})
		}),
		logScenario("produce/timestamp-bounds", timestampBounds),
		logScenario("produce/a-compacted-topic-needs-keys", func(s logScript) {
			s.CreateTopic("t", 1, "cleanup.policy=compact")
			s.produce("t", logBatch{}, logBatch{Nulls: true}, logBatch{Nulls: true, Codec: "gzip"}, logBatch{Times: []int64{1, 2, 1 << 60}, Nulls: true})
		}),
		logScenario("produce/size-limits", func(s logScript) {
			s.CreateTopic("default", 1)
			s.produce("default", logBatch{Padding: 1 << 20}, logBatch{Padding: 1 << 20, Codec: "zstd"})
			s.CreateTopic("small", 1, "max.message.bytes=100", "compression.type=uncompressed")
			s.produce("small", logBatch{Padding: 28}, logBatch{Padding: 29}, logBatch{Padding: 100, Codec: "snappy"}, logBatch{Padding: 29, Flaw: "wrong crc"})
			s.CreateTopic("segment", 1, "max.message.bytes=2000000", "segment.bytes=1048576")
			s.produce("segment", logBatch{Padding: 1 << 20})
		}),
		// The limit is on each record, without its length, and only if the producer compressed it.
		logScenario("produce/max-decompressed-message-bytes", func(s logScript) {
			s.CreateTopic("t", 1, "max.decompressed.message.bytes=50")
			for _, codec := range generate.Codecs() {
				s.produce("t", logBatch{Times: []int64{1, 2}, Codec: codec, Padding: 40}, logBatch{Codec: codec, Padding: 41})
			}
			s.listOffsets("t", 1000, -3)
		}),
		logScenario("produce/a-lookup-meets-a-record-that-the-broker-compressed", func(s logScript) {
			s.CreateTopic("t", 1, "max.decompressed.message.bytes=50", "compression.type=gzip")
			s.produce("t", recordsAt(1), logBatch{Padding: 41})
			s.listOffsets("t", 1, 1000, -3, 2000)
		}),
		logScenario("produce/min-insync-replicas-is-capped-by-the-replicas", func(s logScript) {
			s.CreateTopic("t", 1, "min.insync.replicas=2")
			s.produce("t", logBatch{})
		}),
	}
}

// By default a record may be any age, and up to an hour ahead.
func timestampBounds(s logScript) {
	now, minute := time.Now().UnixMilli(), time.Minute.Milliseconds()
	s.CreateTopic("default", 1)
	s.produce("default", recordsAt(0), recordsAt(-1), recordsAt(-2), recordsAt(now+50*minute), recordsAt(now+70*minute), recordsAt(math.MaxInt64))
	s.CreateTopic("narrow", 1, "message.timestamp.before.max.ms=300000", "message.timestamp.after.max.ms=300000")
	s.produce("narrow", recordsAt(now-minute, now+minute), recordsAt(-1), recordsAt(now-9*minute, now, now+9*minute))
}
