package scenarios

import (
	"slices"
	"time"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/testing/wire"
)

// longWaitMs outlasts a session's patience, so a fetch that waits for it fails.
const longWaitMs = 60_000

func fetchScenarios() []Scenario {
	return slices.Concat(fetchRangeScenarios(), fetchLimitScenarios(), fetchWaitScenarios())
}

// fill creates a topic whose two partitions each hold three batches of 83 bytes and two records.
func (s logScript) fill(topic string) {
	s.CreateTopic(topic, 2)
	for i := range int64(3) {
		b := recordsAt(10*i, 10*i+1)
		s.run(generate.Produce{Version: 12, Writes: logWrites{{Topic: topic, Batch: b}, {Topic: topic, Partition: 1, Batch: b}}})
	}
}

func fetchRangeScenarios() []Scenario {
	return []Scenario{
		// Every partition is listed, and records are empty rather than null, even on an error.
		logScenario("fetch/every-version", func(s logScript) {
			s.CreateTopic("t", 3)
			s.produce("t", logBatch{})
			for version := range logVersions(4, 18) {
				s.run(generate.Fetch{Version: version, Isolation: int8(version % 2), Reads: logReads{
					{Topic: "t"}, {Topic: "t", Partition: 1}, {Topic: "t", Partition: 2, Offset: 1}, {Topic: "t", Partition: 3}, {Topic: "absent"},
				}})
			}
		}),
		logScenario("fetch/starts-with-the-batch-that-holds-the-offset", func(s logScript) {
			s.fill("t")
			s.fetch("t", -1, 0, 3, 5, 6, 7)
		}),
		logScenario("fetch/repeats-and-missing-ids", func(s logScript) {
			s.fill("t")
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t"}, {Topic: "t", Offset: 4}}})
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", Offset: 4}, {Topic: "absent"}, {Topic: "t", Partition: 1, Offset: 4}}})
			s.run(generate.Fetch{Version: 13, Reads: logReads{{Topic: ""}}})
		}),
		logScenario("fetch/a-topic-given-twice", func(s logScript) {
			s.CreateTopic("t", 2)
			s.CreateTopic("u", 1)
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t"}, {Topic: "u"}, {Topic: "t", Partition: 1}}})
		}),
		logScenario("fetch/zstd-at-old-versions", func(s logScript) {
			s.CreateTopic("sent", 1)
			s.CreateTopic("set", 1, "compression.type=zstd")
			s.produce("sent", logBatch{Codec: "zstd"})
			s.produce("set", logBatch{})
			for version := range logVersions(9, 10) {
				s.run(generate.Fetch{Version: version, Reads: logReads{{Topic: "sent"}, {Topic: "set"}}})
			}
		}),
		logScenario("fetch/leader-epochs", func(s logScript) {
			s.fill("t")
			for _, epoch := range []int32{-2, generate.Zero, 1} {
				s.run(generate.Fetch{Version: 9, Reads: logReads{{Topic: "t", Offset: 6, Epoch: epoch}}})
				s.run(generate.Fetch{Version: 16, Reads: logReads{{Topic: "t", Offset: 6, Epoch: epoch}}})
				s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", Offset: 6, LastEpoch: epoch}, {Topic: "t", Partition: 1, Offset: 7, LastEpoch: epoch}}})
			}
		}),
		logScenario("fetch/replica-ids", func(s logScript) {
			s.CreateTopic("t", 2)
			s.produce("t", logBatch{})
			for _, replica := range []int32{-2, -5, 9999} {
				s.run(generate.Fetch{Version: 12, Replica: replica, Reads: logReads{{Topic: "t"}, {Topic: "t", Partition: 1, Epoch: generate.Zero}, {Topic: "absent"}}})
				s.run(generate.Fetch{Version: 16, Replica: replica, Isolation: 1, Reads: logReads{{Topic: "t"}}})
			}
		}),
		logScenario("fetch/a-tag-of-a-later-version-closes-the-connection", func(s logScript) {
			replica, directory, watermark := wire.Fetch(s.Topic("t"), 0, 0, 1), wire.Fetch(s.Topic("t"), 0, 0, 1), wire.Fetch(s.Topic("t"), 0, 0, 1)
			replica.ReplicaState.ID = 5
			directory.Topics[0].Partitions[0].ReplicaDirectoryID[0] = 5
			watermark.Topics[0].Partitions[0].HighWatermark = 5
			s.Do(replica)
			s.Do(directory)
			s.Do(watermark)
		}),
		logScenario("fetch/an-unknown-isolation-level", func(s logScript) {
			s.CreateTopic("t", 1)
			s.run(generate.Fetch{Version: 12, Isolation: 2, Reads: logReads{{Topic: "t"}}})
			s.run(generate.ListOffsets{Version: 11, Isolation: 2, Points: logPoints{{Topic: "t", At: -1}}})
		}),
	}
}

