package config

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	imageDataDir     = "/var/lib/ottla"
	secretsDir       = "/etc/kafka/secrets"
	firstGeneratedID = 1001
)

// An image supplies what a Kafka image's entry script would. It only ever adds
// a setting that nothing else gives.
type image struct {
	Environment
	given    map[string]Setting
	defaults []Setting
}

func (e Environment) path(inImage string) string {
	if root := e.variables[rootVariable]; root != "" {
		return filepath.Join(root, inImage)
	}
	return inImage
}

// firstPresent returns the first of an image's paths that exists.
func (e Environment) firstPresent(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(e.path(path)); err == nil {
			return e.path(path)
		}
	}
	return ""
}

// mountedFile is the properties file that the image would find by itself.
func (e Environment) mountedFile() string {
	if e.Dialect == "" {
		return ""
	}
	return e.firstPresent("/bitnami/kafka/config/server.properties", "/mnt/shared/config/server.properties")
}

func newImage(e Environment, settings []Setting) *image {
	m := &image{Environment: e, given: map[string]Setting{}}
	for _, s := range winners(settings) {
		m.given[s.Key] = s
	}
	return m
}

func (m *image) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { _, ok := m.given[key]; return ok })
}

func (m *image) value(key string) string { return m.given[key].Value }

func (m *image) supply(key, value, origin string) {
	if !m.has(key) {
		m.given[key] = Setting{key, value, origin}
		m.defaults = append(m.defaults, m.given[key])
	}
}

func (m *image) supplyDefault(key, value string) {
	origin := "default of the " + string(m.Dialect) + " image"
	if m.InImage {
		origin = "default of the image"
	}
	m.supply(key, value, origin)
}

func (m *image) supplyFrom(key string, names ...string) {
	for _, name := range names {
		if value := m.variables[name]; value != "" {
			m.supply(key, value, name)
		}
	}
}

func (m *image) supplyAll(brokers int) {
	m.supplyListeners()
	if m.Dialect != "" {
		m.supplyDataDir()
		m.supplySecretsDir()
		m.supplyBitnami()
		if role := m.variables["NODE_ROLE"]; role != "" && m.Dialect == Debezium {
			m.supply("process.roles", strings.Replace(role, "combined", "broker,controller", 1), "NODE_ROLE")
		}
		if m.has("process.roles") { // beside ZooKeeper, the images overlook these
			m.supplyFrom("ottla.cluster.id", "CLUSTER_ID", "KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID")
		}
	}
	m.supplyID()
	// The stock file's values, except where they would leave a cluster's offsets on one disk.
	if m.Dialect != "" && m.Dialect != Confluent && brokers <= 1 && !m.has(votersKey) {
		m.supplyDefault("offsets.topic.replication.factor", "1")
		m.supplyDefault("transaction.state.log.replication.factor", "1")
		m.supplyDefault("transaction.state.log.min.isr", "1")
	}
}

func (m *image) supplyListeners() {
	advertised := m.given["advertised.listeners"]
	switch {
	case m.has("listeners"):
	case m.Dialect == Bitnami:
		m.supplyDefault("listeners", "PLAINTEXT://:9092")
	case m.Dialect != Debezium && strings.HasPrefix(advertised.Origin, plainPrefix):
		endpoints, _ := parseEndpoints(advertised.Value) // the loader reports a mistake
		for i, e := range endpoints {
			endpoints[i].host = "0.0.0.0"
			if m.Dialect != "" {
				continue
			}
			// A variable that strays into a shell must not open the broker to the network.
			if endpoints[i].host = "localhost"; net.ParseIP(e.host).IsLoopback() {
				endpoints[i].host = e.host
			} else if e.host != "localhost" {
				m.warnings = append(m.warnings, advertised.Origin+": "+e.name+" is bound on localhost only; set KAFKA_LISTENERS to let other machines in")
			}
		}
		if len(endpoints) > 0 {
			m.supply("listeners", formatEndpoints(endpoints), "derived from "+advertised.Origin)
		}
	case m.Dialect != "":
		m.supplyDefault("host.name", "")
		if host := m.value("host.name"); m.Dialect == Debezium && advertised.Value == "" && (host == "" || endpoint{host: host}.wildcard()) {
			m.supplyDefault("advertised.host.name", ownAddress())
		}
	}
	if m.Dialect == Bitnami && m.value("listeners") == "PLAINTEXT://:9092" {
		m.supplyDefault("advertised.listeners", "PLAINTEXT://:9092")
	}
}

// ownAddress is a container's IPv4 address, or else empty.
func ownAddress() string {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return ""
}

