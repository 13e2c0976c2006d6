package image

import (
	"slices"
	"strings"
)

// A module is what one of Testcontainers' Kafka modules does to a container:
// its variables, the script that it copies in, and the line that it waits for.
type module struct {
	env    []string
	shell  string
	script []string
	ready  string
}

const (
	confluent = "{root}/etc/confluent/docker/"

	advertise     = "export KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://{host}:{port1},BROKER://{host}:{port2}"
	emptyEnsure   = "echo >" + confluent + "ensure"
	sourceConfig  = ". " + confluent + "bash-config"
	dropZooKeeper = "sed -i /KAFKA_ZOOKEEPER_CONNECT/d " + confluent + "configure"
	appendFormat  = `echo 'kafka-storage format --ignore-formatted -c /etc/kafka/kafka.properties -t "$(kafka-storage random-uuid)"' >>` + confluent + "configure"
)

func moduleEnv(more ...string) []string {
	return append([]string{
		"KAFKA_LISTENERS=PLAINTEXT://{host}:{port1},BROKER://{host}:{port2}",
		"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
		"KAFKA_INTER_BROKER_LISTENER_NAME=BROKER",
		"KAFKA_BROKER_ID=1",
		"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1",
		"KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS=1",
		"KAFKA_LOG_FLUSH_INTERVAL_MESSAGES=9223372036854775807",
		"KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0",
	}, more...)
}

func kraftEnv(more ...string) []string {
	return append(moduleEnv(
		"KAFKA_LISTENERS=PLAINTEXT://{host}:{port1},BROKER://{host}:{port2},CONTROLLER://{host}:{port3}",
		"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"KAFKA_NODE_ID=1",
		"KAFKA_PROCESS_ROLES=broker,controller",
		"KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER",
		"KAFKA_CONTROLLER_QUORUM_VOTERS=1@{host}:{port3}",
	), more...)
}

func modules() map[string]module {
	const clusterID = "CLUSTER_ID=kq3vT0b1RrO5c2Xy8mWd_A"
	zooKeeperEnv := moduleEnv("KAFKA_ZOOKEEPER_CONNECT={host}:{port4}", "KAFKA_CONFLUENT_SUPPORT_METRICS_ENABLE=false")
	return map[string]module{
		"Java and Node with ZooKeeper": {zooKeeperEnv, "bash",
			[]string{advertise, emptyEnsure, startZooKeeper + " &", confluent + "run"}, zooKeeperReady},
		"Java with Confluent's image": {kraftEnv(clusterID), "bash",
			[]string{advertise, confluent + "run"}, kraftReady},
		"Java with Apache's image": {kraftEnv(clusterID,
			"KAFKA_LISTENERS=TC-0://{host}:{port4},PLAINTEXT://{host}:{port1},BROKER://{host}:{port2},CONTROLLER://{host}:{port3}",
			"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=TC-0:PLAINTEXT,BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"), "bash",
			[]string{advertise + ",TC-0://{host}:{port4}", "{root}/etc/kafka/docker/run"}, kraftReady},
		"Go": {kraftEnv("KAFKA_REST_BOOTSTRAP_SERVERS=PLAINTEXT://{host}:{port1}"), "bash",
			[]string{sourceConfig, advertise, dropZooKeeper, appendFormat, emptyEnsure, confluent + "configure", confluent + "launch"}, kraftReady},
		"Python with ZooKeeper": {zooKeeperEnv, "sh",
			[]string{startZooKeeper + " &", advertise, sourceConfig, confluent + "configure", confluent + "launch"}, zooKeeperReady},
		"Python with KRaft": {kraftEnv(clusterID), "sh",
			[]string{dropZooKeeper, appendFormat, advertise, sourceConfig, confluent + "configure", confluent + "launch"}, pythonKRaftReady},
		"Node with KRaft": {kraftEnv(clusterID), "bash",
			[]string{advertise, emptyEnsure, dropZooKeeper, appendFormat, confluent + "run"}, kraftReady},
	}
}

func (m module) start(c *container) *process {
	c.setenv(m.env...)
	c.write("/starter.sh", strings.Join(m.script, "\n"))
	p := c.start(m.shell + " {root}/starter.sh")
	p.awaitLog(m.ready)
	return p
}

func (m module) test(c *container) {
	p := m.start(c)
	c.succeeds("echo hello | kafka-console-producer --bootstrap-server PLAINTEXT://{host}:{port1} --topic greetings", "")
	c.succeeds("kafka-console-consumer --bootstrap-server {host}:{port1} --topic greetings --from-beginning --max-messages 1", "hello")
	if slices.Contains(m.script, startZooKeeper+" &") {
		c.succeeds(awaitZooKeeperPort, "")
	}
	if slices.Contains(m.script, appendFormat) {
		p.awaitLog("Nothing needs formatting")
	}
}

// Node's module adds its SCRAM user by formatting, and names a variable with hyphens.
func testFormatWithSCRAM(c *container) {
	const loginModule = "org.apache.kafka.common.security.scram.ScramLoginModule required"
	module{kraftEnv(
		"KAFKA_LISTENERS=SECURE://{host}:{port4},PLAINTEXT://{host}:{port1},BROKER://{host}:{port2},CONTROLLER://{host}:{port3}",
		"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=SECURE:SASL_PLAINTEXT,BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"KAFKA_SASL_ENABLED_MECHANISMS=SCRAM-SHA-512",
		"KAFKA_LISTENER_NAME_SECURE_SCRAM-SHA-512_SASL_JAAS_CONFIG="+loginModule+";",
	), "bash", []string{
		advertise + ",SECURE://{host}:{port4}",
		`echo 'kafka-storage format -t id --add-scram "SCRAM-SHA-512=[name=app,password=s3cret=]"' >>` + confluent + "configure",
		confluent + "run",
	}, kraftReady}.start(c)
	c.write("/client.properties", "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n"+
		"sasl.jaas.config="+loginModule+` username="app" password="s3cret=";`)
	c.succeeds("kafka-topics --bootstrap-server {host}:{port4} --command-config {root}/client.properties --create --topic secured", "Created topic secured")
}
