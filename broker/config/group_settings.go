package config

import (
	"math"
	"slices"
	"strings"
)

// coordinatorSettings are the broker's settings for consumer groups (KIP-848) and
// share groups (KIP-932), but for the defaults of groupSettings.
var coordinatorSettings = []definition{
	{name: "group.coordinator.rebalance.protocols", kind: list, def: "classic,consumer,streams", rule: rebalanceProtocols(),
		doc: "Without `consumer`, the consumer protocol is refused. Streams groups are never served."},
	{name: "group.consumer.assignors", kind: list, def: "uniform,range", rule: assignors("uniform", "range"),
		doc: "The assignors that members may ask for. The first is the default."},
	{name: "group.consumer.migration.policy", kind: str, def: "bidirectional", rule: oneOf("disabled", "downgrade", "upgrade", "bidirectional").inAnyCase(),
		doc: "Which way a group with members may move between the classic and the consumer protocol."},
	{name: "group.consumer.max.size", kind: integer, def: "10000", rule: atLeast(1),
		doc: "The most members in a consumer group. Kafka's default is 2147483647."},
	{name: "group.consumer.min.session.timeout.ms", kind: integer, def: "45000", rule: atLeast(1),
		doc: "The least `consumer.session.timeout.ms`."},
	{name: "group.consumer.max.session.timeout.ms", kind: integer, def: "60000", rule: atLeast(1),
		doc: "The greatest `consumer.session.timeout.ms`."},
	{name: "group.consumer.min.heartbeat.interval.ms", kind: integer, def: "500", rule: atLeast(1),
		doc: "The least `consumer.heartbeat.interval.ms`. Unset, it yields to a shorter interval or maximum. Kafka's default is 5000."},
	{name: "group.consumer.max.heartbeat.interval.ms", kind: integer, def: "15000", rule: atLeast(1),
		doc: "The greatest `consumer.heartbeat.interval.ms`."},
	{name: "group.consumer.min.assignment.interval.ms", kind: integer, def: "0", rule: atLeast(0),
		doc: "The least `consumer.assignment.interval.ms`."},
	{name: "group.consumer.max.assignment.interval.ms", kind: integer, def: "15000", rule: atLeast(0),
		doc: "The greatest `consumer.assignment.interval.ms`."},

	{name: "group.share.assignors", kind: list, def: "simple", rule: assignors("simple"),
		doc: "The assignor of share groups."},
	{name: "group.share.max.size", kind: integer, def: "200", rule: between(1, 1000),
		doc: "The most members in a share group."},
	{name: "group.share.max.share.sessions", kind: integer, def: "2000", rule: atLeast(1),
		doc: "The most share sessions on one broker."},
	{name: "group.share.min.session.timeout.ms", kind: integer, def: "45000", rule: atLeast(1),
		doc: "The least `share.session.timeout.ms`."},
	{name: "group.share.max.session.timeout.ms", kind: integer, def: "60000", rule: atLeast(1),
		doc: "The greatest `share.session.timeout.ms`."},
	{name: "group.share.min.heartbeat.interval.ms", kind: integer, def: "500", rule: atLeast(1),
		doc: "The least `share.heartbeat.interval.ms`. Unset, it yields to a shorter interval or maximum. Kafka's default is 5000."},
	{name: "group.share.max.heartbeat.interval.ms", kind: integer, def: "15000", rule: atLeast(1),
		doc: "The greatest `share.heartbeat.interval.ms`."},
	{name: "group.share.min.assignment.interval.ms", kind: integer, def: "0", rule: atLeast(0),
		doc: "The least `share.assignment.interval.ms`."},
	{name: "group.share.max.assignment.interval.ms", kind: integer, def: "15000", rule: atLeast(0),
		doc: "The greatest `share.assignment.interval.ms`."},
	{name: "group.share.min.record.lock.duration.ms", kind: integer, def: "15000", rule: between(1000, 30000),
		doc: "The least `share.record.lock.duration.ms`."},
	{name: "group.share.max.record.lock.duration.ms", kind: integer, def: "60000", rule: between(30000, 3600000),
		doc: "The greatest `share.record.lock.duration.ms`."},
	{name: "group.share.min.delivery.count.limit", kind: integer, def: "2", rule: between(2, 5),
		doc: "The least `share.delivery.count.limit`."},
	{name: "group.share.max.delivery.count.limit", kind: integer, def: "10", rule: between(5, 25),
		doc: "The greatest `share.delivery.count.limit`."},
	{name: "group.share.min.partition.max.record.locks", kind: integer, def: "100", rule: between(100, 2000),
		doc: "The least `share.partition.max.record.locks`."},
	{name: "group.share.max.partition.max.record.locks", kind: integer, def: "4000", rule: between(2000, 10000),
		doc: "The greatest `share.partition.max.record.locks`."},

	{name: "share.coordinator.state.topic.num.partitions", kind: integer, def: "50", rule: atLeast(1),
		doc: "Partitions of `__share_group_state`, when it is created."},
	{name: "share.coordinator.state.topic.replication.factor", kind: short, def: "3", rule: atLeast(1),
		doc: "Replicas of `__share_group_state`. Unset, a cluster of fewer than three brokers uses one on each."},
	{name: "share.coordinator.state.topic.min.isr", kind: short, def: "2", rule: atLeast(1),
		doc: "The `min.insync.replicas` of `__share_group_state`. Unset, it has the default of any other topic."},
	{name: "share.coordinator.state.topic.segment.bytes", kind: integer, def: "104857600", rule: atLeast(1),
		doc: "The segment size of `__share_group_state`."},
	{name: "share.coordinator.snapshot.update.records.per.snapshot", kind: integer, def: "500", rule: between(0, 500),
		doc: "How many updates of a share partition are stored between two snapshots of it."},
	{name: "share.coordinator.write.timeout.ms", kind: integer, def: "5000", rule: atLeast(1),
		doc: "How long a share partition's state may wait to be stored."},
}

