package image

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// The lines that Testcontainers' modules wait for.
const (
	zooKeeperReady   = `\[KafkaServer id=\d+\] started`
	kraftReady       = `Transitioning from RECOVERY to RUNNING`
	pythonKRaftReady = `Kafka Server started`
)

const (
	oneListener = "KAFKA_LISTENERS=PLAINTEXT://{host}:{port1}"
	listBrokers = "kafka-broker-api-versions --bootstrap-server {host}:{port1}"
	// awaitHealth polls, as an engine does.
	awaitHealth = "until ottla-healthcheck; do sleep 0.01; done"
)

func TestImage(t *testing.T) {
	for _, program := range []string{"bash", "nc.openbsd"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip("the image's scripts need", program)
		}
	}
	binary := filepath.Join(t.TempDir(), "ottla")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "..").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	tests := map[string]func(*container){
		"links":                 testLinks,
		"subcommands":           testSubcommands,
		"health":                testHealth,
		"wurstmeister hooks":    testWurstmeisterHooks,
		"failed hooks":          testFailedHooks,
		"Bitnami init scripts":  testInitScripts,
		"mounted file":          testMountedFile,
		"import":                testImport,
		"kafka-storage":         testStorage,
		"ZooKeeper stand-in":    testZooKeeperStandIn,
		"Testcontainers' SCRAM": testFormatWithSCRAM,
	}
	for name, command := range entryPoints() {
		tests["entry point/"+name] = func(c *container) { testEntryPoint(c, command) }
	}
	for name, m := range modules() {
		tests["Testcontainers/"+name] = m.test
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newContainer(t, binary))
		})
	}
}

func entryPoints() map[string]string {
	return map[string]string{
		"default":            "ottla-entrypoint serve",
		"flags alone":        "ottla-entrypoint --topic orders",
		"Confluent":          "{root}/etc/confluent/docker/run KAFKA_NUM_PARTITIONS=2",
		"Apache":             "{root}/etc/kafka/docker/run",
		"Bitnami":            "{root}/entrypoint.sh {root}/run.sh",
		"Bitnami in opt":     "{root}/opt/bitnami/scripts/kafka/entrypoint.sh {root}/opt/bitnami/scripts/kafka/run.sh",
		"Debezium":           "{root}/docker-entrypoint.sh start",
		"wurstmeister":       "ottla-entrypoint start-kafka.sh",
		"kafka-server-start": "{root}/opt/kafka/bin/kafka-server-start.sh {root}/opt/kafka/config/server.properties",
	}
}

// The broker must take the first process's place, or an engine's SIGTERM would miss it.
func testEntryPoint(c *container, command string) {
	c.setenv(oneListener)
	p := c.start("exec " + command)
	p.awaitLog(kraftReady)
	c.succeeds(awaitHealth, "")
	p.stop()
	c.exits(1, "nc -z {host} {port1}", "")
}

func testLinks(c *container) {
	c.setenv(oneListener, "KAFKA_CREATE_TOPICS=orders:1:1")
	c.start("exec ottla-start").awaitLog(kraftReady)
	for _, folder := range []string{"/usr/bin", "/opt/kafka/bin", "/opt/bitnami/kafka/bin", "/kafka/bin"} {
		for _, name := range []string{"kafka-topics", "kafka-topics.sh"} {
			c.succeeds("{root}"+folder+"/"+name+" --bootstrap-server {host}:{port1} --list", "(?m)^orders$")
		}
	}
	c.succeeds("{root}/usr/local/bin/cub kafka-ready -b {host}:{port1} 1 30", "")

	// A name that the binary does not know would leave it plain ottla.
	links, err := filepath.Glob(c.root + "/usr/bin/kafka-*")
	must(c.T, err)
	plain, err := c.command("ottla --help").Output()
	must(c.T, err)
	for _, link := range links {
		if out, _ := c.command(link + " --help").CombinedOutput(); len(out) == 0 || string(out) == string(plain) {
			c.Errorf("%s is not a command of its own:\n%s", link, out)
		}
	}
}

func testSubcommands(c *container) {
	c.succeeds("ottla-entrypoint version", "^ottla ")
	c.succeeds("ottla-entrypoint help", "Kafka broker")
	c.exits(7, "ottla-entrypoint sh -c 'exit 7'", "")
	c.exits(1, "ottla-entrypoint no-such-thing", "no-such-thing")
	c.exits(1, "{root}/etc/confluent/docker/run nonsense", "KEY=VALUE")
}

