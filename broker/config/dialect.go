package config

import (
	"maps"
	"slices"
	"strings"
)

// A Dialect is one Kafka image's way to give settings as variables.
type Dialect string

// The dialects. Apache's image speaks Confluent's.
const (
	Confluent    Dialect = "Confluent"
	Bitnami      Dialect = "Bitnami"
	Wurstmeister Dialect = "wurstmeister"
	Debezium     Dialect = "Debezium"
)

// Ottla's own variables.
const (
	imageVariable   = "OTTLA_IMAGE"
	dialectVariable = "OTTLA_DIALECT"
	dataDirVariable = "OTTLA_DATA_DIR"
	rootVariable    = "OTTLA_IMAGE_ROOT"
)

const (
	plainPrefix   = "KAFKA_"
	bitnamiPrefix = "KAFKA_CFG_"
)

var dialectsByName = map[string]Dialect{
	"confluent": Confluent, "apache": Confluent, "bitnami": Bitnami, "wurstmeister": Wurstmeister, "debezium": Debezium,
}

// Variable names the one that gives a setting.
func (d Dialect) Variable(key string) string {
	name := strings.ToUpper(strings.NewReplacer(".", "_", "_", "__", "-", "___").Replace(key))
	if d == Bitnami {
		return bitnamiPrefix + name
	}
	return plainPrefix + name
}

// keyOf takes a variable's name without its prefix. Only Confluent's image has
// the doubled underscores, but in the others they could name no setting.
func (d Dialect) keyOf(name string) string {
	key := strings.NewReplacer("___", "-", "__", "_", "_", ".").Replace(strings.ToLower(name))
	if d == Bitnami {
		return strings.NewReplacer(".sasl.ssl.", ".sasl_ssl.", ".sasl.plaintext.", ".sasl_plaintext.").Replace(key)
	}
	return key
}

// variables are trimmed, and lack those that Kubernetes injects.
type variables map[string]string

func (v variables) names() []string { return slices.Sorted(maps.Keys(v)) }

func (v variables) hasAny(prefix string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return v[prefix+name] != "" })
}

func (v variables) hasSetting(names ...string) bool {
	return v.hasAny(plainPrefix, names...) || v.hasAny(bitnamiPrefix, names...)
}

func (v variables) hasPrefix(prefix string) bool {
	return slices.ContainsFunc(v.names(), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// listsTopics is false of an application's own switch, such as KAFKA_CREATE_TOPICS=true.
func (v variables) listsTopics(name string) bool { return strings.Contains(v[name], ":") }

func (v variables) hasDebeziumNames() bool {
	return v.hasAny("", "BROKER_ID", "ADVERTISED_HOST_NAME", "ADVERTISED_PORT", "NODE_ROLE") || v.listsTopics("CREATE_TOPICS")
}

// describeBroker demands both a cluster and a place in it, as every image does.
// ZooKeeper's address alone is in the environment of old clients too.
func (v variables) describeBroker() bool {
	cluster := v.hasSetting("ZOOKEEPER_CONNECT", "PROCESS_ROLES", "CONTROLLER_QUORUM_VOTERS") || v["ZOOKEEPER_CONNECT"] != ""
	place := v.hasSetting("BROKER_ID", "NODE_ID", "LISTENERS", "ADVERTISED_LISTENERS", "ADVERTISED_HOST_NAME", "ADVERTISED_PORT")
	return cluster && (place || v.listsTopics("KAFKA_CREATE_TOPICS") || v.hasDebeziumNames() || v.hasAny("", "ALLOW_PLAINTEXT_LISTENER", "HOSTNAME_COMMAND"))
}

// guessDialect allows for files that mix them: a variable that is copied from
// another image's example does nothing, and so stays.
func (v variables) guessDialect() Dialect {
	advertised := v["KAFKA_ADVERTISED_LISTENERS"]
	derives := advertised != "" && !v.hasSetting("LISTENERS")
	onlyPlaintext := strings.HasPrefix(advertised, plaintext+"://") && !strings.Contains(advertised, ",")
	switch {
	case v.hasAny(bitnamiPrefix, "ZOOKEEPER_CONNECT", "PROCESS_ROLES", "CONTROLLER_QUORUM_VOTERS", "LISTENERS", "ADVERTISED_LISTENERS"):
		return Bitnami
	case !v.hasSetting("ZOOKEEPER_CONNECT") && (v["ZOOKEEPER_CONNECT"] != "" || v.hasDebeziumNames()):
		return Debezium
	case (v["ALLOW_PLAINTEXT_LISTENER"] != "" || v.hasPrefix(bitnamiPrefix)) && (!derives || onlyPlaintext):
		return Bitnami
	case !derives && (v.hasSetting("ADVERTISED_HOST_NAME", "ADVERTISED_PORT", "CREATE_TOPICS") || v.hasAny("", hookVariables...)):
		return Wurstmeister
	}
	return Confluent
}
