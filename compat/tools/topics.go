package tools

func topicScripts() []Script {
	return []Script{
		{Name: "topics/create-describe-alter-delete", run: func(s *shell) {
			s.change("kafka-topics --create --topic ~a --replica-assignment 1,1 --config retention.ms=60000")
			s.change("kafka-topics --create --topic ~b --partitions 3 --replication-factor 1")
			s.change("kafka-topics --create --topic ~c.d")
			s.run("kafka-topics --create --topic ~a --if-not-exists")
			s.run("kafka-topics --list --topic ~[a-c].*")
			s.run("kafka-topics --describe --topic ~a")
			s.run("kafka-topics --describe --topic ~a --partition-size-limit-per-response 1")
			s.run("kafka-topics --describe --topic ~a --topics-with-overrides")
			s.run("kafka-topics --describe --topic ~a --at-min-isr-partitions")
			s.run("kafka-topics --describe --topic ~[ab] --under-replicated-partitions")
			s.change("kafka-topics --alter --topic ~a --partitions 3 --replica-assignment 1,1,1")
			s.run("kafka-topics --describe --topic ~a")
			s.change("kafka-topics --delete --topic ~[ab]")
			s.run("kafka-topics --list --topic ~[a-c].*")
		}},
		{Name: "topics/errors", run: func(s *shell) {
			s.CreateTopic("a", 2)
			s.run("kafka-topics --create --topic ~a")
			s.run("kafka-topics --create --topic ~bad!name")
			s.run("kafka-topics --create --topic ~b --replication-factor 99", replace(`only \d+ broker`, "only <n> broker"))
			s.run("kafka-topics --create --topic ~b --replica-assignment 99")
			s.run("kafka-topics --create --topic ~b --config min.insync.replicas=0")
			s.run("kafka-topics --create --topic ~b --config cleanup.policy=never")
			s.change("kafka-topics --create --topic ~c.d")
			s.run("kafka-topics --create --topic ~c_d")
			s.run("kafka-topics --alter --topic ~a --partitions 2")
			s.run("kafka-topics --alter --topic ~a --partitions 1")
			s.run("kafka-topics --alter --topic ~a --partitions 3 --replica-assignment 1,1,99")
			s.run("kafka-topics --alter --topic ~a --partitions 4 --replica-assignment 1,1,1")
			s.run("kafka-topics --alter --topic ~missing --partitions 3")
			s.run("kafka-topics --describe --topic ~missing")
			s.run("kafka-topics --describe --topic-id 3Fq2cJxkQ0m1d8Zr7VbN5g")
			s.run("kafka-topics --delete --topic ~missing")
			s.run("kafka-topics --delete --topic ~missing --if-exists")
			s.run("kafka-topics --describe --topic ~[ab]")
		}},
	}
}
