package scenarios

import (
	"math"
	"strconv"

	"github.com/ottla/ottla/compat/generate"
)

func idempotenceScenarios() []Scenario {
	sent := func(epoch int16, sequence int32, times ...int64) logBatch {
		return logBatch{Producer: 1, Epoch: epoch, Sequence: sequence, Times: times}
	}
	return []Scenario{
		// Without a transactional id, each call gets a new id at epoch 0.
		logScenario("init-producer-id/every-version", func(s logScript) {
			for version := range logVersions(0, 5) {
				s.run(generate.InitProducerID{Version: version})
				s.run(generate.InitProducerID{Version: version, ID: 5, Epoch: 3})
				s.run(generate.InitProducerID{Version: version, ID: 5})
				s.run(generate.InitProducerID{Version: version, Epoch: 3})
				s.run(generate.InitProducerID{Version: version, EmptyTransactionalID: true})
			}
		}),
		logScenario("idempotence/the-last-five-batches-are-remembered", func(s logScript) {
			s.CreateTopic("t", 1)
			for sequence := range int32(6) {
				s.produce("t", sent(0, 2*sequence, 1, 10+int64(sequence)))
			}
			s.Note("the first again, the second, the last, and half of the last")
			s.produce("t", sent(0, 0, 1, 2), sent(0, 2, 1, 2), sent(0, 10, 1, 2), sent(0, 10, 1))
			s.listOffsets("t", -1)
		}),
		logScenario("idempotence/sequences-start-anywhere-and-have-no-gaps", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", sent(0, -1), sent(0, 7), sent(0, 9), sent(0, 6), sent(0, 8), logBatch{Producer: 2, Sequence: 8})
			s.fetch("t", 0)
		}),
		logScenario("idempotence/sequences-wrap", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", sent(0, math.MaxInt32), sent(0, 1), sent(0, 0))
			s.CreateTopic("within", 1)
			s.produce("within", sent(0, math.MaxInt32, 1, 2), sent(0, math.MaxInt32, 1, 2), sent(0, 0), sent(0, 1))
		}),
		logScenario("idempotence/a-higher-epoch-starts-at-zero-and-fences", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", sent(1, 0), sent(2, 1), sent(2, 0), sent(1, 1), sent(1, 0), sent(-1, 1), sent(2, 1))
			s.CreateTopic("negative", 1)
			s.produce("negative", sent(-2, 0), sent(-1, 3), sent(-1, 3), sent(-1, 9), sent(0, 5))
		}),
		// A fetch ends with its segment, which shows where the log rolled.
		logScenario("idempotence/a-batch-that-is-not-stored-rolls-a-full-segment", func(s logScript) {
			for topic, sequence := range []int32{0, 5} { // a duplicate, and a gap
				name, large := strconv.Itoa(topic), sent(0, sequence, 1)
				large.Padding = 300
				s.CreateTopic(name, 1, "internal.segment.bytes=400")
				s.produce(name, sent(0, 0, 1), large, recordsAt(2))
				s.fetch(name, 0, 1)
			}
		}),
		scripted("idempotence/a-refused-batch-among-others-rolls-a-full-segment",
			generate.LogTopic{Name: "b", Partitions: 1, Configs: []string{"internal.segment.bytes=400"}},
			generate.Produce{Version: 3, Writes: logWrites{{Topic: "b", Batch: recordsAt(1002)}}},
			generate.Produce{Version: 9, Acks: 1, Writes: logWrites{{Topic: "b", Batch: recordsAt(1022)}}},
			generate.Produce{Version: 7, Writes: logWrites{{Topic: "b", Batch: logBatch{Times: []int64{1006}, Nulls: true, Producer: 1}}}},
			generate.Produce{Version: 12, Writes: logWrites{{Topic: "b", Batch: sent(0, 1, 1026, 1000, 1011)}}},
			generate.Produce{Version: 11, Writes: logWrites{{Topic: "b", Batch: logBatch{Times: []int64{1004, 1015, 1021, 1013}, Codec: "xerial", Producer: 1, Sequence: 9}}}},
			generate.Produce{Version: 6, Writes: logWrites{{Topic: "b", Batch: recordsAt(1029)}}},
			generate.Fetch{Version: 8, Isolation: 1, Reads: logReads{{Topic: "b"}}}),
		logScenario("idempotence/a-producer-outlives-its-records", func(s logScript) {
			s.CreateTopic("t", 1)
			s.produce("t", sent(0, 0), sent(0, 1))
			s.deleteRecords("t", -1)
			s.produce("t", sent(0, 1), sent(0, 5), sent(0, 2))
		}),
	}
}