// groupSettings are what a client may set on a group, in the order of the reference page.
var groupSettings = []definition{
	{name: "consumer.session.timeout.ms", kind: integer, def: "45000", rule: atLeast(1), synonyms: []string{"group.consumer.session.timeout.ms"},
		doc: "How long a member of a consumer group stays without a heartbeat."},
	{name: "consumer.heartbeat.interval.ms", kind: integer, def: "500", rule: atLeast(1), synonyms: []string{"group.consumer.heartbeat.interval.ms"},
		doc: "How often its members are told to send one. Kafka's default is 5000."},
	{name: "consumer.assignment.interval.ms", kind: integer, def: "0", rule: atLeast(0), synonyms: []string{"group.consumer.assignment.interval.ms"},
		doc: "The least time between two assignments of a consumer group. Kafka's default is 1000."},
	{name: "share.session.timeout.ms", kind: integer, def: "45000", rule: atLeast(1), synonyms: []string{"group.share.session.timeout.ms"},
		doc: "How long a member of a share group stays without a heartbeat."},
	{name: "share.heartbeat.interval.ms", kind: integer, def: "500", rule: atLeast(1), synonyms: []string{"group.share.heartbeat.interval.ms"},
		doc: "How often its members are told to send one. Kafka's default is 5000."},
	{name: "share.assignment.interval.ms", kind: integer, def: "0", rule: atLeast(0), synonyms: []string{"group.share.assignment.interval.ms"},
		doc: "The least time between two assignments of a share group. Kafka's default is 1000."},
	{name: "share.record.lock.duration.ms", kind: integer, def: "30000", rule: atLeast(1000), synonyms: []string{"group.share.record.lock.duration.ms"},
		doc: "How long a member holds a record before it is delivered again."},
	{name: "share.delivery.count.limit", kind: integer, def: "5", rule: atLeast(2), synonyms: []string{"group.share.delivery.count.limit"},
		doc: "How often a record is delivered before it is given up."},
	{name: "share.partition.max.record.locks", kind: integer, def: "2000", rule: atLeast(100), synonyms: []string{"group.share.partition.max.record.locks"},
		doc: "How many records of one partition may be in flight."},
	{name: "share.auto.offset.reset", kind: str, def: "latest", rule: offsetResets(),
		doc: "Where a share group starts in a partition that is new to it."},
	{name: "share.isolation.level", kind: str, def: "read_uncommitted", rule: oneOf("read_committed", "read_uncommitted"),
		doc: "Whether a share group is given the records of open and aborted transactions."},
	{name: "share.renew.acknowledge.enable", kind: boolean, def: "true",
		doc: "Lets a member renew its lock on a record."},

	{name: "consumer.assignor.offload.enable", kind: boolean, def: "true", traits: inert | hidden, synonyms: []string{"group.consumer.assignor.offload.enable"},
		doc: "Whether Kafka assigns on another thread."},
	{name: "share.assignor.offload.enable", kind: boolean, def: "true", traits: inert | hidden, synonyms: []string{"group.share.assignor.offload.enable"},
		doc: "The same for a share group."},
	{name: "errors.deadletterqueue.topic.name", kind: str, rule: deadLetterTopics(), traits: inert,
		doc: "The topic for the records that a share group gives up."},
	{name: "errors.deadletterqueue.copy.record.enable", kind: boolean, def: "false", traits: inert,
		doc: "Whether those are copied whole."},
	streams("session.timeout.ms", definition{kind: integer, def: "45000", rule: between(45000, 60000)}),
	streams("heartbeat.interval.ms", definition{kind: integer, def: "5000", rule: between(5000, 15000)}),
	streams("assignment.interval.ms", definition{kind: integer, def: "1000", rule: between(0, 15000)}),
	streams("initial.rebalance.delay.ms", definition{kind: integer, def: "3000", rule: atLeast(0)}),
	streams("num.standby.replicas", definition{kind: integer, def: "0", rule: between(0, 2)}),
	streams("rack.aware.assignment.tags", definition{kind: list, rule: distinctNames()}),
	streams("assignor.offload.enable", definition{kind: boolean, def: "true", traits: hidden}),
	streams("task.offset.interval.ms", definition{kind: integer, def: "60000", rule: between(15000, math.MaxInt32), traits: hidden}),
	streams("num.warmup.replicas", definition{kind: integer, def: "2", rule: between(0, 20), traits: hidden}),
	streams("acceptable.recovery.lag", definition{kind: long, def: "10000", rule: atLeast(0), traits: hidden}),
	{name: "streams.assignor.name", kind: str, def: "sticky", rule: oneOf("sticky"), traits: inert, synonyms: []string{"group.streams.assignors"},
		doc: streamsDoc},
}

