package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"strings"
	"time"

	"github.com/ottla/ottla/broker/config"
)

// A shape is a simulated cluster's make-up.
type shape struct {
	// roles has a letter for each node, from id 1 on: b for a broker, c for a
	// controller, and x for both.
	roles            string
	replicas, minISR int
	fsync            bool
	// ownControllerPort is false if voters are reached on their inter-broker listeners.
	ownControllerPort bool
	rebalanceSeconds  int
	lagMs             int
	latencyMicros     int
	cleanerBackoffMs  int
}

const (
	brokerPort     = 9092
	controllerPort = 9093
)

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func newShape(random *rand.Rand) shape {
	s := shape{
		roles:    pick(random, "xxx", "xxx", "xxx", "xxc", "cxx", "xxxb", "cxxb", "cbb", "xbb", "cccbb", "xxxbb", "xxxxx"),
		replicas: pick(random, 2, 3, 3), minISR: 2, fsync: random.IntN(4) > 0, ownControllerPort: pick(random, true, false),
		rebalanceSeconds: pick(random, 2, 300), lagMs: pick(random, 1000, 3000, 30000), latencyMicros: pick(random, 100, 1000, 5000),
		cleanerBackoffMs: pick(random, 200, 500, 2000),
	}
	if s.replicas = min(s.replicas, len(s.nodes("bx"))); s.replicas == 2 {
		s.minISR = pick(random, 1, 2)
	}
	return s
}

func (s shape) latency() time.Duration { return time.Duration(s.latencyMicros) * time.Microsecond }

// nodes returns the ids of those that have one of the roles.
func (s shape) nodes(roles string) (ids []int32) {
	for i, role := range s.roles {
		if strings.ContainsRune(roles, role) {
			ids = append(ids, int32(i+1))
		}
	}
	return ids
}

// clientsID stands for the clients' host where a node's id would.
const clientsID = 100

func ipOf(id int32) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(id)}) }

func addressOf(id, port int32) string { return joinAddress(ipOf(id).String(), port) }

func (s shape) config(id int32) (*config.Config, error) {
	var voters, listeners, roles []string
	for _, voter := range s.nodes("cx") {
		port := int32(brokerPort)
		if s.ownControllerPort || s.roles[voter-1] == 'c' {
			port = controllerPort
		}
		if voters = append(voters, fmt.Sprint(voter, "@", addressOf(voter, port))); voter == id {
			if roles = append(roles, "controller"); port == controllerPort {
				listeners = append(listeners, "CONTROLLER://"+addressOf(id, port))
			}
		}
	}
	if s.roles[id-1] != 'c' {
		roles, listeners = append(roles, "broker"), append(listeners, "PLAINTEXT://"+addressOf(id, brokerPort))
	}
	all := groupSettings(s.replicas, s.minISR)
	maps.Copy(all, map[string]any{
		"node.id": id, "process.roles": strings.Join(roles, ","), "listeners": strings.Join(listeners, ","),
		"controller.quorum.voters": strings.Join(voters, ","), "controller.listener.names": "CONTROLLER",
		"ottla.fsync": s.fsync, "min.insync.replicas": s.minISR, "replica.lag.time.max.ms": s.lagMs,
		"offsets.topic.num.partitions": partitions, "offsets.topic.replication.factor": s.replicas, "log.roll.ms": 1000,
		"transaction.state.log.num.partitions": partitions, "transaction.state.log.replication.factor": s.replicas,
		"transaction.state.log.min.isr":                               s.minISR,
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
		// Tombstones and markers expire well within an outage.
		"log.cleaner.backoff.ms": s.cleanerBackoffMs, "log.cleaner.delete.retention.ms": 500, "log.cleaner.min.cleanable.ratio": 0.01,
		"leader.imbalance.check.interval.seconds": s.rebalanceSeconds, "auto.create.topics.enable": false,
	})
	var settings []config.Setting
	for key, value := range all {
		settings = append(settings, config.Setting{Key: key, Value: fmt.Sprint(value)})
	}
	return config.Load(settings)
}
