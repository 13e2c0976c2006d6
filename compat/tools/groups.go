package tools

func groupScripts() []Script {
	return []Script{
		{Name: "consumer-groups/list-and-describe", run: describeGroups},
		{Name: "consumer-groups/reset-offsets", run: resetOffsets},
		{Name: "consumer-groups/delete", run: deleteGroups},
		{Name: "groups/list", run: func(s *shell) {
			s.fill("a", 1)
			s.commit("idle", "a", 1)
			s.join("busy", "a", 0)
			s.run("kafka-groups --list", only("~|^GROUP"), sorted)
		}},
	}
}

func describeGroups(s *shell) {
	s.fill("a", 5, 3, 0)
	s.commit("idle", "a", 2, 3)
	s.commit("busy", "a", 1)
	s.join("busy", "a", 0, 1)
	ours := only("~|^GROUP")
	s.run("kafka-consumer-groups --list", ours, sorted)
	s.run("kafka-consumer-groups --list --state", ours, sorted)
	s.run("kafka-consumer-groups --list --state stable --type classic", ours)
	s.run("kafka-consumer-groups --list --type consumer", ours)
	for _, group := range []string{"~idle", "~busy", "~missing"} {
		s.run("kafka-consumer-groups --describe --group "+group, sorted)
		s.run("kafka-consumer-groups --describe --verbose --group "+group, sorted)
		s.run("kafka-consumer-groups --describe --members --verbose --group " + group)
		s.run("kafka-consumer-groups --describe --state --verbose --group "+group, anyCoordinator())
	}
}

func resetOffsets(s *shell) {
	s.fill("a", 5, 3)
	s.commit("g", "a", 2, 1)
	s.write("offsets.csv", "~a,0,4\n~a,1,2")
	for _, how := range []string{
		"--topic ~a --to-earliest --dry-run",
		"--topic ~a --to-current --dry-run",
		"--topic ~a --to-offset 4 --dry-run",
		"--topic ~a --by-duration PT1H --dry-run",
		"--topic ~a --to-latest --dry-run --export",
		"--all-topics --to-latest --execute",
		"--topic ~a:0 --shift-by -2 --execute",
		"--topic ~a --to-datetime 2020-09-13T12:26:41.500 --execute",
		"--from-file @offsets.csv --execute",
		"--topic ~a:7 --to-earliest --execute",
	} {
		s.run("kafka-consumer-groups --reset-offsets --group ~g "+how, sorted)
	}
	s.run("kafka-consumer-groups --describe --group ~g", sorted)
	s.run("kafka-consumer-groups --reset-offsets --group ~new --topic ~a --to-offset 1 --execute", sorted)
	s.run("kafka-consumer-groups --describe --group ~new", sorted)
	s.join("g", "a", 0, 1)
	s.run("kafka-consumer-groups --reset-offsets --group ~g --topic ~a --to-earliest --execute")
	s.run("kafka-consumer-groups --describe --group ~g", sorted)
}

func deleteGroups(s *shell) {
	s.fill("a", 2, 2)
	s.fill("b", 1)
	for _, group := range []string{"idle", "busy"} {
		s.commit(group, "a", 1, 2)
		s.commit(group, "b", 1)
	}
	s.join("busy", "a", 0, 1)
	s.run("kafka-consumer-groups --delete-offsets --group ~idle --topic ~a:1")
	s.run("kafka-consumer-groups --delete-offsets --group ~idle --topic ~a:7")
	s.run("kafka-consumer-groups --delete-offsets --group ~idle --topic ~missing")
	s.run("kafka-consumer-groups --delete-offsets --group ~busy --topic ~a")
	s.run("kafka-consumer-groups --delete-offsets --group ~busy --topic ~b")
	s.run("kafka-consumer-groups --delete-offsets --group ~missing --topic ~a")
	s.run("kafka-consumer-groups --describe --group ~idle --group ~busy", sorted)
	s.run("kafka-consumer-groups --delete --group ~busy")
	s.run("kafka-consumer-groups --delete --group ~missing")
	s.run("kafka-consumer-groups --delete --group ~idle")
	s.run("kafka-consumer-groups --list", only("~"))
}
