package migrate

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"github.com/ottla/ottla/broker/config"
)

const (
	dialectVariable = "OTTLA_DIALECT"
	dataVariable    = "OTTLA_DATA_DIR"
	dataDir         = "/var/lib/ottla"
	plaintext       = "PLAINTEXT"
)

// environment is what Ottla will make of a broker's variables.
func (s *service) environment() config.Environment {
	all := map[string]string{dialectVariable: s.dialect}
	for _, v := range s.variables {
		all[v.name] = v.value
	}
	return config.ReadEnvironment(all)
}

func (s *service) setting(key string) (value string) {
	for _, given := range s.environment().Settings {
		if given.Key == key || given.Key == "node.id" && key == "broker.id" {
			value = given.Value
		}
	}
	return value
}

// key spells a variable's name like a setting's. Unlike environment, it covers
// variables that are empty or outranked, and those of the images' scripts.
func (s *service) key(name string) string {
	rest, prefixed := strings.CutPrefix(name, "KAFKA_")
	if !prefixed && (s.dialect != "debezium" || !slices.Contains([]string{"ZOOKEEPER_CONNECT", "BROKER_ID", "NODE_ID", "CREATE_TOPICS"}, name)) {
		return ""
	}
	if rest = strings.TrimPrefix(rest, "CFG_"); rest == "NODE_ID" {
		return "broker.id"
	}
	return strings.ToLower(strings.ReplaceAll(rest, "_", "."))
}

// setSetting changes every variable that gives the setting, or else adds one.
func (s *service) setSetting(key, value string) {
	given := slices.DeleteFunc(slices.Clone(s.variables), func(v variable) bool { return s.key(v.name) != key })
	for _, v := range given {
		s.setVariable(v.name, value)
	}
	switch {
	case len(given) > 0:
	case s.dialect == "debezium" && key == "broker.id":
		s.setVariable("BROKER_ID", value)
	default:
		s.setVariable(s.environment().Dialect.Variable(key), value)
	}
}

// id is "" where ZooKeeper would have generated one.
func (s *service) id() string {
	if id := s.setting("broker.id"); id != "-1" {
		return id
	}
	return ""
}

func (s *service) advertises() bool {
	return slices.ContainsFunc(s.variables, func(v variable) bool {
		return strings.HasSuffix(v.name, "ADVERTISED_LISTENERS") && strings.HasPrefix(v.name, "KAFKA_") && !strings.HasPrefix(v.name, "KAFKA_REST") ||
			v.name == "KAFKA_ADVERTISED_HOST_NAME"
	})
}

// A listener is one that a broker advertises.
type listener struct{ name, protocol, host, port string }

func (l listener) address() string { return net.JoinHostPort(l.host, l.port) }

func (l listener) isLoopback() bool { return l.host == "localhost" || net.ParseIP(l.host).IsLoopback() }

func (s *service) listeners() (all []listener) {
	list := cmp.Or(s.setting("advertised.listeners"), s.setting("listeners"))
	if list == "" {
		port := cmp.Or(s.setting("advertised.port"), s.setting("port"), "9092")
		return []listener{{plaintext, plaintext, cmp.Or(s.setting("advertised.host.name"), s.name), port}}
	}
	for item := range strings.SplitSeq(list, ",") {
		name, address, _ := strings.Cut(strings.TrimSpace(item), "://")
		if host, port, err := net.SplitHostPort(address); err == nil {
			name = strings.ToUpper(name)
			all = append(all, listener{name, s.protocol(name), cmp.Or(host, s.name), port})
		}
	}
	return all
}

func (s *service) protocol(listener string) string {
	for item := range strings.SplitSeq(strings.ToUpper(s.setting("listener.security.protocol.map")), ",") {
		if name, protocol, _ := strings.Cut(item, ":"); strings.TrimSpace(name) == listener {
			return strings.TrimSpace(protocol)
		}
	}
	return listener
}

func (s *service) interBrokerListener() string {
	return strings.ToUpper(cmp.Or(s.setting("inter.broker.listener.name"), s.setting("security.inter.broker.protocol"), plaintext))
}

// bootstrapListener is the one that suits other containers best: reachable, and then without a login.
func (s *service) bootstrapListener() listener {
	best, bestRank := listener{plaintext, plaintext, s.name, "9092"}, -1
	for _, l := range s.listeners() {
		rank := 0
		for _, good := range []bool{!l.isLoopback(), l.protocol == plaintext, l.name == s.interBrokerListener()} {
			if rank *= 2; good {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank = l, rank
		}
	}
	return best
}
