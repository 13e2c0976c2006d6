package tools

func configScripts() []Script {
	return []Script{
		{Name: "configs/topics", run: func(s *shell) {
			s.CreateTopic("a", 1)
			s.run("kafka-configs --describe --topic ~a")
			s.change("kafka-configs --alter --topic ~a --add-config cleanup.policy=[compact,delete],segment.ms=600000,compression.type=zstd")
			s.run("kafka-configs --describe --entity-type topics --entity-name ~a")
			s.run("kafka-topics --describe --topic ~a")
			s.write("more.properties", "max.message.bytes=2048\nmessage.timestamp.type=LogAppendTime")
			s.change("kafka-configs --alter --topic ~a --add-config-file @more.properties --delete-config segment.ms,retention.ms")
			s.run("kafka-configs --describe --topic ~a --all")
		}},
		{Name: "configs/errors", run: func(s *shell) {
			s.CreateTopic("a", 1)
			for _, config := range []string{
				"no.such.setting=1", "retention.ms=soon", "retention.ms=-2", "segment.bytes=1", "cleanup.policy=never", "compression.type=brotli",
				"min.cleanable.dirty.ratio=2", "preallocate=maybe", "min.compaction.lag.ms=10,max.compaction.lag.ms=5",
				"leader.replication.throttled.replicas=all", "remote.storage.enable=true",
			} {
				s.run("kafka-configs --alter --topic ~a --add-config " + config)
			}
			s.run("kafka-configs --alter --topic ~a --delete-config segment.ms")
			s.run("kafka-configs --alter --topic ~missing --add-config retention.ms=1")
			s.run("kafka-configs --describe --topic ~missing")
			s.run("kafka-configs --describe --topic ~missing --all")
			s.run("kafka-configs --describe --topic ~a")
		}},
		{Name: "configs/brokers", clusterWide: true, run: brokerConfigs},
	}
}

func brokerConfigs(s *shell) {
	s.CreateTopic("a", 1)
	s.run("kafka-configs --describe --entity-type topics", only("~"), sorted)
	s.run("kafka-configs --describe --broker-defaults")
	s.change("kafka-configs --alter --broker-defaults --add-config message.max.bytes=2000000")
	s.change("kafka-configs --alter --broker 1 --add-config message.max.bytes=3000000,log.retention.bytes=1000000000")
	s.run("kafka-configs --describe --broker-defaults")
	s.run("kafka-configs --describe --broker 1")
	s.run("kafka-configs --describe --broker 1 --all", only(`^All| (message.max.bytes|log.retention.bytes|num.partitions|offsets.retention.check.interval.ms)=`))
	s.change("kafka-configs --alter --broker 1 --delete-config message.max.bytes,log.retention.bytes")
	s.run("kafka-configs --describe --topic ~a --all", only(` max.message.bytes=`))
	s.change("kafka-configs --alter --broker-defaults --delete-config message.max.bytes")
	s.run("kafka-configs --alter --broker 1 --add-config node.id=7")
	s.run("kafka-configs --alter --broker 1 --add-config message.max.bytes=large")
	s.run("kafka-configs --alter --broker 1 --add-config min.insync.replicas=2")
	s.run("kafka-configs --alter --broker-defaults --delete-config min.insync.replicas")
	s.run("kafka-configs --describe --broker 99")
	s.run("kafka-configs --describe --broker 1")
}