func (m *image) supplyDataDir() {
	if m.has("log.dirs", "log.dir") {
		return
	}
	host, _ := os.Hostname()
	dirs := map[Dialect]string{
		Confluent:    "/var/lib/kafka/data",
		Bitnami:      "/bitnami/kafka/data",
		Wurstmeister: "/kafka/kafka-logs-" + cmp.Or(m.variables["HOSTNAME"], host),
		Debezium:     "/kafka/data/" + cmp.Or(m.value("node.id"), m.value("broker.id"), "1"),
	}
	dir, own := dirs[m.Dialect], brokerDefinitions["log.dir"].def
	if m.InImage {
		// The dialect may be a guess, which one more variable changes. The volume stays where it is.
		choices := []string{dir, dirs[Confluent], dirs[Bitnami]}
		dir, own = imageDataDir, m.path(imageDataDir)
		if i := slices.IndexFunc(choices, m.isOnVolume); i >= 0 {
			dir = choices[i]
		}
	}
	_, used := StoredID(m.path(dir))
	if _, ownUsed := StoredID(own); ownUsed && !used {
		m.supply("log.dirs", own, "the data that is there")
	}
	m.supplyDefault("log.dirs", m.path(dir))
}

// isOnVolume reports whether something is mounted for an old image's data.
func (m *image) isOnVolume(dir string) bool {
	mounts, _ := os.ReadFile(m.path("/proc/self/mounts")) // without it there are no volumes
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if len(fields) > 1 && strings.HasPrefix(dir+"/", fields[1]+"/") && !strings.HasPrefix(imageDataDir, fields[1]) {
			return true
		}
	}
	return false
}

// supplyID stands in for ZooKeeper, which numbered the brokers that had no id.
func (m *image) supplyID() {
	const origin = "generated"
	inCluster, zookeeper := m.value(votersKey) != "", m.has("zookeeper.connect")
	if m.has("node.id") || m.has("broker.id") && m.value("broker.id") != "-1" || m.Dialect == "" && (!inCluster || !zookeeper) {
		return
	}
	dir, _, _ := strings.Cut(cmp.Or(m.value("log.dirs"), m.value("log.dir"), brokerDefinitions["log.dir"].def), ",")
	switch stored, ok := StoredID(strings.TrimSpace(dir)); {
	case ok:
		m.supply("node.id", strconv.Itoa(stored), "the data directory")
	case inCluster && !strings.Contains(m.value("process.roles"), "controller"):
		// A node needs its id to reach the others, so it takes one from what is its alone.
		const choices = 1_000_000
		m.supply("node.id", strconv.Itoa(firstGeneratedID+int(crc32.ChecksumIEEE([]byte(m.addresses()))%choices)), origin)
	case !inCluster && zookeeper && m.Dialect != Debezium:
		m.supply("node.id", strconv.Itoa(firstGeneratedID), origin)
	}
}

func (m *image) addresses() string {
	l := m.probe()
	advertised := l.advertisedEndpoints(l.boundEndpoints())
	for i, e := range advertised {
		advertised[i].host = cmp.Or(e.host, l.hostName())
	}
	return formatEndpoints(advertised)
}

// probe is for reading the settings so far. Its mistakes are found again later.
func (m *image) probe() *loader { return newLoader(slices.Collect(maps.Values(m.given))) }

// StoredID is that of a data directory's node, or of the first of those that Split put in it.
func StoredID(dir string) (id int, found bool) {
	entries, _ := os.ReadDir(dir) // the broker reports a directory that it cannot read
	folders := []string{"."}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "broker-") {
			folders = append(folders, entry.Name())
		}
	}
	for _, folder := range folders {
		var identity struct {
			NodeID int `json:"node_id"`
		}
		if data, err := os.ReadFile(filepath.Join(dir, folder, "ottla.json")); err == nil && json.Unmarshal(data, &identity) == nil && (!found || identity.NodeID < id) {
			id, found = identity.NodeID, true
		}
	}
	return id, found
}

// hasProtocol reports whether a listener's protocol has a word such as SSL.
func (m *image) hasProtocol(word string) bool {
	l := m.probe()
	bound := l.boundEndpoints()
	l.checkProtocols(bound)
	return slices.ContainsFunc(bound, func(e endpoint) bool { return strings.Contains(l.protocols[e.name], word) })
}

// supplySecretsDir follows Confluent's variables that name files of stores and passwords.
func (m *image) supplySecretsDir() {
	usesTLS := m.hasProtocol("SSL")
	for _, file := range []struct{ name, key string }{
		{"KAFKA_SSL_KEYSTORE_FILENAME", "ssl.keystore.location"}, {"KAFKA_SSL_TRUSTSTORE_FILENAME", "ssl.truststore.location"},
		{"KAFKA_SSL_KEYSTORE_CREDENTIALS", "ssl.keystore.password"}, {"KAFKA_SSL_KEY_CREDENTIALS", "ssl.key.password"},
		{"KAFKA_SSL_TRUSTSTORE_CREDENTIALS", "ssl.truststore.password"},
	} {
		switch name := m.variables[file.name]; {
		case name == "":
		case !usesTLS:
			m.skip(file.name, Ignored, "no listener uses TLS")
		case m.has(file.key):
			m.skip(file.name, Ignored, file.key+" outranks it")
		case strings.HasSuffix(file.key, ".location"):
			m.supply(file.key, m.path(secretsDir+"/"+name), file.name)
		default:
			if password, err := readText(m.path(secretsDir + "/" + name)); err == nil {
				m.supply(file.key, password, file.name)
			} else { // without the name, in case it is the password itself
				m.skip(file.name, Refused, "must name a readable file in "+m.path(secretsDir)+" that holds the password")
			}
		}
	}
}
