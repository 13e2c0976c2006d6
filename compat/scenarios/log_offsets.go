package scenarios

import "github.com/ottla/ottla/compat/generate"

func listOffsetsScenarios() []Scenario {
	return []Scenario{
		// Each special timestamp needs the version that brought it.
		logScenario("list-offsets/every-version", func(s logScript) {
			s.CreateTopic("t", 8)
			points := logPoints{{Topic: "absent", At: -1}, {Topic: "t", Partition: 8, At: -1}}
			for partition := range int32(8) {
				points = append(points, generate.Point{Topic: "t", Partition: partition, At: -int64(partition)})
			}
			s.run(generate.Produce{Version: 12, Writes: logWrites{{Topic: "t"}, {Topic: "t", Partition: 1}, {Topic: "t", Partition: 3}}})
			for version := range logVersions(1, 11) {
				s.run(generate.ListOffsets{Version: version, Isolation: int8(version % 2), Points: points})
			}
		}),
		logScenario("list-offsets/an-empty-partition", func(s logScript) {
			s.CreateTopic("t", 1)
			s.listOffsets("t", 0, -1, -2, -3, -4, -5, -6)
		}),
		// It is the first record at or after the time, not the nearest, also inside a compressed batch.
		logScenario("list-offsets/by-time", func(s logScript) {
			s.CreateTopic("t", 1, "segment.ms=25")
			s.produce("t", recordsAt(10, 30, 20), logBatch{Times: []int64{25, 50, 40, 50}, Codec: "zstd"}, recordsAt(-1), recordsAt(50, 5))
			s.listOffsets("t", 0, 10, 11, 20, 31, 50, 51, -3)
		}),
		logScenario("list-offsets/records-without-a-time", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", recordsAt(-1, -1))
			s.listOffsets("t", 0, -3)
		}),
		logScenario("list-offsets/repeats-and-leader-epochs", func(s logScript) {
			s.CreateTopic("t", 2)
			s.run(generate.ListOffsets{Version: 11, Points: logPoints{{Topic: "t", At: -1}, {Topic: "t", At: -2}, {Topic: "t", Partition: 1, At: -1}}})
			s.run(generate.ListOffsets{Version: 11, Points: logPoints{{Topic: "t", At: -1}, {Topic: "absent"}, {Topic: "t", Partition: 1, At: -1}}})
			for _, epoch := range []int32{-2, generate.Zero, 1} {
				s.run(generate.ListOffsets{Version: 4, Points: logPoints{{Topic: "t", At: -1, Epoch: epoch}}})
			}
		}),
		logScenario("offset-for-leader-epoch/every-version", func(s logScript) {
			s.fill("t")
			for version := range logVersions(2, 4) {
				s.run(generate.OffsetForLeaderEpoch{Version: version, Points: logPoints{{Topic: "t"}, {Topic: "t", Partition: 2}, {Topic: "absent"}}})
			}
		}),
		logScenario("offset-for-leader-epoch/past-and-future-epochs", func(s logScript) {
			s.CreateTopic("t", 1)
			for range 2 {
				for _, point := range (logPoints{{At: -2}, {At: -1}, {}, {At: 1}, {Epoch: -2}, {Epoch: generate.Zero}, {Epoch: 1}}) {
					point.Topic = "t"
					s.run(generate.OffsetForLeaderEpoch{Version: 4, Points: logPoints{point}})
				}
				s.produce("t", logBatch{})
			}
		}),
	}
}

func deleteRecordsScenarios() []Scenario {
	return []Scenario{
		logScenario("delete-records/every-version", func(s logScript) {
			s.fill("t")
			for version := range logVersions(0, 2) {
				s.run(generate.DeleteRecords{Version: version, Points: logPoints{
					{Topic: "t", At: int64(version)}, {Topic: "t", Partition: 1, At: 7}, {Topic: "t", Partition: 2}, {Topic: "absent"},
				}})
			}
		}),
		logScenario("delete-records/moves-the-log-start", func(s logScript) {
			s.fill("t")
			s.deleteRecords("t", 3, 1, -2)
			s.fetch("t", 2, 3)
			s.listOffsets("t", -2, -4, 0, -3)
			s.deleteRecords("t", -1)
			s.fetch("t", 5, 6)
			s.listOffsets("t", -2, -1, 0)
			s.produce("t", logBatch{})
		}),
		logScenario("delete-records/repeats", func(s logScript) {
			s.fill("t")
			s.run(generate.DeleteRecords{Version: 2, Points: logPoints{{Topic: "t", At: 4}, {Topic: "t", At: 2}, {Topic: "absent"}, {Topic: "absent"}, {Topic: "t", Partition: 1}}})
		}),
		logScenario("delete-records/cleanup-policies", func(s logScript) {
			for _, policy := range [][2]string{{"compact", "compact"}, {"both", "compact,delete"}, {"neither", ""}} {
				s.CreateTopic(policy[0], 1, "cleanup.policy="+policy[1])
				s.produce(policy[0], logBatch{})
				s.deleteRecords(policy[0], 1, 9)
			}
		}),
		logScenario("delete-records/a-search-by-time-passes-deleted-records", func(s logScript) {
			s.CreateTopic("t", 1, "segment.ms=100")
			s.produce("t", recordsAt(50, 10), recordsAt(500))
			s.deleteRecords("t", 1)
			s.listOffsets("t", 20)
		}),
	}
}