func fetchLimitScenarios() []Scenario {
	limits := []int32{generate.Zero, 1, 82, 83, 165, 166, 200, 332}
	return []Scenario{
		// The first batch comes whole past any limit. Later partitions get only what fits.
		logScenario("fetch/partition-byte-limits", func(s logScript) {
			s.fill("t")
			for _, limit := range limits {
				s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", MaxBytes: limit}, {Topic: "t", Partition: 1, MaxBytes: limit}}})
			}
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", Offset: 6}, {Topic: "t", Partition: 1, MaxBytes: 1}}})
		}),
		logScenario("fetch/request-byte-limits", func(s logScript) {
			s.fill("t")
			for _, limit := range limits {
				s.run(generate.Fetch{Version: 12, MaxBytes: limit, Reads: logReads{{Topic: "t", Partition: 1}, {Topic: "t"}}})
			}
			s.Note("the part of a batch that a partition's limit cuts off counts too")
			s.run(generate.Fetch{Version: 12, MaxBytes: 200, Reads: logReads{{Topic: "t", MaxBytes: 150}, {Topic: "t", Partition: 1}}})
		}),
		logScenario("fetch/a-batch-that-does-not-fit-has-no-aborted-list", func(s logScript) {
			s.fill("t")
			for _, limit := range []int32{generate.Zero, 1} {
				s.run(generate.Fetch{Version: 12, Isolation: 1, Reads: logReads{{Topic: "t", Offset: 4}, {Topic: "t", Partition: 1, MaxBytes: limit}}})
			}
		}),
		logScenario("fetch/negative-byte-limits", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", logBatch{})
			s.run(generate.Fetch{Version: 12, MaxBytes: -1, Reads: logReads{{Topic: "t"}}})
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", MaxBytes: -1}}})
		}),
		logScenario("fetch/stops-at-the-end-of-a-segment", func(s logScript) {
			s.CreateTopic("t", 1, "segment.ms=100")
			s.produce("t", recordsAt(1000), recordsAt(1100), recordsAt(1101), recordsAt(1))
			s.run(generate.Fetch{Version: 12, MinBytes: 1 << 20, MaxWaitMs: longWaitMs, Reads: logReads{{Topic: "t"}}})
			s.fetch("t", 2)
		}),
	}
}

func fetchWaitScenarios() []Scenario {
	return []Scenario{
		logScenario("fetch/waits-for-min-bytes", func(s logScript) {
			s.CreateTopic("t", 1)
			waiting := s.Send(generate.Fetch{Version: 12, MinBytes: 100, MaxWaitMs: longWaitMs, Reads: logReads{{Topic: "t"}}}.Request(s.State))
			s.produce("t", recordsAt(1), recordsAt(2))
			waiting.Await()
		}),
		logScenario("fetch/waits-no-longer-than-asked", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", logBatch{})
			start := time.Now()
			s.run(generate.Fetch{Version: 12, MinBytes: 1000, MaxWaitMs: 100, Reads: logReads{{Topic: "t"}, {Topic: "absent"}}})
			s.Note("it waited: %t", time.Since(start) > 90*time.Millisecond)
		}),
		logScenario("fetch/does-not-wait-without-cause", func(s logScript) {
			s.CreateTopic("t", 2)
			for _, reads := range []logReads{
				nil, {{Topic: "absent"}}, {{Topic: "t"}, {Topic: "t", Partition: 1, Offset: 1}}, {{Topic: "t", Offset: 1, LastEpoch: generate.Zero}},
			} {
				s.run(generate.Fetch{Version: 12, MinBytes: 1, MaxWaitMs: longWaitMs, Reads: reads})
			}
			s.run(generate.Fetch{Version: 12, MinBytes: -1, MaxWaitMs: longWaitMs, Reads: logReads{{Topic: "t"}}})
			s.run(generate.Fetch{Version: 12, MinBytes: 1, MaxWaitMs: -1, Reads: logReads{{Topic: "t"}}})
		}),
	}
}
