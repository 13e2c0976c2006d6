package scenarios

import (
	"time"

	"github.com/ottla/ottla/compat/generate"
)

func readCommittedScenarios() []Scenario {
	return append([]Scenario{
		txnScenario("read-committed/every-version", func(s txnScript) {
			p := s.producer(0)
			p.write(newProtocol(), "t:0")
			p.end(5, abort).write(newProtocol(), "t:0,1")
			for isolation := range int8(2) {
				for version := range logVersions(4, 18) {
					s.run(generate.Fetch{Version: version, Isolation: isolation, Reads: logReads{{Topic: "t"}, {Topic: "t", Partition: 1}}})
				}
				for version := range logVersions(1, 11) {
					s.run(generate.ListOffsets{Version: version, Isolation: isolation, Points: logPoints{{Topic: "t", At: -1}, {Topic: "t", Partition: 1, At: 1}}})
				}
			}
		}),
		txnScenario("read-committed/an-ending-wakes-a-fetch", func(s txnScript) {
			p := s.producer(0)
			p.write(newProtocol(), "t:0")
			waiting := s.Send(generate.Fetch{Version: 12, Isolation: 1, MinBytes: 1, MaxWaitMs: longWaitMs, Reads: logReads{{Topic: "t"}}}.Request(s.State))
			p.end(5, commit)
			waiting.Await()
		}),
		// The marker is in a later segment than the batch that it aborts.
		txnScenario("read-committed/across-segments", func(s txnScript) {
			s.CreateTopic("u", 1, "internal.segment.bytes=100")
			p := s.producer(0)
			p.write(newProtocol(), "u:0,0")
			p = p.end(5, abort)
			p.write(newProtocol(), "u:0")
			p.end(5, commit)
			for offset := range int64(5) {
				s.run(generate.Fetch{Version: 12, Isolation: 1, Reads: logReads{{Topic: "u", Offset: offset}}})
			}
		}),
		txnScenario("read-committed/deleted-records", func(s txnScript) {
			p := s.producer(0)
			p.write(newProtocol(), "t:0,0,0")
			s.deleteRecords("t", 1)
			s.readCommitted(1)
			p.end(5, abort)
			s.readCommitted(1)
			s.deleteRecords("t", 2)
			s.readCommitted(2)
		}),
	}, inBothProtocols("read-committed/interleaved", readInterleaved)...)
}

// readInterleaved shows that the oldest open transaction holds back everything after it.
func readInterleaved(s txnScript, protocol txnProtocol) {
	first, second := s.producer(0), s.producer(1)
	s.produce("t", recordsAt(time.Now().UnixMilli()))
	first.write(protocol, "t:0")
	second.write(protocol, "t:0")
	s.produce("t", recordsAt(time.Now().UnixMilli()))
	second = second.end(protocol.end, abort)
	s.readCommitted(0, 1, 3, 5, 6)
	second.write(protocol, "t:0")
	first.end(protocol.end, abort)
	s.readCommitted(0)
	second.end(protocol.end, commit)
	s.readCommitted(0, 4, 5, 6, 7, 8)
	s.Note("one batch at a time")
	for offset := range int64(3) {
		s.run(generate.Fetch{Version: 12, Isolation: 1, Reads: logReads{{Topic: "t", Offset: offset, MaxBytes: 1}}})
	}
}
