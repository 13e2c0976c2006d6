package scenarios

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// A broker compacts when it pleases, so each of these topics has something to
// compact only at the moments that its script chooses: when a record that is
// timed over segment.ms later closes a segment.
const compactedSegmentMs = 60_000

func compactionScenarios() []Scenario {
	return []Scenario{
		logScenario("compaction/the-last-record-of-each-key-keeps-its-offset", func(s logScript) {
			s.createCompacted("t")
			s.put("t", 1000, "a=1 b=1", "a=2 c=1 b=2 d=1", "c=2", "e=1", "c=3 e=2")
			s.closeSegment("t", 100_000, "a=3")
			s.fetch("t", 0, 3, 6, 7, 10, 11)
			s.listOffsets("t", -2, -1, -3, 0, 1003, 1006)
			s.Note("a first batch that exceeds the limit, behind a gap")
			s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: "t", Offset: 6, MaxBytes: 1}}})
		}),
		logScenario("compaction/every-codec-is-kept", func(s logScript) {
			s.createCompacted("t")
			codecs := generate.Codecs()
			for i, codec := range codecs { // each batch replaces all but the last record of the one before
				times := make([]int64, len(codecs)-i)
				for j := range times {
					times[j] = int64(2000 - j)
				}
				s.produce("t", logBatch{Times: times, Codec: codec, Headers: true})
			}
			s.closeSegment("t", 100_000, "z=1")
			s.fetch("t", 0)
		}),
		logScenario("compaction/a-tombstone-outlasts-one-cleaning", func(s logScript) {
			s.createCompacted("t", "delete.retention.ms=0")
			s.put("t", 1000, "a=1 b=1", "a= c=1", "b=", "d=1")
			s.closeSegment("t", 100_000, "e=1")
			s.fetch("t", 0)
			s.closeSegment("t", 200_000, "f=1")
			s.fetch("t", 0, 4)
		}),
		logScenario("compaction/a-tombstone-stays-for-its-retention", func(s logScript) {
			s.createCompacted("t")
			s.put("t", 1000, "a=1 b=1", "a=", "c=1")
			s.closeSegment("t", 100_000, "b=2")
			s.closeSegment("t", 200_000, "d=1")
			s.fetch("t", 0)
		}),
		logScenario("compaction/a-producers-last-batch-stays-empty", func(s logScript) {
			s.createCompacted("t")
			last := logBatch{Producer: 1, Sequence: 1, Times: []int64{1001, 1002}}
			s.produce("t", logBatch{Producer: 1}, last, recordsAt(1003, 1004))
			s.closeSegment("t", 100_000, "z=1")
			s.fetch("t", 0)
			s.listOffsets("t", 1001)
			s.Note("a repeat, a gap, and the next")
			s.produce("t", last, logBatch{Producer: 1, Sequence: 4}, logBatch{Producer: 1, Sequence: 3})
		}),
		logScenario("compaction/records-are-deleted-up-to-a-gap", func(s logScript) {
			s.createCompacted("t", "cleanup.policy=compact,delete")
			s.put("t", 1000, "a=1", "b=1", "b=2", "b=3")
			s.closeSegment("t", 100_000, "z=1")
			s.deleteRecords("t", 2)
			s.fetch("t", 1, 2)
			s.listOffsets("t", -2, 0)
		}),
		txnScenario("compaction/aborted-records-go-and-then-their-markers", func(s txnScript) {
			s.createCompacted("c", "delete.retention.ms=0")
			p, protocol, nowMs := s.producer(0), oldProtocol(), time.Now().UnixMilli()
			for _, outcome := range []bool{commit, abort, commit, abort} {
				p.write(protocol, "c:0")
				p.end(protocol.end, outcome)
			}
			s.put("c", nowMs, "a=1")
			for round := range int64(3) {
				s.closeSegment("c", nowMs+(round+1)*2*compactedSegmentMs, "a=2")
				s.run(generate.Fetch{Version: 12, Isolation: 1, Reads: logReads{{Topic: "c"}}})
			}
		}),
	}
}

func (s logScript) createCompacted(topic string, configs ...string) {
	if !strings.Contains(strings.Join(configs, " "), "cleanup.policy=") {
		configs = append(configs, "cleanup.policy=compact")
	}
	s.CreateTopic(topic, 1, append(configs, "min.cleanable.dirty.ratio=0", fmt.Sprint("segment.ms=", compactedSegmentMs))...)
}

// put writes a batch for each list of "key=value", where no value is a tombstone.
// The records are a millisecond apart.
func (s logScript) put(topic string, timestamp int64, batches ...string) {
	for _, list := range batches {
		var records []batch.Record
		for pair := range strings.FieldsSeq(list) {
			key, value, _ := strings.Cut(pair, "=")
			records = append(records, batch.Record{Timestamp: timestamp, Key: []byte(key), Value: append([]byte(nil), value...)})
			timestamp++
		}
		resp := s.Ask(wire.Produce(s.Topic(topic), 0, -1, batch.Build(records...))).(*kmsg.ProduceResponse)
		s.Check(kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
		s.Note("wrote %s at offset %d", list, resp.Topics[0].Partitions[0].BaseOffset)
	}
}

// closeSegment starts a new one with that batch, and waits for the cleaning that follows.
func (s logScript) closeSegment(topic string, timestamp int64, list string) {
	firstSegment := func() []byte {
		return s.Ask(wire.Fetch(s.Topic(topic), 0, 0, 1<<20)).(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches
	}
	before := bytes.Clone(firstSegment())
	s.put(topic, timestamp, list)
	s.Until("a compaction", func() bool { return !bytes.Equal(firstSegment(), before) })
}
