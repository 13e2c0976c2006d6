package config

import (
	"path"
	"slices"
	"strings"
)

// missingSettings are Kafka's ways to keep people out that Ottla lacks, by name pattern.
var missingSettings = []struct{ pattern, feature string }{
	{"security.providers", "security providers"},
	{"delegation.token.*.key", "delegation tokens"},
	{"*ssl.engine.factory.class", "other TLS engines"},
	{"*sasl.login.class", "login classes"},
	{"*sasl.client.callback.handler.class", "client callback handlers"},
	{"create.topic.policy.class.name", "policy classes"},
	{"alter.config.policy.class.name", "policy classes"},
}

// missingSecurity names the security feature that a setting asks for and Ottla lacks, if any.
func missingSecurity(key, value string) string {
	if matches(key, "*sasl.oauthbearer.jwt.*.class") && !strings.HasPrefix(value, securityPackage+"oauthbearer.") && value != "" {
		return "token classes other than Kafka's"
	}
	for _, s := range missingSettings {
		if value != "" && matches(key, s.pattern) && !strings.HasPrefix(key, "zookeeper.") {
			return s.feature
		}
	}
	return ""
}

// unenforcedSettings would change what a client sees on Kafka.
var unenforcedSettings = []string{
	"client.quota.callback.class", "config.providers", "*max.connection.creation.rate",
	"quota.consumer.default", "quota.producer.default", "log.message.timestamp.difference.max.ms",
	"metadata.log.dir", "remote.log.storage.system.enable",
}

// irrelevantSettings tune Kafka's machinery, ZooKeeper, or features whose APIs
// are not served.
var irrelevantSettings = []string{
	"*.purgatory.purge.interval.requests", "*.threads", "*.quota.window.*",
	"add.partitions.to.txn.*", "auto.include.jmx.reporter", "broker.id.generation.enable",
	"config.providers.*", "confluent.*", "control.plane.listener.name",
	"controlled.shutdown.*", "controller.quorum.*", "controller.socket.timeout.ms", "cordoned.log.dirs",
	"early.start.listeners", "errors.deadletterqueue.*", "follower.fetch.*",
	"group.consumer.*", "group.coordinator.*", "group.share.*", "group.streams.*",
	"initial.broker.registration.timeout.ms", "inter.broker.protocol.version", "kafka.metrics.*", "leader.imbalance.*",
	"log.dir.failure.timeout.ms", "log.flush.*.checkpoint.interval.ms", "log.initial.task.delay.ms",
	"log.message.downconversion.enable", "log.message.format.version", "max.request.partition.size.limit",
	"metadata.log.*", "metadata.max.*", "metric.reporters", "metrics.*",
	"offsets.commit.required.acks", "offsets.load.buffer.size", "offsets.topic.compression.codec",
	"password.encoder.*", "producer.id.expiration.check.interval.ms", "queued.max.requests", "remote.*", "replica.*",
	"request.timeout.ms", "reserved.broker.max.id", "share.coordinator.*",
	"socket.connection.setup.*", "socket.listen.backlog.size", "socket.receive.buffer.bytes", "socket.send.buffer.bytes",
	"telemetry.max.bytes", "transaction.state.log.load.buffer.size", "transaction.two.phase.commit.enable",
	"unstable.*", "zookeeper.*",
	"delegation.token.*", "security.protocol", "*sasl.kerberos.*", "*sasl.login.*", "*sasl.oauthbearer.jwks.endpoint.retry.*",
	"*sasl.oauthbearer.scope.claim.name", "*sasl.oauthbearer.jwt.*.class", "*ssl.allow.*.changes", "*ssl.*manager.algorithm",
	"*ssl.protocol", "*ssl.provider", "*ssl.secure.random.implementation",
}

// undeclaredWarning returns what to say about a key that no table declares.
func undeclaredWarning(key string) string {
	switch {
	case matches(key, unenforcedSettings...):
		return "has no effect in Ottla"
	case matches(key, irrelevantSettings...), missingSecurity(key, "on") != "":
		return ""
	}
	if d := topicDefinitions[key]; d != nil && len(d.synonyms) > 0 {
		return "is a topic setting, and ignored here; the broker's default for it is " + d.synonyms[0]
	}
	if name := nearestName(key); name != "" {
		return "unknown setting, ignored; did you mean " + name + "?"
	}
	return "unknown setting, ignored"
}

func matches(key string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, key) // fails only on a malformed pattern
		return ok
	})
}
