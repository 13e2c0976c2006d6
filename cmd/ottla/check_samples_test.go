package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/ottla/ottla/testing/certs"
)

// A sample is a set-up from before Ottla, as "env" or "server.properties". Its
// other sections are the right results: "mistakes" as patterns, or else the
// "plan", the keys of its "warnings", "settings" in effect, and "logins".
type sample struct {
	root     string
	sections map[string][]string
}

func readSample(s site, name string) sample {
	archive, err := txtar.ParseFile(filepath.Join("testdata", "samples", name+".txtar"))
	machine, hostErr := os.Hostname()
	s.check(errors.Join(err, hostErr))
	m := sample{filepath.ToSlash(s.TempDir()), map[string][]string{}}
	for _, file := range archive.Files {
		m.sections[file.Name] = strings.Split(strings.NewReplacer("ROOT/", m.root+"/", "MACHINE", machine).Replace(strings.TrimSpace(string(file.Data))), "\n")
	}
	return m
}

// plan saves the file as Notepad would.
func (m sample) plan(s site, more ...string) (plan, error) {
	var args []string
	if lines := m.sections["server.properties"]; lines != nil {
		args = []string{filepath.Join(s.TempDir(), "server.properties")}
		s.check(os.WriteFile(args[0], []byte("\ufeff"+strings.Join(lines, "\r\n")), 0o600))
	}
	return planFor(slices.Concat(m.sections["env"], []string{"OTTLA_IMAGE_ROOT=" + m.root}, more), args...)
}

func (m sample) mustPlan(s site, more ...string) plan {
	s.Helper()
	p, err := m.plan(s, more...)
	s.check(err)
	return p
}

// addSecrets fills the secrets directory with PKCS12 stores under the names of JKS ones.
func (m sample) addSecrets(s site) (authority, own certs.Pair) {
	authority, err := certs.NewAuthority("ca")
	s.check(err)
	own, err = authority.Issue(pkix.Name{CommonName: "own"}, "localhost")
	s.check(err)
	keys, keysErr := pkcs12.Modern.Encode(own.PrivateKey, own.Leaf, nil, "hunter2")
	trusted, trustedErr := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.Leaf}, "hunter2")
	dir := filepath.Join(m.root, "etc", "kafka", "secrets")
	s.check(errors.Join(keysErr, trustedErr, os.MkdirAll(dir, 0o700)))
	for name, data := range map[string][]byte{"own.jks": keys, "trusted.jks": trusted, "password": []byte("hunter2\n")} {
		s.check(os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return authority, own
}

func TestSamplesThatStart(t *testing.T) {
	for _, name := range []string{"confluent", "wurstmeister", "bitnami", "debezium", "kubernetes", "secrets", "hand-edited", "inline-jaas"} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				m := readSample(s, name)
				authority, own := m.addSecrets(s)
				p := m.mustPlan(s)
				m.checkPrinted(s, p)
				first := s.start(p)[0].Addresses()[0]
				m.checkServed(s, p, s.client(fmt.Sprint("a:", first.Port)))
				for _, line := range m.sections["logins"] {
					words := strings.Fields(line)
					if got := s.logIn(words[1], words[2:], authority, own); got != words[0] {
						s.Errorf("%s: got %s", line, got)
					}
				}
				if again := m.mustPlan(s); again.Config.NodeID != p.Config.NodeID {
					s.Errorf("a restart would be node %d", again.Config.NodeID)
				}
			})
		})
	}
}

func (m sample) checkPrinted(s site, p plan) {
	var warned []string
	for _, warning := range p.Config.Warnings {
		warned = append(warned, strings.Fields(warning)[0])
	}
	want := strings.Join(m.sections["plan"], "\n") + "\nNo mistakes.\n"
	if diff := cmp.Diff(want, filepath.ToSlash(describePlan(p))) + cmp.Diff(m.sections["warnings"], warned); diff != "" {
		s.Error(diff)
	}
	if text := describeFindings(p.Report) + fmt.Sprint(p.Config.Warnings); strings.Contains(text, "hunter") {
		s.Errorf("a secret is shown:\n%s", text)
	}
}

func (m sample) checkServed(s site, p plan, client *kgo.Client) {
	admin, ctx := kadm.NewClient(client), s.Context()
	topics, err := admin.ListTopics(ctx)
	if s.check(err); len(topics) != len(p.topics) {
		s.Errorf("the topics are %v", topics.Names())
	}
	for _, want := range p.topics {
		compact := s.settingsOf(admin.DescribeTopicConfigs(ctx, want.Name))["cleanup.policy"] == "compact"
		if got := len(topics[want.Name].Partitions); got != int(want.Partitions) || compact != (want.CleanupPolicy == "compact") {
			s.Errorf("%s has %d partitions, compacted: %t", want.Name, got, compact)
		}
	}
	_, err = admin.CreateTopic(ctx, 1, -1, nil, "t")
	s.check(err)
	ofTopic, ofBroker := s.settingsOf(admin.DescribeTopicConfigs(ctx, "t")), s.settingsOf(admin.DescribeBrokerConfigs(ctx, p.Config.NodeID))
	for _, line := range m.sections["settings"] {
		key, want, _ := strings.Cut(line, "=")
		got, ok := ofBroker[key]
		if !ok {
			got, ok = ofTopic[key]
		}
		if !ok || got != want {
			s.Errorf("%s: got %q", line, got)
		}
	}
	offsets := kadm.Offsets{}
	offsets.AddOffset("t", 0, 0, -1)
	s.check(admin.CommitAllOffsets(ctx, "g", offsets))
	_, _, err = s.client(fmt.Sprint("a:", p.Config.Listeners[0].Port), kgo.TransactionalID("x")).ProducerID(ctx)
	s.check(err)
}

