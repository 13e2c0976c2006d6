package clients

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ottla/ottla/compat/scenarios"
)

func TestMissingToolchainIsNotRun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, client := range All() {
		results := client.Run(t.Context(), Options{Dir: ".", Broker: scenarios.Kafka})
		own := slices.DeleteFunc(checks(), func(c check) bool { return !client.has(c.protocol) })
		for i, c := range own {
			check := c.name
			got, want := results[i], NotRun
			if slices.Contains(client.lacks, check) {
				want = Absent
			}
			advised := strings.Contains(got.Detail, client.program.tools[0].install)
			if got.Check != check || got.Status != want || want == NotRun && !advised {
				t.Errorf("%s %s: got %+v, want %s with status %d and what to install", client.Name, client.Version, got, check, want)
			}
		}
	}
}

func TestOnlyTheDeclaredRefusalIsExcused(t *testing.T) {
	client := Client{refusals: map[string]refusal{"admin": {"it is old", "EOF"}}}
	for _, c := range []struct {
		err    error
		broker scenarios.Broker
		want   Status
	}{
		{errors.New("create: EOF"), scenarios.Kafka, Refused},
		{errors.New("timed out"), scenarios.Kafka, Failed},
		{nil, scenarios.Kafka, Failed},
		{errors.New("create: EOF"), scenarios.Ottla, Failed},
		{nil, scenarios.Ottla, Passed},
		{errors.New("create: EOF"), scenarios.Unknown, Refused},
		{errors.New("timed out"), scenarios.Unknown, Failed},
		{nil, scenarios.Unknown, Passed},
	} {
		if got := client.judge("admin", c.err, c.broker); got.Status != c.want || !got.KafkaRefuses {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestVersionsAreThoseOfTheManifests(t *testing.T) {
	pins := map[string]struct{ manifest, before string }{
		"franz-go 1.22.5":        {"go/go.mod", "franz-go v"},
		"sarama 1.62.0":          {"go/go.mod", "IBM/sarama v"},
		"sarama 1.38.1":          {"go/old.mod", "Shopify/sarama v"},
		"kafka-go 0.4.51":        {"go/go.mod", "kafka-go v"},
		"kafka-go 0.4.47":        {"go/old.mod", "kafka-go v"},
		"kafka-clients 4.4.0":    {"java/pom.xml", "<kafka.version>"},
		"kafka-clients 2.0.0":    {"java/pom.xml", "<kafka.version>"},
		"confluent-kafka 2.16.2": {"python/confluent-kafka/requirements.txt", "confluent-kafka=="},
		"kafka-python 3.0.12":    {"python/kafka-python/requirements.txt", "kafka-python=="},
		"kafka-python 2.0.2":     {"python/kafka-python/requirements-old.txt", "kafka-python=="},
		"aiokafka 0.15.0":        {"python/aiokafka/requirements.txt", "aiokafka=="},
		"kafkajs 2.2.4":          {"kafkajs/package.json", `"kafkajs": "`},
	}
	for _, client := range All() {
		if client.Name == "kcat" { // its probe confirms the version
			continue
		}
		pin := pins[client.Name+" "+client.Version]
		manifest, err := os.ReadFile(filepath.FromSlash(pin.manifest))
		if err != nil || !strings.Contains(string(manifest), pin.before+client.Version) {
			t.Errorf("%s %s is not what %q pins (%v)", client.Name, client.Version, pin.manifest, err)
		}
	}
}