func testHealth(c *container) {
	c.setenv(oneListener)
	const serve = "exec ottla-start --tls --user app:secret"
	c.exits(1, "ottla-healthcheck", "not ready")
	p := c.start(serve)
	p.awaitLog(kraftReady)
	c.succeeds(awaitHealth, "")

	must(c.T, p.cmd.Process.Signal(syscall.SIGKILL))
	_ = p.cmd.Wait() // reports the signal
	c.exits(1, "ottla-healthcheck", "not ready")
	p = c.start(serve)
	c.succeeds(awaitHealth, "")
	p.stop()

	// A voter without its majority has its port open, and is not ready.
	c.setenv("OTTLA_DATA_DIR={root}/voter", "KAFKA_NODE_ID=1",
		"KAFKA_CONTROLLER_QUORUM_VOTERS=1@{host}:{port1},2@{host}:{port2},3@{host}:{port3}")
	c.start("exec ottla-start")
	c.succeeds("until nc -z {host} {port1}; do sleep 0.01; done", "")
	c.exits(1, "ottla-healthcheck", "not ready")
}

func testWurstmeisterHooks(c *container) {
	c.setenv(oneListener,
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://_{HOSTNAME_COMMAND}:_{PORT_COMMAND}",
		"HOSTNAME_COMMAND=echo inet {host} | cut -d' ' -f2",
		"PORT_COMMAND=echo {port1}",
		"BROKER_ID_COMMAND=echo kafka-7 | sed 's/.*-//'",
		"RACK_COMMAND=echo west",
		"CUSTOM_INIT_SCRIPT=export KAFKA_CREATE_TOPICS=from-hook:1:1")
	c.succeeds("ottla-entrypoint ottla check", "west")
	c.start("exec start-kafka.sh").awaitLog(kraftReady)
	c.succeeds(listBrokers, `{host}:{port1} \(id: 7 rack: west`)
	c.succeeds("kafka-topics --bootstrap-server {host}:{port1} --list", "from-hook")
}

func testFailedHooks(c *container) {
	c.setenv(oneListener)
	c.exits(1, "HOSTNAME_COMMAND='no-such-program | cut -f1' start-kafka.sh", "HOSTNAME_COMMAND failed with status 127")
	c.exits(1, "RACK_COMMAND=true start-kafka.sh", "RACK_COMMAND printed nothing")
	c.exits(1, "CUSTOM_INIT_SCRIPT=false start-kafka.sh", "CUSTOM_INIT_SCRIPT failed")
	c.write("/docker-entrypoint-initdb.d/bad.sh", "false\n")
	c.exits(1, "{root}/run.sh", `bad\.sh failed`)
}

func testInitScripts(c *container) {
	c.setenv(oneListener)
	c.write("/docker-entrypoint-initdb.d/count.sh", "echo ran >>runs\n")
	for range 2 {
		p := c.start("exec {root}/run.sh")
		p.awaitLog(kraftReady)
		p.stop()
	}
	c.succeeds("cat runs", "^ran\n$")
}

func testMountedFile(c *container) {
	c.write("/opt/kafka/config/server.properties", "node.id=5\nbroker.rack=file\nlisteners=PLAINTEXT://{host}:{port1}\n")
	c.setenv("KAFKA_BROKER_RACK=variable")
	c.start("exec start-kafka.sh").awaitLog(kraftReady)
	c.succeeds(listBrokers, `id: 5 rack: variable`)
}

// An import must fill the directory that the broker will open.
func testImport(c *container) {
	c.write("/opt/kafka/config/server.properties", "node.id=5\nlog.dirs={root}/copy\n")
	c.write("/client.properties", "")
	source := c.start("exec ottla serve --listen {host}:{port1} --data-dir {root}/source")
	source.awaitLog("Ottla is ready")
	c.succeeds("ottla-entrypoint import --from {host}:{port1} --command-config {root}/client.properties", `(?s)into {root}/copy,.*node.id=5`)
	source.stop()
}

func testStorage(c *container) {
	c.succeeds("kafka-storage.sh random-uuid", `^\w[\w-]{21}\n$`)
	c.succeeds(`[ "$(kafka-storage random-uuid)" != "$(kafka-storage random-uuid)" ]`, "")
	c.succeeds("kafka-storage format -t id -c none.properties", "stand-in")
	c.exits(1, "kafka-storage format --add-scram 'SCRAM-SHA-1=[name=a,password=b]'", "--add-scram must be")
	c.exits(1, "kafka-storage info", "only random-uuid and format")
}

const (
	startZooKeeper = `printf 'clientPort={port4}\nclientPortAddress={host}\ndataDir=/var/lib/zookeeper/data\n' >zookeeper.properties
		zookeeper-server-start zookeeper.properties`
	awaitZooKeeperPort = "until nc -z {host} {port4}; do sleep 0.01; done"
)

func testZooKeeperStandIn(c *container) {
	p := c.start(strings.Replace(startZooKeeper, "zookeeper-server-start", "exec zookeeper-server-start", 1))
	p.awaitLog("not ZooKeeper")
	c.succeeds(awaitZooKeeperPort, "")
	c.succeeds("echo ruok | nc {host} {port4}", "^$")
	c.succeeds(awaitZooKeeperPort, "")
	p.stop()
	c.succeeds("while nc -z {host} {port4}; do sleep 0.01; done", "")
}
