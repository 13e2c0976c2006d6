package scenarios

import (
	"iter"
	"slices"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/compat/session"
)

func logScenarios() []Scenario {
	return slices.Concat(connectionScenarios(), apiVersionsScenarios(), metadataScenarios(), produceScenarios(),
		idempotenceScenarios(), fetchScenarios(), fetchSessionScenarios(), listOffsetsScenarios(), deleteRecordsScenarios(),
		compactionScenarios())
}

// The parts of requests, under names short enough to list.
type (
	logBatch  = generate.Batch
	logWrites = []generate.Write
	logReads  = []generate.Read
	logPoints = []generate.Point
)

// A logScript runs the generator's operations. Its shorthands use partition 0.
type logScript struct{ *generate.State }

func logScenario(name string, run func(logScript)) Scenario {
	return Scenario{Name: name, Run: func(s *session.Session) { run(logScript{&generate.State{Session: s}}) }}
}

func (s logScript) run(op generate.Op) { op.Run(s.State) }

// produce sends one request for each batch.
func (s logScript) produce(topic string, batches ...logBatch) {
	for _, b := range batches {
		s.run(generate.Produce{Version: 12, Writes: logWrites{{Topic: topic, Batch: b}}})
	}
}

func (s logScript) fetch(topic string, offsets ...int64) {
	for _, offset := range offsets {
		s.run(generate.Fetch{Version: 12, Reads: logReads{{Topic: topic, Offset: offset}}})
	}
}

func (s logScript) listOffsets(topic string, times ...int64) {
	for _, time := range times {
		s.Note("at %d", time)
		s.run(generate.ListOffsets{Version: 11, Points: logPoints{{Topic: topic, At: time}}})
	}
}

func (s logScript) deleteRecords(topic string, offsets ...int64) {
	for _, offset := range offsets {
		s.run(generate.DeleteRecords{Version: 2, Points: logPoints{{Topic: topic, At: offset}}})
	}
}

func recordsAt(times ...int64) logBatch { return logBatch{Times: times} }

func logVersions(low, high int16) iter.Seq[int16] {
	return func(yield func(int16) bool) {
		for version := low; version <= high && yield(version); {
			version++
		}
	}
}
