package migrate

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

const (
	dialectVariable = "OTTLA_DIALECT"
	dataVariable    = "OTTLA_DATA_DIR"
	dataDir         = "/var/lib/ottla"
	plaintext       = "PLAINTEXT"
)

// key names the setting that a broker's variable gives, or is "". It is only as exact as
// the few settings that bear on a migration need: their names are alike in all five images.
func (s *service) key(name string) string {
	rest, prefixed := strings.CutPrefix(name, "KAFKA_")
	if !prefixed && (s.dialect != "debezium" || !slices.Contains(debeziumNames, name)) {
		return ""
	}
	if s.dialect == "bitnami" {
		rest = strings.TrimPrefix(rest, "CFG_")
	}
	if rest == "NODE_ID" {
		return "broker.id"
	}
	return strings.ToLower(strings.ReplaceAll(rest, "_", "."))
}

var debeziumNames = []string{"ZOOKEEPER_CONNECT", "BROKER_ID", "NODE_ID", "NODE_ROLE", "PORT", "ADVERTISED_HOST_NAME", "ADVERTISED_PORT", "CREATE_TOPICS"}

func (s *service) setting(key string) (value string) {
	for _, v := range s.variables {
		if s.key(v.name) == key {
			value = cmp.Or(v.value, value)
		}
	}
	return value
}

// setSetting changes every variable that gives the setting, or else adds one.
func (s *service) setSetting(key, value string) {
	given := slices.DeleteFunc(slices.Clone(s.variables), func(v variable) bool { return s.key(v.name) != key })
	for _, v := range given {
		s.setVariable(v.name, value)
	}
	if len(given) > 0 {
		return
	}
	prefix := "KAFKA_"
	if s.dialect == "bitnami" {
		prefix = "KAFKA_CFG_"
	} else if s.dialect == "debezium" && key == "broker.id" {
		prefix = ""
	}
	s.setVariable(prefix+strings.ToUpper(strings.ReplaceAll(key, ".", "_")), value)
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
