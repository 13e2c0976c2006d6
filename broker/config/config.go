// Package config turns a properties file, the environment and flags into one
// validated value, and answers every question about broker, topic and group settings.
//
// A setting is declared once, in a table such as brokerSettings. Validation,
// DescribeConfigs and docs/configuration.md all come from those tables.
//
// Load neither binds nor creates anything. It refuses a security setting that
// it cannot honour, and repeats only the values of settings that are declared
// not to be secret. A Config is not changed by its methods, so it is safe for
// concurrent use.
package config

import "time"

// Config is what one broker runs with. No duration exceeds a century, so any
// of them can be added to the current time.
type Config struct {
	NodeID     int32
	Rack       string
	ClusterID  string // empty: the data directory's, or a new one
	DataDir    string
	Fsync      bool
	RepairLogs bool

	Listeners []Listener // those that serve clients; empty on a node that is only a controller
	// Cluster is nil for a node that runs alone.
	Cluster *Cluster

	AutoCreateTopics         bool
	DeleteTopicEnable        bool
	NumPartitions            int32
	DefaultReplicationFactor int16

	OffsetsTopicPartitions        int32
	OffsetsTopicReplicationFactor int16 // 0 if unset
	OffsetsTopicSegmentBytes      int32

	GroupMinSessionTimeout        time.Duration
	GroupMaxSessionTimeout        time.Duration
	GroupInitialRebalanceDelay    time.Duration
	OffsetsRetention              time.Duration
	OffsetsRetentionCheckInterval time.Duration
	OffsetsCommitTimeout          time.Duration
	GroupMaxSize                  int
	OffsetMetadataMaxBytes        int

	Groups       Groups
	ShareState   ShareState
	Transactions Transactions

	MaxRequestBytes        int
	FetchMaxBytes          int
	FetchSessionSlots      int
	ConnectionsMaxIdle     time.Duration // always positive
	RetentionCheckInterval time.Duration
	ProducerIDExpiration   time.Duration
	VerifyTransactions     bool

	Cleaner Cleaner

	Security Security
	Limits   Limits
	HTTP     HTTP

	Warnings []string // for the caller to log

	values   values // in effect
	static   values // as the broker started
	dynamic  layers
	group    Group // of one with no settings of its own
	replicas int   // see ForReplicas
	// noLogin is why a node that runs alone could not log in to others.
	noLogin error
}

// Load validates settings, of which a later one replaces an earlier one with
// the same key. Its error lists every mistake, one to a line.
func Load(settings []Setting) (*Config, error) { return newLoader(settings).load() }

func (l *loader) load() (*Config, error) {
	l.reconcileNodeID()
	cluster := l.cluster()
	l.checkTopicDefaults()
	l.checkSessionTimeouts()
	l.settleGroupIntervals()
	l.checkGroupSettings()
	listeners, dataDir := l.listeners(cluster), l.dataDir()
	var bound []string
	for _, listener := range listeners {
		bound = append(bound, listener.Name)
	}
	if cluster != nil && cluster.ControllerListener != nil {
		bound = append(bound, cluster.ControllerListener.Name)
	}
	if l.shortcuts.TLS && cluster != nil && (len(cluster.Voters) > 1 || !cluster.IsBroker || !cluster.IsController) {
		l.refuse(votersKey, "names other processes, which would not trust the authority that --tls makes; give each node ssl.keystore.location instead")
	}
	security, noLogin := l.security(bound, cluster)
	limits, http := l.limits(bound), l.http(listeners, bound, security)
	if err := l.err(); err != nil {
		return nil, err
	}
	c := newConfig(l.values)
	c.Listeners, c.Cluster, c.DataDir, c.Warnings = listeners, cluster, dataDir, l.warnings
	c.Security, c.Limits, c.HTTP, c.noLogin = security, limits, http, noLogin
	return c, nil
}

func newConfig(v values) *Config {
	c := &Config{
		NodeID:     int32(v.number("node.id")),
		Rack:       v.text("broker.rack"),
		ClusterID:  v.text("ottla.cluster.id"),
		Fsync:      v.enabled("ottla.fsync"),
		RepairLogs: v.enabled("ottla.log.repair"),

		AutoCreateTopics:         v.enabled("auto.create.topics.enable"),
		DeleteTopicEnable:        v.enabled("delete.topic.enable"),
		NumPartitions:            int32(v.number("num.partitions")),
		DefaultReplicationFactor: int16(v.number("default.replication.factor")),

		OffsetsTopicPartitions:   int32(v.number("offsets.topic.num.partitions")),
		OffsetsTopicSegmentBytes: int32(v.number("offsets.topic.segment.bytes")),

		GroupMinSessionTimeout:        v.duration("group.min.session.timeout.ms"),
		GroupMaxSessionTimeout:        v.duration("group.max.session.timeout.ms"),
		GroupInitialRebalanceDelay:    v.duration("group.initial.rebalance.delay.ms"),
		OffsetsRetention:              v.duration("offsets.retention.minutes"),
		OffsetsRetentionCheckInterval: v.duration("offsets.retention.check.interval.ms"),
		OffsetsCommitTimeout:          v.duration("offsets.commit.timeout.ms"),
		GroupMaxSize:                  int(v.number("group.max.size")),
		OffsetMetadataMaxBytes:        int(v.number("offset.metadata.max.bytes")),

		Groups:       newGroups(v),
		ShareState:   newShareState(v),
		Transactions: newTransactions(v),

		MaxRequestBytes:        int(v.number("socket.request.max.bytes")),
		FetchMaxBytes:          int(v.number("fetch.max.bytes")),
		FetchSessionSlots:      int(v.number("max.incremental.fetch.session.cache.slots")),
		ConnectionsMaxIdle:     v.duration("connections.max.idle.ms"),
		RetentionCheckInterval: v.duration("log.retention.check.interval.ms"),
		ProducerIDExpiration:   v.duration("producer.id.expiration.ms"),
		VerifyTransactions:     v.enabled("transaction.partition.verification.enable"),

		Cleaner: newCleaner(v),

		values: v, static: v, group: defaultGroup(v),
	}
	if v.has("offsets.topic.replication.factor") {
		c.OffsetsTopicReplicationFactor = int16(v.number("offsets.topic.replication.factor"))
	}
	return c
}
