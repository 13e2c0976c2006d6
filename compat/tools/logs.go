package tools

func logScripts() []Script {
	return []Script{
		{Name: "get-offsets/by-time-and-by-name", run: func(s *shell) {
			s.fill("a", 5, 3, 0)
			s.fill("b", 1)
			for _, time := range []string{
				"latest", "earliest", "max-timestamp", "earliest-local", "latest-tiered", "earliest-pending-upload", "1600000002500",
			} {
				s.run("kafka-get-offsets --topic ~a --time " + time)
			}
			s.run("kafka-get-offsets --topic-partitions ~a:1-,~b")
			s.run("kafka-get-offsets --topic ~a --partitions 7")
			s.run("kafka-get-offsets --topic ~missing")
		}},
		{Name: "delete-records/offsets-and-errors", run: func(s *shell) {
			s.fill("a", 5, 3, 2, 2)
			s.CreateTopic("compacted", 1, "cleanup.policy=compact")
			s.write("offsets.json", `{"version": 1, "partitions": [
  {"topic": "~a", "partition": 0, "offset": 2}, {"topic": "~a", "partition": 1, "offset": -1},
  {"topic": "~a", "partition": 2, "offset": 9}, {"topic": "~a", "partition": 3, "offset": -5},
  {"topic": "~compacted", "partition": 0, "offset": 0}]}`)
			s.run("kafka-delete-records --offset-json-file @offsets.json", sorted)
			s.run("kafka-get-offsets --topic ~a --time earliest")
		}},
		{Name: "log-dirs/sizes", clusterWide: true, run: func(s *shell) {
			s.fill("a", 5, 0)
			s.fill("b", 1)
			anyPath := replace(`"logDir":"[^"]+"`, `"logDir":"<path>"`)
			s.run("kafka-log-dirs --describe --broker-list 1 --topic-list ~a,~b", anyPath, sortedMatches(`\{"partition":.*?\}`))
			s.run("kafka-log-dirs --describe --broker-list 1 --topic-list ~missing", anyPath)
			s.run("kafka-log-dirs --describe --broker-list 99", replace(`existent brokers: [\d,]+$`, "existent brokers: <all>"))
		}},
	}
}
