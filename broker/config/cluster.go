package config

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	votersKey         = "controller.quorum.voters"
	rackAwareSelector = "org.apache.kafka.common.replica.RackAwareReplicaSelector"
	leaderSelector    = "org.apache.kafka.common.replica.LeaderSelector"
)

// Cluster is what a node needs to work with others.
type Cluster struct {
	IsBroker, IsController bool
	Voters                 map[int32]string // HOST:PORT by node id
	// ControllerListener is nil if the inter-broker listener serves as that too.
	ControllerListener  *Listener
	InterBrokerListener string
	Brokers             int // 0 if not known beforehand

	HeartbeatInterval, SessionTimeout, ReplicaLagMax time.Duration
	RebalanceInterval                                time.Duration // 0 for never
	ReadFromFollowers, ControlledShutdown            bool
}

func (v values) interBrokerListener() string {
	return cmp.Or(strings.ToUpper(v.text("inter.broker.listener.name")), v.text("security.inter.broker.protocol"))
}

func newCluster(v values) *Cluster {
	c := &Cluster{
		IsBroker: true, Voters: map[int32]string{}, InterBrokerListener: v.interBrokerListener(),
		HeartbeatInterval:  v.duration("broker.heartbeat.interval.ms"),
		SessionTimeout:     v.duration("broker.session.timeout.ms"),
		ReplicaLagMax:      v.duration("replica.lag.time.max.ms"),
		ReadFromFollowers:  v.text("replica.selector.class") == rackAwareSelector,
		ControlledShutdown: v.enabled("controlled.shutdown.enable"),
	}
	if !v.has("broker.session.timeout.ms") { // a file may give only Kafka's longer interval
		c.SessionTimeout = max(c.SessionTimeout, 4*c.HeartbeatInterval)
	}
	if v.has("ottla.cluster.brokers") {
		c.Brokers = int(v.number("ottla.cluster.brokers"))
	}
	if v.enabled("auto.leader.rebalance.enable") {
		c.RebalanceInterval = v.duration("leader.imbalance.check.interval.seconds")
	}
	return c
}

// cluster returns nil if the settings name no voters.
func (l *loader) cluster() *Cluster {
	v, c := l.values, newCluster(l.values)
	l.checkReplication(c)
	if len(v.list(votersKey)) == 0 {
		l.checkAlone()
		return nil
	}
	for _, voter := range v.list(votersKey) {
		idText, addressText, _ := strings.Cut(voter, "@")
		id, idErr := strconv.ParseUint(idText, 10, 31)
		if address, err := parseAddress(addressText); err != nil || idErr != nil {
			l.refuse(votersKey, "%q must have the form ID@HOST:PORT%s", voter, syntaxHint(voter))
		} else if _, twice := c.Voters[int32(id)]; twice {
			l.refuse(votersKey, "names node %d twice; give each voter its own id", id)
		} else {
			c.Voters[int32(id)] = net.JoinHostPort(address.host, strconv.Itoa(address.port))
		}
	}
	_, c.IsController = c.Voters[int32(v.number("node.id"))]
	if roles := v.list("process.roles"); v.has("process.roles") && len(roles) > 0 && !l.anyRefused(votersKey, "node.id", "broker.id") {
		c.IsBroker = slices.Contains(roles, "broker")
		if wanted := slices.Contains(roles, "controller"); wanted && !c.IsController {
			l.refuse(votersKey, "does not name node %s, which process.roles makes a controller; add it, or make it only a broker", v.text("node.id"))
		} else if !wanted && c.IsController {
			l.refuse(votersKey, "names node %s, which process.roles makes no controller; add that role, or change node.id", v.text("node.id"))
		}
	}
	return c
}

// checkAlone refuses settings that describe a larger cluster and not how to find
// it. Started anyway, its nodes would be separate clusters that each look healthy.
func (l *loader) checkAlone() {
	const remedy = "set controller.quorum.voters=ID@HOST:PORT,... on every node"
	v := l.values
	if roles := v.list("process.roles"); len(roles) == 1 {
		l.refuse("process.roles", "a node that is only a %s needs other nodes; %s", roles[0], remedy)
	}
	if n := len(v.list("controller.quorum.bootstrap.servers")); n > 1 {
		l.refuse("controller.quorum.bootstrap.servers", "names %d controllers without their ids; %s", n, remedy)
	}
	if v.has("ottla.cluster.brokers") && v.number("ottla.cluster.brokers") > 1 {
		l.refuse("ottla.cluster.brokers", "asks for several brokers; %s", remedy)
	}
}

