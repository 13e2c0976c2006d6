package scenarios

import (
	"math"

	"github.com/ottla/ottla/compat/generate"
)

func fetchSessionScenarios() []Scenario {
	both := logReads{{Topic: "t"}, {Topic: "t", Partition: 1}}
	return []Scenario{
		logScenario("fetch-session/tells-only-what-changed", func(s logScript) { s.followSession(7) }),
		logScenario("fetch-session/by-topic-id", func(s logScript) { s.followSession(18) }),
		logScenario("fetch-session/errors", func(s logScript) {
			s.CreateTopic("t", 2)
			for _, step := range []string{"unknown", "open", "stale", "next", "open", "close", "next"} {
				s.Note("%s", step)
				s.run(generate.Fetch{Version: 12, Session: step, Reads: both})
			}
			s.Note("a session keeps to names or to ids")
			s.run(generate.Fetch{Version: 12, Session: "open", Reads: both})
			s.run(generate.Fetch{Version: 13, Session: "next"})
			s.run(generate.Fetch{Version: 13, Session: "open", Reads: both})
			s.run(generate.Fetch{Version: 12, Session: "next"})
		}),
		logScenario("fetch-session/a-failed-partition-is-told-every-time", func(s logScript) {
			s.CreateTopic("t", 2)
			for _, version := range []int16{12, 13} {
				s.run(generate.Fetch{Version: version, Session: "open", Reads: logReads{{Topic: "t", Offset: 1}, {Topic: "absent"}}})
				s.run(generate.Fetch{Version: version, Session: "next"})
				s.run(generate.Fetch{Version: version, Session: "next", Reads: both})
			}
		}),
		logScenario("fetch-session/a-version-too-old-to-tell-of-divergence", func(s logScript) {
			s.CreateTopic("t", 2)
			s.produce("t", logBatch{})
			s.run(generate.Fetch{Version: 12, Session: "open", Reads: logReads{{Topic: "t", Offset: 4, LastEpoch: generate.Zero}}})
			s.run(generate.Fetch{Version: 7, Session: "next", Reads: logReads{{Topic: "t", Partition: 1}}})
			s.run(generate.Fetch{Version: 11, Session: "next"})
			s.run(generate.Fetch{Version: 11, Session: "next", Reads: both})
		}),
		logScenario("fetch-session/the-highest-id", func(s logScript) {
			req := generate.Fetch{Version: 12}.Request(s.State)
			req.SessionID, req.SessionEpoch = math.MaxInt32, 1
			s.Do(req)
		}),
		logScenario("fetch-session/partitions-take-turns", func(s logScript) {
			s.fill("t")
			s.run(generate.Fetch{Version: 12, MaxBytes: 1, Session: "open", Reads: both})
			for range 3 {
				s.run(generate.Fetch{Version: 12, MaxBytes: 1, Session: "next"})
			}
		}),
	}
}

// A request of no topics still means the session's partitions. Forgetting the last ends it.
func (s logScript) followSession(version int16) {
	s.CreateTopic("t", 2)
	next := generate.Fetch{Version: version, Session: "next"}
	s.run(generate.Fetch{Version: version, Session: "open", Reads: logReads{{Topic: "t"}}})
	s.run(next)
	s.produce("t", logBatch{})
	s.run(next)
	s.run(generate.Fetch{Version: version, Session: "next", Reads: logReads{{Topic: "t", Offset: 1}, {Topic: "t", Partition: 1}}})
	s.deleteRecords("t", 1)
	s.run(next)
	s.run(generate.Fetch{Version: version, Session: "next", Forget: logReads{{Topic: "t"}}})
	s.produce("t", logBatch{})
	s.run(next)
	s.run(generate.Fetch{Version: version, Session: "next", Forget: logReads{{Topic: "t", Partition: 1}}})
	s.run(next)
}
