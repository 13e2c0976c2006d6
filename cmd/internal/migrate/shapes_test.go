package migrate

import (
	"crypto/x509/pkix"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/cmd/internal/migrate/yamledit"
	"github.com/ottla/ottla/testing/certs"
)

// A shape is a Compose file as one image's users write it. In broker, # is the broker's number,
// %N the number of brokers, and %VOTERS their KRaft quorum.
type shape struct{ name, zooKeeper, broker string }

var shapes = []shape{
	{"confluent", `
  zookeeper:
    image: confluentinc/cp-zookeeper:7.4.0
    environment:
      ZOOKEEPER_CLIENT_PORT: 32181
    healthcheck:
      test: echo ruok | nc localhost 32181`, `
  kafka-#:
    image: confluentinc/cp-kafka:7.4.0
    depends_on:
      zookeeper:
        condition: service_healthy
    ports:
      - 909#:909#
    environment:
      KAFKA_BROKER_ID: #
      KAFKA_ZOOKEEPER_CONNECT: zookeeper:32181
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka-#:29092,HOST://localhost:909#
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: %N
      KAFKA_DEFAULT_REPLICATION_FACTOR: %N
      KAFKA_AUTHORIZER_CLASS_NAME: kafka.security.authorizer.AclAuthorizer
      KAFKA_ALLOW_EVERYONE_IF_NO_ACL_FOUND: "true"`},
	{"apache", "", `
  kafka-#:
    image: apache/kafka:3.9.0
    environment:
      KAFKA_NODE_ID: #
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: %VOTERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-#:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_DEFAULT_REPLICATION_FACTOR: %N
      KAFKA_LOG_DIRS: /tmp/kraft-combined-logs`},
	{"bitnami", `
  zookeeper:
    image: bitnami/zookeeper:3.8
    environment:
      - ALLOW_ANONYMOUS_LOGIN=yes`, `
  kafka-#:
    image: bitnami/kafka:3.4
    depends_on:
      - zookeeper
    environment:
      - ALLOW_PLAINTEXT_LISTENER=yes
      - KAFKA_CFG_ZOOKEEPER_CONNECT=zookeeper:2181
      - KAFKA_CFG_DEFAULT_REPLICATION_FACTOR=%N
    volumes:
      - ./data-#:/bitnami/kafka/data`},
	{"wurstmeister", `
  zookeeper:
    image: wurstmeister/zookeeper
    ports: ["2181:2181"]`, `
  kafka-#:
    image: wurstmeister/kafka:2.13-2.8.1
    links: [zookeeper]
    environment:
      KAFKA_ADVERTISED_HOST_NAME: kafka-#
      KAFKA_ZOOKEEPER_CONNECT: zookeeper:2181/stack
      KAFKA_CREATE_TOPICS: "parcels:2:%N"
      KAFKA_DEFAULT_REPLICATION_FACTOR: %N`},
	{"debezium", `
  zookeeper:
    image: quay.io/debezium/zookeeper:2.5`, `
  kafka-#:
    image: quay.io/debezium/kafka:2.5
    links: [zookeeper]
    environment:
      - ZOOKEEPER_CONNECT=zookeeper:2181
      - BROKER_ID=#
      - KAFKA_DEFAULT_REPLICATION_FACTOR=%N`},
	{"scram", `
  zookeeper:
    image: confluentinc/cp-zookeeper:7.4.0`, `
  kafka-#:
    image: confluentinc/cp-kafka:7.4.0
    environment:
      KAFKA_ZOOKEEPER_CONNECT: zookeeper:2181
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-#:9092,NODES://kafka-#:9093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,NODES:SASL_PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: NODES
      KAFKA_SASL_ENABLED_MECHANISMS: SCRAM-SHA-256
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: SCRAM-SHA-256
      KAFKA_LISTENER_NAME_NODES_SCRAM___SHA___256_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.scram.ScramLoginModule required
        username="node" password="pa$$word";
      KAFKA_DEFAULT_REPLICATION_FACTOR: %N`},
	{"tls", `
  zookeeper:
    image: confluentinc/cp-zookeeper:7.4.0`, `
  kafka-#:
    image: confluentinc/cp-kafka:7.4.0
    environment:
      KAFKA_ZOOKEEPER_CONNECT: zookeeper:2181
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-#:9092,SSL://kafka-#:9093
      KAFKA_SECURITY_INTER_BROKER_PROTOCOL: SSL
      KAFKA_SSL_KEYSTORE_FILENAME: broker.pem
      KAFKA_SSL_TRUSTSTORE_FILENAME: ca.pem
      KAFKA_SSL_CLIENT_AUTH: required
      KAFKA_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM: ""
      KAFKA_DEFAULT_REPLICATION_FACTOR: %N
    volumes:
      - ./secrets:/etc/kafka/secrets`},
}

func (s shape) compose(brokers int) string {
	var voters []string
	text := "services:" + s.zooKeeper
	for i := range brokers {
		voters = append(voters, fmt.Sprintf("%d@kafka-%[1]d:9093", i+1))
		text += strings.ReplaceAll(s.broker, "#", fmt.Sprint(i+1))
	}
	return strings.NewReplacer("%N", fmt.Sprint(brokers), "%VOTERS", strings.Join(voters, ",")).Replace(text) + "\n"
}

func eachShape(t *testing.T, test func(t *testing.T, s shape, brokers int)) {
	for _, s := range shapes {
		for brokers := 1; brokers <= 3; brokers++ {
			t.Run(fmt.Sprint(s.name, "-", brokers), func(t *testing.T) { test(t, s, brokers) })
		}
	}
}

// writeSecrets makes the files of the shape "tls".
func writeSecrets(t *testing.T, dir string) {
	authority := must(certs.NewAuthority("test"))
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "ca.pem"), authority.CertificatePEM(), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "broker.pem"), must(authority.Issue(pkix.Name{CommonName: "broker"}, "kafka-1")).PEM(), 0o600))
}

func TestShapesGiveSettingsOfOneCluster(t *testing.T) {
	root := t.TempDir()
	writeSecrets(t, filepath.Join(root, "etc/kafka/secrets"))
	eachShape(t, func(t *testing.T, s shape, brokers int) {
		options := Options{Dir: root}
		p := &project{Options: options, root: must(yamledit.Parse(must(Migrate(s.compose(brokers), options)).Text))}
		check(t, p.readServices())
		ids, quorums := map[int32]bool{}, map[string]bool{}
		for _, service := range p.services {
			variables := map[string]string{"OTTLA_IMAGE": "true", "OTTLA_IMAGE_ROOT": root}
			for _, v := range service.variables {
				variables[v.name] = v.value
			}
			flags := config.Flags{Variables: variables}
			cfg, err := flags.Load()
			check(t, err)
			if cfg.DataDir != dataDir || int(cfg.DefaultReplicationFactor) != brokers {
				t.Errorf("%s has its data in %s, and gives topics %d replicas", service.name, cfg.DataDir, cfg.DefaultReplicationFactor)
			}
			if cfg.Cluster == nil || cfg.Cluster.IsBroker {
				ids[cfg.NodeID] = true
			}
			if cfg.Cluster != nil && cfg.Cluster.Brokers == brokers {
				quorums[fmt.Sprint(cfg.Cluster.Voters)] = true
			} else if brokers > 1 {
				t.Errorf("%s does not expect %d brokers", service.name, brokers)
			}
		}
		if len(ids) != brokers || len(quorums) > 1 {
			t.Errorf("the brokers have the ids %v and the voters %v", ids, quorums)
		}
	})
}
