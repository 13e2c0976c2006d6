package scenarios

import (
	op "github.com/ottla/ottla/compat/generate"
)

// brokerConfigScenarios each leave the brokers' settings as they found them.
func brokerConfigScenarios() []Scenario {
	const throttles = "leader.replication.throttled.rate follower.replication.throttled.rate replica.alter.log.dirs.io.max.bytes.per.second"
	return []Scenario{
		reachingOut("broker-configs/levels-and-synonyms", givenTopic("a"),
			edit("broker:", "set log.retention.ms= 0600000000", "append log.cleanup.policy=compact"),
			show("broker: broker:h topic:a", "log.retention.ms log.retention.hours retention.ms log.cleanup.policy cleanup.policy"),
			edit("broker:h", "set log.retention.ms=700000000"),
			show("broker: broker:h topic:a", "log.retention.ms retention.ms"),
			edit("broker:h", "delete log.retention.ms"),
			op.CreateTopics{V: 7, Topics: "b", Assign: "0:h", Validate: true},
			edit("broker:", "delete log.retention.ms", "delete log.cleanup.policy"),
			show("broker: broker:h topic:a", "log.retention.ms retention.ms cleanup.policy")),
		reachingOut("broker-configs/producers-see-the-change", givenTopic("a"),
			edit("broker:", "set message.max.bytes=2000000"), writeToA(op.Batch{Padding: 1_500_000}),
			edit("broker:h", "set message.max.bytes=1200000"), writeToA(op.Batch{Padding: 1_500_000}),
			edit("topic:a", "set max.message.bytes=2000000"), writeToA(op.Batch{Padding: 1_500_000}),
			edit("topic:a broker:h broker:", "delete max.message.bytes", "delete message.max.bytes"), writeToA(op.Batch{Padding: 1_100_000})),
		// What kafka-reassign-partitions sets and clears.
		reachingOut("broker-configs/throttles",
			edit("broker:h", "set leader.replication.throttled.rate=1000", "set follower.replication.throttled.rate=02000",
				"set replica.alter.log.dirs.io.max.bytes.per.second=3000"),
			show("broker:h", throttles),
			op.AlterConfigs{V: 2, Resources: "broker:h"},
			show("broker:h", throttles)),
		reachingOut("broker-configs/an-unknown-name-is-kept-as-a-secret",
			edit("broker: broker:h", "set plugin.password=secret"),
			show("broker: broker:h", "plugin.password"),
			edit("broker: broker:h", "delete plugin.password"),
			show("broker: broker:h", "plugin.password")),
		reachingOut("broker-configs/min-insync-replicas",
			editEach("broker:h", "set min.insync.replicas=1", "delete min.insync.replicas"),
			editEach("broker:", "delete min.insync.replicas", "set min.insync.replicas=0"),
			op.IncrementalAlterConfigs{V: 1, Resources: "broker:", Edits: []string{"set min.insync.replicas=2"}, Validate: true},
			op.AlterConfigs{V: 2, Resources: "broker:", Configs: []string{"log.roll.ms=700000000"}},
			op.AlterConfigs{V: 2, Resources: "broker: broker:h", Configs: []string{"log.roll.ms=700000000", "min.insync.replicas=1"}},
			show("broker:", ""),
			op.AlterConfigs{V: 2, Resources: "broker:", Configs: []string{"min.insync.replicas=1"}},
			show("broker:", "")),
		reachingOut("broker-configs/bad-values-change-nothing",
			editEach("broker: broker:h", "set message.max.bytes=x", "set message.max.bytes=-1", "set log.cleanup.policy=none", "set log.retention.ms=0",
				"set log.roll.ms=0", "set log.segment.bytes=1", "set leader.replication.throttled.rate=-1", "set num.io.threads=17", "set num.io.threads=3",
				"set log.local.retention.ms=-1", "set log.remote.copy.lag.ms=9000000000",
				"set log.retention.hours=1", "set num.partitions=2", "set queued.max.requests=1", "set ssl.keystore.password=secret",
				"append message.max.bytes=1", "subtract nothing=1", "append log.dirs=a", "toggle message.max.bytes=1", "delete num.partitions"),
			edit("broker:", "set log.roll.ms=1000", "set listeners=PLAINTEXT://:1"),
			show("broker:", ""), show("broker:h", "message.max.bytes log.roll.ms num.io.threads")),
		reachingOut("broker-configs/valid-values", validateEach("broker: broker:h",
			"set num.io.threads=16", "set num.network.threads=1", "set num.replica.fetchers=2", "set log.retention.ms=-5", "set log.local.retention.ms=1000",
			"set log.local.retention.bytes=-1", "set producer.id.expiration.ms=1000", "set unclean.leader.election.enable=TRUE", "set retention.ms=1"),
			show("broker:", "")),
		reachingOut("broker-configs/compaction-lags-out-of-order", op.IncrementalAlterConfigs{
			V: 1, Resources: "broker:", Edits: []string{"set log.cleaner.min.compaction.lag.ms=2", "set log.cleaner.max.compaction.lag.ms=1"}, Validate: true,
		}),
		reachingOut("broker-configs/settings-not-built",
			validateEach("broker:h", "set max.connections=1000", "set listener.name.plaintext.max.connections=1000", "set remote.fetch.max.wait.ms=100"),
			validateEach("metrics:m", "set interval.ms=1000")),
	}
}

func validateEach(resources string, edits ...string) (all steps) {
	for _, e := range edits {
		all = append(all, note(e), op.IncrementalAlterConfigs{V: 1, Resources: resources, Edits: []string{e}, Validate: true})
	}
	return all
}