// checkReplicasAlone refuses the defaults with which one broker could create no
// topic, or serve no group. They are the only sign that a broker of a
// ZooKeeper cluster gives of the others.
func (l *loader) checkReplicasAlone() {
	for _, key := range []string{"default.replication.factor", "offsets.topic.replication.factor"} {
		if v := l.values; v.text(votersKey) == "" && !l.anyRefused(votersKey) && v.has(key) && v.number(key) > 1 {
			l.refuse(key, "asks for %s brokers, and no setting names the others; set %s=ID@HOST:PORT,... on every node, "+
				"as `ottla migrate` does in a compose file, or use --brokers %[1]s, or for one broker set this to 1", v.text(key), votersKey)
		}
	}
}

func (l *loader) checkReplication(c *Cluster) {
	if c.SessionTimeout < 2*c.HeartbeatInterval && !l.anyRefused("broker.session.timeout.ms", "broker.heartbeat.interval.ms") {
		l.refuse("broker.session.timeout.ms", "is %d, and must be at least twice broker.heartbeat.interval.ms, which is %d; set both",
			c.SessionTimeout.Milliseconds(), c.HeartbeatInterval.Milliseconds())
	}
	if selector := l.values.text("replica.selector.class"); selector != "" && selector != leaderSelector && !c.ReadFromFollowers {
		l.refuse("replica.selector.class", "Ottla cannot load %q; use %s, or remove the setting", selector, rackAwareSelector)
	}
}

// ReplicaWarnings names the defaults that a node which runs alone cannot honour.
func (c *Config) ReplicaWarnings() (warnings []string) {
	for _, key := range []string{"default.replication.factor", "offsets.topic.replication.factor", "transaction.state.log.replication.factor",
		"share.coordinator.state.topic.replication.factor"} {
		if c.Cluster == nil && c.values.has(key) && c.values.number(key) > 1 {
			warnings = append(warnings, fmt.Sprintf(
				"%s: one broker cannot hold %s replicas, so creating a topic with this default will fail; set it to 1", key, c.values.text(key)))
		}
	}
	return warnings
}

// MemberFolder is where, in the data directory, Split puts a broker's own.
func MemberFolder(id int32) string { return fmt.Sprint("broker-", id) }

// Split returns the settings of n brokers that run in one process, with ids and
// ports that count on from c's, and each with a folder in c's data directory.
// The voters' addresses are left empty, until the listeners have their ports.
func (c *Config) Split(n int) ([]*Config, error) {
	if c.Cluster != nil && (len(c.Cluster.Voters) > 1 || !c.Cluster.IsBroker || !c.Cluster.IsController) {
		return nil, fmt.Errorf("%s describes a cluster of separate processes, so it cannot be run as %d brokers in one; remove one of the two", votersKey, n)
	}
	if c.noLogin != nil {
		return nil, c.noLogin
	}
	voters := map[int32]string{c.NodeID: ""}
	if n >= 3 { // two voters would tolerate no failure either
		voters[c.NodeID+1], voters[c.NodeID+2] = "", ""
	}
	var members []*Config
	ports := map[int]bool{}
	for i := range n {
		m := *c
		m.NodeID, m.Listeners, m.Cluster = c.NodeID+int32(i), slices.Clone(c.Listeners), newCluster(c.values)
		m.DataDir = filepath.Join(c.DataDir, MemberFolder(m.NodeID))
		m.Cluster.Voters, m.Cluster.Brokers = voters, n
		m.Security.ToControllers = c.Security.ToBrokers
		_, m.Cluster.IsController = voters[m.NodeID]
		for j := range m.Listeners {
			if err := m.Listeners[j].shift(i, ports); err != nil {
				return nil, err
			}
		}
		m.values = maps.Clone(c.values)
		m.values.set("node.id", fmt.Sprint(m.NodeID))
		m.values.set("broker.id", fmt.Sprint(m.NodeID))
		m.values.set("log.dirs", m.DataDir)
		m.static = m.values
		if i > 0 {
			m.Warnings = nil
		}
		members = append(members, &m)
	}
	return members, nil
}

func (l *Listener) shift(by int, taken map[int]bool) error {
	for _, port := range []*int{&l.Port, &l.AdvertisedPort} {
		if *port != 0 {
			*port += by
		}
	}
	if l.Port != 0 && taken[l.Port] || max(l.Port, l.AdvertisedPort) > math.MaxUint16 {
		return fmt.Errorf("listener %s needs a port for each broker, and %d is not free for that; leave room after each listener's port", l.Name, l.Port)
	}
	taken[l.Port] = true
	return nil
}
