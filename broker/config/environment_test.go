package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func environment(text string) map[string]string {
	all := map[string]string{}
	for _, s := range settings(text) {
		all[s.Key] = s.Value
	}
	return all
}

func loadUnder(t *testing.T, files map[string]string, text string) (c *Config, root string) {
	t.Helper()
	root = t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Flags{Variables: environment(text + "|OTTLA_IMAGE_ROOT=" + root)}.Load()
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return c, root
}

func TestAClientsVariablesChangeNothing(t *testing.T) {
	report, err := Flags{Variables: environment("KAFKA_BOOTSTRAP_SERVERS=k:1|KAFKA_HOME=/opt/kafka|KAFKA_OPTS=-Dkey=hunter2|KAFKA_SASL_PASSWORD=hunter2|" +
		"KAFKA_SECURITY_PROTOCOL=SASL_SSL|KAFKA_SASL_JAAS_CONFIG=hunter2|KAFKA_SSL_KEYSTORE_LOCATION=none|KAFKA_COMPRESSION_TYPE=none|KAFKA_CREATE_TOPICS=true|" +
		"KAFKA_PORT=1|KAFKA_HOST_NAME=k|KAFKA_LOG_DIR=logs|KAFKA_ZOOKEEPER_CONNECT=z|ZOOKEEPER_CONNECT=z|PORT=3000|HOST_NAME=web|NODE_ID=7|CLUSTER_ID=c")}.Check()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(mustLoad(t, ""), report.Config, cmp.AllowUnexported(Config{}, value{}, layers{})); diff != "" {
		t.Error(diff)
	}
	if text := fmt.Sprint(report.Findings); strings.Contains(text, "hunter2") || report.Environment.Topics != nil {
		t.Errorf("topics %v, findings %s", report.Environment.Topics, text)
	}
}

