package config

import (
	"math"
	"slices"
	"time"
)

// brokerSettings is the broker's own settings, in the order of the reference page.
var brokerSettings = []definition{
	{name: "node.id", kind: integer, def: "1", rule: atLeast(0),
		doc: "This broker's id."},
	{name: "broker.id", kind: integer, def: "1", rule: atLeast(-1),
		doc: "The older name of `node.id`; -1 means unset."},
	{name: "broker.rack", kind: str, traits: noValue,
		doc: "The rack that clients are told this broker is in."},
	{name: "ottla.cluster.id", kind: str, traits: noValue,
		doc: "The id of a new cluster. Unset, it is random."},
	{name: "process.roles", kind: list, def: "broker,controller", rule: anyOf("broker", "controller"),
		doc: "What this node does. Unset, it is a broker, and a controller too if it is a voter or runs alone."},
	{name: "controller.quorum.voters", kind: list,
		doc: "The controllers, as ID@HOST:PORT, the same on every node. Unset, the node runs alone."},
	{name: "ottla.cluster.brokers", kind: integer, rule: atLeast(1), traits: noValue,
		doc: "How many brokers the cluster will have, which sizes the internal topics. Unset, they grow as brokers join."},
	{name: "broker.heartbeat.interval.ms", kind: integer, def: "250", rule: atLeast(1),
		doc: "How often a broker tells the controller that it runs."},
	{name: "broker.session.timeout.ms", kind: integer, def: "2000", rule: atLeast(1),
		doc: "How long the controller waits for a heartbeat before it moves a broker's leaderships. Unset, it is at least four intervals."},
	{name: "replica.lag.time.max.ms", kind: long, def: "30000", rule: atLeast(1),
		doc: "How long a follower may stay behind before it leaves the ISR."},
	{name: "replica.selector.class", kind: str, traits: noValue,
		doc: "`" + rackAwareSelector + "` sends a consumer to a replica in its `client.rack`."},
	{name: "controlled.shutdown.enable", kind: boolean, def: "true",
		doc: "Hands a broker's leaderships over before it stops."},
	{name: "auto.leader.rebalance.enable", kind: boolean, def: "true",
		doc: "Gives each partition back to its first replica from time to time."},
	{name: "leader.imbalance.check.interval.seconds", kind: long, def: "300", rule: atLeast(1), unit: time.Second,
		doc: "How often that is done."},
	{name: "controller.quorum.bootstrap.servers", kind: list,
		doc: "The controllers, as HOST:PORT. It may hold one address, which is taken for this node's."},

	{name: "log.dirs", kind: list, traits: noValue,
		doc: "The data directory. Of several, only the first is used."},
	{name: "log.dir", kind: list, def: "./ottla-data",
		doc: "The data directory if `log.dirs` is unset."},
	{name: "ottla.fsync", kind: boolean, def: "true",
		doc: "Syncs acks=all writes and offset commits to disk before they are acknowledged. If false, a power cut can lose them."},
	{name: "ottla.log.repair", kind: boolean, def: "false",
		doc: "At start, reads every log in full and cuts it at its first damage, which loses the records from there on."},

	{name: "listeners", kind: list, def: "PLAINTEXT://localhost:9092", traits: dynamic,
		doc: "The addresses to bind, as NAME://HOST:PORT."},
	{name: "advertised.listeners", kind: list, traits: noValue,
		doc: "The addresses that clients are told to use, where they differ from the bound ones."},
	{name: "listener.security.protocol.map", kind: str, def: "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT", traits: dynamic,
		doc: "Each listener's protocol, as NAME:PROTOCOL. Those in use must be PLAINTEXT."},
	{name: "controller.listener.names", kind: list, traits: noValue,
		doc: "The listeners meant for controllers. A single node does not bind them."},
	{name: "inter.broker.listener.name", kind: str, traits: noValue,
		doc: "The listener meant for other brokers. Unset, it is the one named PLAINTEXT."},
	{name: "security.inter.broker.protocol", kind: str, def: plaintext,
		doc: "The protocol between brokers. It must be PLAINTEXT."},
	{name: "authorizer.class.name", kind: str,
		doc: "Switches ACLs on. It must be empty."},
	{name: "host.name", kind: str, traits: noValue | hidden,
		doc: "From before Kafka 3.0: the host to bind if `listeners` is unset."},
	{name: "port", kind: integer, def: "9092", rule: between(0, math.MaxUint16), traits: hidden,
		doc: "From before Kafka 3.0: the port to bind if `listeners` is unset."},
	{name: "advertised.host.name", kind: str, traits: noValue | hidden,
		doc: "From before Kafka 3.0: the PLAINTEXT listener's host if `advertised.listeners` is unset."},
	{name: "advertised.port", kind: integer, rule: between(0, math.MaxUint16), traits: noValue | hidden,
		doc: "From before Kafka 3.0: the PLAINTEXT listener's port if `advertised.listeners` is unset."},

	{name: "socket.request.max.bytes", kind: integer, def: "104857600", rule: atLeast(1),
		doc: "A larger request closes its connection."},
	{name: "connections.max.idle.ms", kind: long, def: "600000", rule: atLeast(1).or("-1"),
		doc: "A connection that is silent for this long is closed; -1 for no limit."},
	{name: "fetch.max.bytes", kind: integer, def: "57671680", rule: atLeast(1024),
		doc: "The most that one fetch returns, unless its first batch alone is larger."},
	{name: "max.incremental.fetch.session.cache.slots", kind: integer, def: "1000", rule: atLeast(0),
		doc: "How many fetch sessions are kept."},
	{name: "producer.id.expiration.ms", kind: integer, def: "86400000", rule: atLeast(1), traits: dynamic,
		doc: "How long a partition remembers an idempotent producer that has stopped writing."},
	{name: "transaction.partition.verification.enable", kind: boolean, def: "true", traits: dynamic,
		doc: "Whether a partition asks the coordinator before it takes a transaction's first batch from a client of the older protocol."},

	{name: "auto.create.topics.enable", kind: boolean, def: "true",
		doc: "Creates a missing topic when a client asks for its metadata."},
	{name: "delete.topic.enable", kind: boolean, def: "true",
		doc: "Lets clients delete topics."},
	{name: "num.partitions", kind: integer, def: "1", rule: atLeast(1),
		doc: "Partitions of a topic whose creator gives no number."},
	{name: "default.replication.factor", kind: integer, def: "1", rule: between(1, math.MaxInt16),
		doc: "Replicas of a topic whose creator gives no number."},

	{name: "log.retention.check.interval.ms", kind: long, def: "300000", rule: atLeast(1),
		doc: "How often retention looks for segments to remove."},
	{name: "log.retention.ms", kind: long, traits: noValue | dynamic,
		doc: "The default of `retention.ms`; negative for no limit."},
	{name: "log.retention.minutes", kind: integer, traits: noValue, unit: time.Minute,
		doc: "Used if `log.retention.ms` is unset."},
	{name: "log.retention.hours", kind: integer, def: "168", unit: time.Hour,
		doc: "Used if `log.retention.ms` and `log.retention.minutes` are unset."},
	{name: "log.roll.ms", kind: long, rule: atLeast(1), traits: noValue | dynamic,
		doc: "The default of `segment.ms`."},
	{name: "log.roll.hours", kind: integer, def: "168", rule: atLeast(1), unit: time.Hour,
		doc: "Used if `log.roll.ms` is unset."},
	{name: "log.roll.jitter.ms", kind: long, rule: atLeast(0), traits: noValue | dynamic | inert,
		doc: "The default of `segment.jitter.ms`."},
	{name: "log.roll.jitter.hours", kind: integer, def: "0", rule: atLeast(0), traits: inert, unit: time.Hour,
		doc: "Used if `log.roll.jitter.ms` is unset."},
	{name: "log.flush.interval.ms", kind: long, rule: atLeast(0), traits: noValue | dynamic | inert,
		doc: "The default of `flush.ms`."},
	{name: "log.flush.scheduler.interval.ms", kind: long, def: maxLong, rule: atLeast(0), traits: inert,
		doc: "Used if `log.flush.interval.ms` is unset."},

	{name: "group.min.session.timeout.ms", kind: integer, def: "6000", rule: atLeast(0),
		doc: "The shortest session that a group member may ask for."},
	{name: "group.max.session.timeout.ms", kind: integer, def: "1800000", rule: atLeast(0),
		doc: "The longest session that a group member may ask for."},
	{name: "group.initial.rebalance.delay.ms", kind: integer, def: "0", rule: atLeast(0),
		doc: "How long an empty group waits for more members before its first assignment. Kafka's default is 3000."},
	{name: "group.max.size", kind: integer, def: maxInt, rule: atLeast(1),
		doc: "The most members in one group."},
	{name: "offset.metadata.max.bytes", kind: integer, def: "4096", rule: atLeast(0),
		doc: "The longest text that may be committed with an offset."},
	{name: "offsets.commit.timeout.ms", kind: integer, def: "5000", rule: atLeast(1),
		doc: "How long an offset commit may wait to be stored."},
	{name: "offsets.retention.minutes", kind: integer, def: "10080", rule: atLeast(1), unit: time.Minute,
		doc: "How long committed offsets outlive their last consumer."},
	{name: "offsets.retention.check.interval.ms", kind: long, def: "600000", rule: atLeast(1),
		doc: "How often expired offsets are removed."},
	{name: "offsets.topic.num.partitions", kind: integer, def: "50", rule: atLeast(1),
		doc: "Partitions of `__consumer_offsets`, when it is created."},
	{name: "offsets.topic.replication.factor", kind: short, def: "3", rule: atLeast(1),
		doc: "Replicas of `__consumer_offsets`. Unset, a cluster of fewer than three brokers uses one on each."},
	{name: "offsets.topic.segment.bytes", kind: integer, def: "104857600", rule: atLeast(1),
		doc: "The segment size of `__consumer_offsets`."},

	{name: "transaction.max.timeout.ms", kind: integer, def: "900000", rule: atLeast(1),
		doc: "The longest `transaction.timeout.ms` that a producer may ask for."},
	{name: "transaction.abort.timed.out.transaction.cleanup.interval.ms", kind: integer, def: "10000", rule: atLeast(1),
		doc: "How often transactions that have timed out are aborted."},
	{name: "transactional.id.expiration.ms", kind: integer, def: "604800000", rule: atLeast(1),
		doc: "How long a transactional id outlives its last transaction."},
	{name: "transaction.remove.expired.transaction.cleanup.interval.ms", kind: integer, def: "3600000", rule: atLeast(1),
		doc: "How often expired transactional ids are removed."},
	{name: "transaction.state.log.num.partitions", kind: integer, def: "50", rule: atLeast(1),
		doc: "Partitions of `__transaction_state`, when it is created."},
	{name: "transaction.state.log.replication.factor", kind: short, def: "3", rule: atLeast(1),
		doc: "Replicas of `__transaction_state`. Unset, a cluster of fewer than three brokers uses one on each."},
	{name: "transaction.state.log.min.isr", kind: integer, def: "2", rule: atLeast(1),
		doc: "The `min.insync.replicas` of `__transaction_state`. Unset, it has the default of any other topic."},
	{name: "transaction.state.log.segment.bytes", kind: integer, def: "104857600", rule: atLeast(1),
		doc: "The segment size of `__transaction_state`."},
}

// brokerDefinitions adds the topic settings' defaults to brokerSettings.
var brokerDefinitions = byName(slices.Concat(topicDefaults(), brokerSettings))

// topicDefaults declares the broker settings that differ from a topic setting
// in nothing but name.
func topicDefaults() []definition {
	var table []definition
	for _, d := range topicSettings {
		if len(d.synonyms) == 1 {
			d.name, d.traits = d.synonyms[0], d.traits|dynamic
			table = append(table, d)
		}
	}
	return table
}
