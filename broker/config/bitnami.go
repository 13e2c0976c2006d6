package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// bitnamiAliases are the settings that Bitnami's image also reads without CFG_.
var bitnamiAliases = []string{
	"ottla.*", "broker.id", "node.id", "listeners", "advertised.listeners", "listener.security.protocol.map", "inter.broker.listener.name",
	"auto.create.topics.enable", "delete.topic.enable", "num.partitions", "num.*.threads*", "default.replication.factor",
	"offsets.topic.replication.factor", "transaction.state.log.min.isr", "transaction.state.log.replication.factor",
	"log.dirs", "log.flush.interval.*", "log.retention.bytes", "log.retention.hours", "log.segment.bytes",
	"message.max.bytes", "socket.request.max.bytes", "ssl.endpoint.identification.algorithm",
}

var bitnamiRenames = map[string]string{"LOGS_DIRS": "log.dirs", "SEGMENT_BYTES": "log.segment.bytes", "MAX_MESSAGE_BYTES": "message.max.bytes"}

func (m *image) supplyBitnami() {
	m.readBitnamiPasswordFiles()
	if m.Dialect == Bitnami && m.hasProtocol("SASL") {
		m.supplyBitnamiUsers()
	} else {
		m.skipBitnami("SASL", "CLIENT_USERS", "CLIENT_PASSWORDS", "BROKER_USER", "BROKER_PASSWORD", "INTER_BROKER_USER", "INTER_BROKER_PASSWORD",
			"CONTROLLER_USER", "CONTROLLER_PASSWORD")
	}
	if m.Dialect == Bitnami && m.hasProtocol("SSL") {
		m.supplyBitnamiCertificates()
	} else {
		m.skipBitnami("TLS", "CERTIFICATE_PASSWORD", "TLS_TYPE", "TLS_CLIENT_AUTH")
	}
}

// readBitnamiPasswordFiles follows NAME_FILE, which outranks NAME.
func (m *image) readBitnamiPasswordFiles() {
	for _, name := range []string{"KAFKA_CLIENT_PASSWORDS", "KAFKA_INTER_BROKER_PASSWORD", "KAFKA_CONTROLLER_PASSWORD", "KAFKA_CERTIFICATE_PASSWORD"} {
		path := m.variables[name+"_FILE"]
		if path == "" {
			continue
		}
		if m.Dialect != Bitnami {
			m.skip(name+"_FILE", Ignored, "counts only among Bitnami's variables")
		} else if text, err := readText(m.path(path)); err != nil || strings.TrimSpace(text) == "" {
			m.skip(name+"_FILE", Refused, "must name a readable file that holds the password")
		} else {
			m.variables[name] = strings.TrimSpace(text)
		}
	}
}

// warnOfStockPassword tells both serve and check.
func (m *image) warnOfStockPassword(name string) {
	const note = "is unset, so Bitnami's well-known password lets clients in"
	m.skip(name, Applied, note)
	m.warnings = append(m.warnings, name+": "+note)
}

func (m *image) skipBitnami(feature string, names ...string) {
	for _, name := range names {
		if m.variables.hasAny(plainPrefix, name) {
			m.skip(plainPrefix+name, Ignored, "counts only among Bitnami's variables, for a listener with "+feature)
		}
	}
}

// writesItself is true of the JAAS file that Bitnami's image makes from its users.
func (e Environment) writesItself(jaasPath string) bool {
	return e.Dialect == Bitnami && strings.HasPrefix(jaasPath, "/opt/bitnami/") && e.firstPresent(jaasPath) == ""
}