func TestDialects(t *testing.T) {
	const zookeeper, twoListeners = "KAFKA_ZOOKEEPER_CONNECT=z|", "KAFKA_ADVERTISED_LISTENERS=A://a:1,B://b:2|"
	for text, want := range map[string]Dialect{
		"KAFKA_LISTENERS=PLAINTEXT://:1":                          "",
		"OTTLA_IMAGE=true":                                        Confluent,
		"KAFKA_PROCESS_ROLES=broker|KAFKA_NODE_ID=1":              Confluent,
		zookeeper + twoListeners + "KAFKA_ADVERTISED_HOST_NAME=a": Confluent,
		zookeeper + twoListeners + "ALLOW_PLAINTEXT_LISTENER=yes": Confluent,
		zookeeper + "ALLOW_PLAINTEXT_LISTENER=yes":                Bitnami,
		zookeeper + "KAFKA_ADVERTISED_HOST_NAME=a":                Wurstmeister,
		"OTTLA_IMAGE=true|ZOOKEEPER_CONNECT=z":                    Debezium,
		"OTTLA_DIALECT=Bitnami":                                   Bitnami,
	} {
		if got := ReadEnvironment(environment(text)).Dialect; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestVariablesNameTheirSettings(t *testing.T) {
	const key = "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config"
	for _, name := range []string{
		Confluent.Variable(key), Bitnami.Variable(key),
		"KAFKA_CFG_LISTENER_NAME_SASL_SSL_SCRAM-SHA-256_SASL_JAAS_CONFIG",
	} {
		if diff := cmp.Diff([]Setting{{key, "x", name}}, ReadEnvironment(map[string]string{name: " x\r"}).Settings); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBitnamisAliasesOutrankAndOtherPlainNamesWarn(t *testing.T) {
	c, _ := loadUnder(t, nil, "OTTLA_DIALECT=bitnami|KAFKA_CFG_NUM_PARTITIONS=2|KAFKA_NUM_PARTITIONS=3|KAFKA_BROKER_RACK=r|KAFKA_LOGS_DIRS=d|KAFKA_CFG_ADVERTISED_HOST_NAME=old")
	if c.NumPartitions != 3 || c.Rack != "" || c.DataDir != "d" || c.Listeners[0].AdvertisedHost != hostName(t) ||
		!strings.Contains(fmt.Sprint(c.Warnings), "write KAFKA_CFG_BROKER_RACK") {
		t.Errorf("got %+v", c)
	}
}

func TestBitnamisCertificatesAndNodeLogin(t *testing.T) {
	pair := newPair(t, "own")
	certificate := string(pair.CertificatePEM())
	c, _ := loadUnder(t, map[string]string{
		"bitnami/kafka/config/certs/kafka.keystore.pem": certificate, "bitnami/kafka/config/certs/kafka.truststore.pem": certificate,
		"bitnami/kafka/config/certs/kafka.keystore.key": strings.Replace(string(pair.PEM()), certificate, "", 1),
	}, "KAFKA_CFG_LISTENERS=SASL_SSL://:1|KAFKA_CFG_INTER_BROKER_LISTENER_NAME=SASL_SSL|KAFKA_TLS_TYPE=PEM|KAFKA_CLIENT_PASSWORDS=hunter2|"+
		"KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=9@c:1|KAFKA_CFG_SASL_MECHANISM_INTER_BROKER_PROTOCOL=PLAIN")
	listener := c.Security.Listeners["SASL_SSL"]
	if !listener.TLS.Certificate.Leaf.Equal(pair.Leaf) || listener.TLS.Trusted == nil {
		t.Error("the certificates are not in use")
	}
	if diff := cmp.Diff(map[string]string{"user": "hunter2"}, listener.SASL.Mechanisms[0].Passwords); diff != "" || c.Security.ToControllers.Password != "hunter2" {
		t.Errorf("the node logs in with %q; users:\n%s", c.Security.ToControllers.Password, diff)
	}
}

func TestTheImageKeepsDataOnTheVolumeThatIsMounted(t *testing.T) {
	for mount, want := range map[string]string{"/var/lib/ottla": "/var/lib/ottla", "/var": "/var/lib/ottla", "/var/lib/kafka": "/var/lib/kafka/data"} {
		c, root := loadUnder(t, map[string]string{"proc/self/mounts": "overlay / overlay rw 0 0\n/dev/a " + mount + " ext4 rw 0 0\n"}, "OTTLA_IMAGE=true")
		if c.DataDir != filepath.Join(root, want) || c.Listeners[0].Host != "" || c.NodeID != 1 {
			t.Errorf("with %s: node %d in %s, on %v", mount, c.NodeID, c.DataDir, c.Listeners)
		}
	}
}

func TestAnImagesDefaultsYieldToItsFileAndItsData(t *testing.T) {
	const wurstmeister = "KAFKA_ZOOKEEPER_CONNECT=z|KAFKA_ADVERTISED_HOST_NAME=a|HOSTNAME=h"
	if c, _ := loadUnder(t, map[string]string{"mnt/shared/config/server.properties": "log.dir=d\nbroker.id=4"}, wurstmeister); c.NodeID != 4 || c.DataDir != "d" {
		t.Errorf("node %d in %s", c.NodeID, c.DataDir)
	}
	if c, _ := loadUnder(t, map[string]string{"kafka/kafka-logs-h/ottla.json": `{"node_id":7}`}, wurstmeister); c.NodeID != 7 {
		t.Errorf("node %d", c.NodeID)
	}
	if c, _ := loadUnder(t, nil, wurstmeister+"|KAFKA_CONTROLLER_QUORUM_VOTERS=9@c:1|KAFKA_LOG_DIRS=a|OTTLA_DATA_DIR=b"); c.OffsetsTopicReplicationFactor != 0 || c.DataDir != "b" {
		t.Errorf("a cluster keeps %d replicas of its offsets, in %s", c.OffsetsTopicReplicationFactor, c.DataDir)
	}
}

func TestVariablesAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"OTTLA_DIALECT=mine":                                             "OTTLA_DIALECT: must be",
		"HOSTNAME_COMMAND=echo hunter2":                                  "HOSTNAME_COMMAND: is a shell command",
		"KAFKA_ADVERTISED_LISTENERS=A://_{HOSTNAME_COMMAND}:1":           "KAFKA_ADVERTISED_LISTENERS: holds the placeholder _{HOSTNAME_COMMAND}",
		"KAFKA_CFG_NUM_PARTITIONS=3|KAFKA_AUTHORIZER_CLASS_NAME=a":       "KAFKA_AUTHORIZER_CLASS_NAME: asks for security",
		"KAFKA_CFG_NUM_PARTITIONS=3|KAFKA_SSL_CLIENT_AUTH=required":      "KAFKA_SSL_CLIENT_AUTH: asks for security",
		"OTTLA_DIALECT=bitnami|KAFKA_CLIENT_PASSWORDS_FILE=hunter2":      "KAFKA_CLIENT_PASSWORDS_FILE: must name",
		"KAFKA_OTTLA_SASL_USERS=a:b,hunter2":                             "user number 2",
		"KAFKA_LISTENERS=SSL://:1|KAFKA_SSL_KEY_CREDENTIALS=hunter2":     "KAFKA_SSL_KEY_CREDENTIALS: must name",
		"KAFKA_CFG_LISTENERS=SASL_PLAINTEXT://:1|KAFKA_CLIENT_USERS=a,b": "KAFKA_CLIENT_PASSWORDS: must have one",
	} {
		_, err := Flags{Variables: environment("OTTLA_IMAGE=true|OTTLA_IMAGE_ROOT=" + t.TempDir() + "|" + text)}.Load()
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestNearestName(t *testing.T) {
	for key, want := range map[string]string{
		"listenres": "listeners", "NUM_PARTITIONS": "num.partitions", "borker.id": "broker.id", "advertised.listener": "advertised.listeners",
		"colour": "", "host": "", "max.request.size": "",
	} {
		if got := nearestName(key); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestAShellsVariablesLeaveNothingOpen(t *testing.T) {
	for host, want := range map[string]string{"localhost": "localhost", "127.0.0.2": "127.0.0.2", "kafka": "localhost"} {
		c, _ := loadUnder(t, nil, "KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://"+host+":1")
		if l := c.Listeners[0]; l.Host != want || l.Port != 1 || strings.Contains(fmt.Sprint(c.Warnings), "set KAFKA_LISTENERS") != (host != want) {
			t.Errorf("%s: on %v, with the warnings %q", host, l, c.Warnings)
		}
	}
	const name = "KAFKA_SSL_CLIENT_AUTH"
	if diff := cmp.Diff([]Setting{{"ssl.client.auth", "required", name}}, ReadEnvironment(map[string]string{name: "required"}).Settings); diff != "" {
		t.Error(diff)
	}
}

func TestBitnamisWellKnownPasswordIsALastResort(t *testing.T) {
	const cluster = "KAFKA_CFG_LISTENERS=SASL_PLAINTEXT://:1|KAFKA_CFG_INTER_BROKER_LISTENER_NAME=SASL_PLAINTEXT|KAFKA_CFG_NODE_ID=1|" +
		"KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=9@c:1|KAFKA_CFG_SASL_MECHANISM_INTER_BROKER_PROTOCOL=PLAIN|KAFKA_CLIENT_USERS=app"
	c, _ := loadUnder(t, map[string]string{"secret": "a\n"}, cluster+"|KAFKA_CLIENT_PASSWORDS_FILE=/secret|KAFKA_CONTROLLER_USER=node|KAFKA_CONTROLLER_PASSWORD=b")
	if diff := cmp.Diff(map[string]string{"app": "a", "node": "b"}, c.Security.Listeners["SASL_PLAINTEXT"].SASL.Mechanisms[0].Passwords); diff != "" {
		t.Error(diff)
	}
	report, err := Flags{Variables: environment(cluster + "|OTTLA_IMAGE_ROOT=" + t.TempDir())}.Check()
	if err != nil {
		t.Fatal(err)
	}
	for _, said := range []string{fmt.Sprint(report.Findings), fmt.Sprint(report.Config.Warnings)} {
		if strings.Count(said, "well-known password") != 2 {
			t.Errorf("want a word on the clients' password and on the nodes': %s", said)
		}
	}
}

func TestAnotherVariableOrMountLeavesNoDataBehind(t *testing.T) {
	const mounts, identity = "/dev/a /var/lib/kafka/data ext4 rw 0 0\n", `{"node_id":1}`
	c, root := loadUnder(t, map[string]string{"proc/self/mounts": mounts}, "OTTLA_IMAGE=true|KAFKA_CREATE_TOPICS=a:1:1")
	if c.DataDir != filepath.Join(root, "/var/lib/kafka/data") {
		t.Errorf("the data is in %s, beside the volume", c.DataDir)
	}
	c, root = loadUnder(t, map[string]string{"proc/self/mounts": mounts, "var/lib/ottla/ottla.json": identity}, "OTTLA_IMAGE=true")
	if c.DataDir != filepath.Join(root, "/var/lib/ottla") {
		t.Errorf("a new mount moved the data to %s", c.DataDir)
	}
	_, root = loadUnder(t, map[string]string{"ottla-data/ottla.json": identity}, "")
	t.Chdir(root)
	if c, _ = loadUnder(t, nil, "KAFKA_ZOOKEEPER_CONNECT=z|KAFKA_BROKER_ID=1"); c.DataDir != "./ottla-data" {
		t.Errorf("a shell's variables moved the data to %s", c.DataDir)
	}
}