var groupDefinitions = byName(groupSettings)

const streamsDoc = "For streams groups, which are not served."

func streams(name string, d definition) definition {
	d.name, d.synonyms, d.traits, d.doc = "streams."+name, []string{"group.streams." + name}, d.traits|inert, streamsDoc
	return d
}

// groupDefaults declares the broker settings that give a group setting its default.
func groupDefaults() []definition {
	narrower := map[string]rule{
		"share.record.lock.duration.ms":    between(1000, 3600000),
		"share.delivery.count.limit":       between(2, 10),
		"share.partition.max.record.locks": between(100, 10000),
	}
	var table []definition
	for _, d := range groupSettings {
		if len(d.synonyms) == 0 {
			continue
		}
		if r, ok := narrower[d.name]; ok || d.is(inert) {
			d.rule = r // none for streams groups, whose bounds a Kafka file may have moved
		}
		if matches(d.name, "*.assignment.interval.ms", "*.assignor.offload.enable") {
			d.traits |= dynamic
		}
		if d.name = d.synonyms[0]; d.name == "group.streams.assignors" {
			d.kind = list
		}
		table = append(table, d)
	}
	return table
}

func (r rule) inAnyCase() rule {
	return rule{text: r.text, allows: func(s string) bool { return r.allows(strings.ToLower(s)) }}
}

func rebalanceProtocols() rule {
	known := anyOf("classic", "consumer", "share", "streams")
	return rule{text: known.text + " that includes classic", isSet: true, allows: func(s string) bool {
		return known.allows(s) && slices.Contains(splitList(s), "classic")
	}}.inAnyCase()
}

func assignors(names ...string) rule {
	return rule{text: "a list of " + strings.Join(names, ", ") + ", by name or by Kafka's class", isSet: true, allows: func(s string) bool {
		given := assignorNames(s)
		return len(given) > 0 && !slices.ContainsFunc(given, func(name string) bool { return !slices.Contains(names, name) })
	}}
}

// assignorNames gives Kafka's own assignor classes their short names.
func assignorNames(text string) []string {
	names := splitList(text)
	for i, name := range names {
		if class, ok := strings.CutPrefix(name, "org.apache.kafka.coordinator.group.assignor."); ok {
			names[i] = strings.ToLower(strings.TrimSuffix(class, "Assignor"))
		}
	}
	return distinct(names)
}

func distinctNames() rule {
	return rule{text: "distinct names", allows: func(s string) bool {
		names := splitList(s)
		return !slices.Contains(names, "") && len(distinct(slices.Clone(names))) == len(names)
	}}
}

func deadLetterTopics() rule {
	return rule{
		text:    "a name that does not start with two underscores",
		allows:  func(s string) bool { return !strings.HasPrefix(s, "__") },
		refusal: func(name, _ string) string { return name + ": DLQ topic name must not start with '__'" },
	}
}