func (s site) settingsOf(described kadm.ResourceConfigs, err error) map[string]string {
	s.check(err)
	settings := map[string]string{}
	for _, c := range described[0].Configs {
		settings[c.Key] = c.MaybeValue()
	}
	return settings
}

// logIn takes [TLS [certificate]] [MECHANISM USER PASSWORD], and says how far a producer gets.
func (s site) logIn(port string, how []string, authority, own certs.Pair) string {
	var options []kgo.Opt
	if how[0] == "TLS" {
		config := &tls.Config{RootCAs: authority.Pool(), ServerName: "localhost"}
		if slices.Contains(how, "certificate") {
			config.Certificates = []tls.Certificate{{Certificate: [][]byte{own.Leaf.Raw}, PrivateKey: own.PrivateKey}}
		}
		options = append(options, kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := s.host("z").Dial(ctx, address)
			return tls.Client(conn, config), err
		}))
	}
	if n := len(how); n >= 3 {
		user := scram.Auth{User: how[n-2], Pass: how[n-1]}
		options = append(options, map[string]kgo.Opt{
			"PLAIN":         kgo.SASL(plain.Auth{User: user.User, Pass: user.Pass}.AsMechanism()),
			"SCRAM-SHA-256": kgo.SASL(user.AsSha256Mechanism()), "SCRAM-SHA-512": kgo.SASL(user.AsSha512Mechanism()),
		}[how[n-3]])
	}
	client := s.client("localhost:"+port, options...)
	if client.Ping(s.Context()) != nil {
		return "rejected"
	}
	err := client.ProduceSync(s.Context(), &kgo.Record{Topic: "t"}).FirstErr()
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return "unauthorized"
	}
	s.check(err)
	return "admitted"
}

func TestSamplesThatAreRefused(t *testing.T) {
	onSite(t, func(s site) {
		for _, name := range []string{"one-of-three", "mistakes"} {
			m := readSample(s, name)
			_, err := m.plan(s)
			got := strings.Split(fmt.Sprint(err), "\n")
			if !slices.EqualFunc(m.sections["mistakes"], got, func(want, line string) bool { return regexp.MustCompile(want).MatchString(line) }) {
				s.Errorf("%s: got %v", name, err)
			}
		}
		if _, err := readSample(s, "secrets").plan(s); !strings.Contains(filepath.ToSlash(fmt.Sprint(err)), "/etc/kafka/secrets/own.jks") {
			s.Errorf("without its secrets: got %v", err)
		}
	})
}

func TestOneOfThreeWithPeers(t *testing.T) {
	const asController, ownVoters = "KAFKA_CONTROLLER_QUORUM_VOTERS=1000@d:2181", "KAFKA_CONTROLLER_QUORUM_VOTERS=11@a:9400,12@b:9400,13@c:9400"
	for name, voters := range map[string]string{"as voters": ownVoters, "without ids under a controller": asController} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				var plans []plan
				for i, host := range []string{"a", "b", "c"} {
					more := []string{voters, "KAFKA_ADVERTISED_LISTENERS=RING://" + host + ":9400,HOST://localhost:9411", fmt.Sprint("KAFKA_BROKER_ID=", 11+i)}
					if voters == asController {
						more = append(more, "KAFKA_BROKER_ID=", "KAFKA_OTTLA_CLUSTER_BROKERS=3")
					}
					plans = append(plans, readSample(s, "one-of-three").mustPlan(s, append(more, "KAFKA_CREATE_TOPICS=early:1:3")...))
				}
				if voters == asController {
					plans = append(plans, sample{root: s.TempDir()}.mustPlan(s, voters, "KAFKA_NODE_ID=1000", "KAFKA_PROCESS_ROLES=controller",
						"KAFKA_DEFAULT_REPLICATION_FACTOR=3", "KAFKA_MIN_INSYNC_REPLICAS=2", // the controller creates topics and elects by its own
						"KAFKA_LISTENERS=RING://:2181", "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=RING:PLAINTEXT", "KAFKA_INTER_BROKER_LISTENER_NAME=RING"))
				}
				brokers, client := s.start(plans...), s.client("b:9400,c:9400")
				created, err := kadm.NewClient(client).CreateTopic(s.Context(), 3, -1, nil, "t")
				if s.check(err); created.ReplicationFactor != 3 {
					s.Errorf("a new topic has %d replicas", created.ReplicationFactor)
				}
				s.check(brokers[0].Close())
				for _, topic := range []string{"early", "t"} {
					s.check(client.ProduceSync(s.Context(), &kgo.Record{Topic: topic}).FirstErr())
				}
			})
		})
	}
}