func (m *image) supplyBitnamiUsers() {
	const stockUser, stockPassword = "user", "bitnami"
	v := m.variables
	m.supplyDefault("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512")
	if path := m.firstPresent("/bitnami/kafka/config/kafka_jaas.conf", "/opt/bitnami/kafka/config/kafka_jaas.conf"); path != "" {
		m.supplyDefault(JAASFileKey, path)
	}
	hasJAAS := m.has(JAASFileKey)
	for key := range m.given {
		hasJAAS = hasJAAS || strings.HasSuffix(key, ".sasl.jaas.config")
	}
	split := func(list string) []string {
		return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' })
	}
	names, passwords := cmp.Or(v["KAFKA_CLIENT_USERS"], v["KAFKA_BROKER_USER"]), cmp.Or(v["KAFKA_CLIENT_PASSWORDS"], v["KAFKA_BROKER_PASSWORD"])
	if names != "" || !hasJAAS {
		users, words := split(cmp.Or(names, stockUser)), split(cmp.Or(passwords, stockPassword))
		if len(users) != len(words) {
			m.skip("KAFKA_CLIENT_PASSWORDS", Refused, "must have one password for each of KAFKA_CLIENT_USERS")
			return
		}
		for i := range users {
			users[i] += ":" + words[i]
		}
		if passwords == "" && !m.has(usersKey) {
			m.warnOfStockPassword("KAFKA_CLIENT_PASSWORDS")
		}
		m.supply(usersKey, strings.Join(users, ","), "KAFKA_CLIENT_USERS")
	}
	name, password := v["KAFKA_INTER_BROKER_USER"], v["KAFKA_INTER_BROKER_PASSWORD"]
	if password == "" && v["KAFKA_CONTROLLER_PASSWORD"] != "" { // nodes have one login for both kinds of listener
		name, password = cmp.Or(v["KAFKA_CONTROLLER_USER"], "controller_user"), v["KAFKA_CONTROLLER_PASSWORD"]
	} else if v.hasAny(plainPrefix, "CONTROLLER_PASSWORD") {
		m.skip("KAFKA_CONTROLLER_PASSWORD", Ignored, "nodes log in to controllers with KAFKA_INTER_BROKER_PASSWORD too")
	}
	name = cmp.Or(name, stockUser)
	// A lone broker logs in nowhere, and so need not admit the well-known password.
	if password != "" || !hasJAAS && m.has(votersKey) {
		login := name + ":" + cmp.Or(password, stockPassword)
		for client := range strings.SplitSeq(m.value(usersKey), ",") {
			if password == "" && strings.HasPrefix(client, name+":") { // one name has one password
				login = client
			}
		}
		if password == "" && login == name+":"+stockPassword && !m.has(nodeUserKey) {
			m.warnOfStockPassword("KAFKA_INTER_BROKER_PASSWORD")
		}
		m.supply(nodeUserKey, login, "KAFKA_INTER_BROKER_USER")
	}
}

func (m *image) supplyBitnamiCertificates() {
	find := func(name string) string {
		return m.firstPresent("/bitnami/kafka/config/certs/"+name, "/opt/bitnami/kafka/config/certs/"+name)
	}
	ending := ".jks"
	if strings.EqualFold(m.variables["KAFKA_TLS_TYPE"], "PEM") {
		ending = ".pem"
	}
	store := cmp.Or(find("kafka.keystore"+ending), m.path("/bitnami/kafka/config/certs/kafka.keystore"+ending))
	key, keyErr := readText(find("kafka.keystore.key"))
	chain, chainErr := readText(store)
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Keys(m.given)), func(key string) bool { return matches(key, "*ssl.keystore.location", "*ssl.keystore.key") }):
	case ending == ".pem" && keyErr == nil && chainErr == nil:
		m.supplyDefault("ssl.keystore.key", key)
		m.supplyDefault("ssl.keystore.certificate.chain", chain)
	default:
		m.supplyDefault("ssl.keystore.location", store)
	}
	if trusted := find("kafka.truststore" + ending); trusted != "" && !m.has("ssl.truststore.certificates") {
		m.supplyDefault("ssl.truststore.location", trusted)
	}
	m.supplyFrom("ssl.key.password", "KAFKA_CERTIFICATE_PASSWORD")
	if ending == ".jks" {
		m.supplyFrom("ssl.keystore.password", "KAFKA_CERTIFICATE_PASSWORD")
		m.supplyFrom("ssl.truststore.password", "KAFKA_CERTIFICATE_PASSWORD")
	}
	m.supplyFrom("ssl.client.auth", "KAFKA_TLS_CLIENT_AUTH")
	m.supplyDefault("ssl.client.auth", "required")
}
