package config

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// settings reads key=value pairs that are separated by a bar.
func settings(text string) []Setting {
	var all []Setting
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '|' }) {
		key, value, _ := strings.Cut(pair, "=")
		all = append(all, Setting{key, value, "test"})
	}
	return all
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Load(settings(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return c
}

func hostName(t *testing.T) string {
	t.Helper()
	name, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func TestDefaults(t *testing.T) {
	want := &Config{
		NodeID: 1, DataDir: "./ottla-data", Fsync: true,
		Listeners:        []Listener{{"PLAINTEXT", "localhost", 9092, "localhost", 9092}},
		AutoCreateTopics: true, DeleteTopicEnable: true, NumPartitions: 1, DefaultReplicationFactor: 1,
		OffsetsTopicPartitions: 50, OffsetsTopicSegmentBytes: 100 << 20,
		GroupMinSessionTimeout: 6 * time.Second, GroupMaxSessionTimeout: 30 * time.Minute,
		OffsetsRetention: 7 * 24 * time.Hour, OffsetsRetentionCheckInterval: 10 * time.Minute, OffsetsCommitTimeout: 5 * time.Second,
		GroupMaxSize: 10_000, OffsetMetadataMaxBytes: 4096,
		Cleaner: Cleaner{Enable: true, Backoff: 15 * time.Second, BufferBytes: 24 << 20, MaxBytesPerSecond: math.MaxFloat64},
		Groups: Groups{
			ConsumerProtocol: true, Assignors: []string{"uniform", "range"}, MigrationPolicy: "bidirectional",
			ConsumerMaxSize: 10_000, ShareMaxSize: 200, MaxShareSessions: 2000,
		},
		ShareState: ShareState{Partitions: 50, SegmentBytes: 100 << 20, SnapshotUpdates: 500, WriteTimeout: 5 * time.Second},
		Transactions: Transactions{
			MaxTimeout: 15 * time.Minute, TimeoutCheckInterval: 10 * time.Second, IDExpiration: 7 * 24 * time.Hour,
			ExpirationCheckInterval: time.Hour, Partitions: 50, SegmentBytes: 100 << 20,
		},
		MaxRequestBytes: 100 << 20, FetchMaxBytes: 55 << 20, FetchSessionSlots: 1000,
		ConnectionsMaxIdle: 10 * time.Minute, RetentionCheckInterval: 5 * time.Minute, ProducerIDExpiration: 24 * time.Hour,
		VerifyTransactions: true,
		HTTP:               HTTP{Host: "localhost", Port: 9680, Hosts: []string{"localhost"}, SecuredAs: "PLAINTEXT"},
		Security:           Security{Listeners: map[string]ListenerSecurity{"PLAINTEXT": {}}, InterBrokerListener: "PLAINTEXT", FailedLoginDelay: 100 * time.Millisecond},
	}
	if diff := cmp.Diff(want, mustLoad(t, ""), cmpopts.IgnoreUnexported(Config{}), cmpopts.IgnoreTypes(Limits{})); diff != "" {
		t.Error(diff)
	}
}

func TestDefaultsAreCanonicalAndValid(t *testing.T) {
	for _, d := range slices.Concat(brokerSettings, topicSettings, coordinatorSettings, groupSettings, groupDefaults()) {
		if text, err := d.parse(d.def); !d.is(noValue) && (err != nil || text != d.def) {
			t.Errorf("%s: default %q parses to %q, %v", d.name, d.def, text, err)
		}
	}
}

func TestKafkasOwnFilesLoadWithoutWarnings(t *testing.T) {
	for file, want := range map[string]Config{
		"kraft":     {NodeID: 1, DataDir: "/var/lib/kraft-combined-logs", Listeners: []Listener{{"PLAINTEXT", "", 9092, "localhost", 9092}}},
		"zookeeper": {NodeID: 0, DataDir: "/var/lib/kafka-logs", Listeners: []Listener{{"PLAINTEXT", "", 9094, "kafka.example", 9094}}},
	} {
		c, err := Flags{File: "testdata/" + file + ".properties"}.Load()
		if err != nil {
			t.Fatal(err)
		}
		got := Config{NodeID: c.NodeID, DataDir: c.DataDir, Listeners: c.Listeners, Warnings: c.Warnings}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{})); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		}
	}
}

func TestLaterSettingsWinEvenOverMistakes(t *testing.T) {
	c := mustLoad(t, "num.partitions=many|authorizer.class.name=x|num.partitions= 7 |authorizer.class.name=|ottla.fsync=FALSE|broker.id=-1")
	if c.NumPartitions != 7 || c.Fsync || c.NodeID != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestDurationsDoNotOverflow(t *testing.T) {
	c := mustLoad(t, "offsets.retention.minutes="+maxInt+"|log.retention.check.interval.ms="+maxLong+"|connections.max.idle.ms=-1")
	for _, got := range []time.Duration{c.OffsetsRetention, c.RetentionCheckInterval, c.ConnectionsMaxIdle} {
		if got != forever {
			t.Errorf("got %v, want %v", got, forever)
		}
	}
}

func TestListeners(t *testing.T) {
	host := hostName(t)
	for text, want := range map[string][]Listener{
		"port=0":                   {{"PLAINTEXT", "localhost", 0, "localhost", 0}},
		"host.name=::1":            {{"PLAINTEXT", "::1", 9092, "::1", 9092}},
		"advertised.port=1":        {{"PLAINTEXT", "", 9092, host, 1}},
		"listeners=plaintext://:1": {{"PLAINTEXT", "", 1, host, 1}},
		"advertised.listeners=PLAINTEXT://k:1|advertised.host.name=old":                  {{"PLAINTEXT", "", 9092, "k", 1}},
		"listeners=PLAINTEXT://0.0.0.0:1|advertised.listeners=PLAINTEXT://[::1]:2":       {{"PLAINTEXT", "0.0.0.0", 1, "::1", 2}},
		"listeners=C://:2, PLAINTEXT://a:1|controller.listener.names=c|port=3":           {{"PLAINTEXT", "a", 1, "a", 1}},
		"listeners=A_1://127.0.0.1:1,b://[::1]:1|inter.broker.listener.name=b|" + mapped: {{"A_1", "127.0.0.1", 1, "127.0.0.1", 1}, {"B", "::1", 1, "::1", 1}},
	} {
		if diff := cmp.Diff(want, mustLoad(t, text).Listeners); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

const mapped = "listener.security.protocol.map=a_1:plaintext, B:PLAINTEXT,PLAINTEXT:PLAINTEXT,TLS:SSL"

func TestEachMistakeIsReportedOnce(t *testing.T) {
	for _, test := range []struct{ settings, want string }{
		{`num.partitions="4"`, `num.partitions (test): "\"4\"" must be a whole number; quotes are part`},
		{"log.retention.hours=1 # an hour", "a comment needs a line of its own"},
		{"node.id=${ID}|controller.quorum.voters=2@a:1", "variables are not expanded"},
		{"num.partitions=0", "must be at least 1"},
		{"message.max.bytes=2147483648", "32-bit"},
		{"delete.topic.enable=yes", "true or false"},
		{"log.cleanup.policy=compact,shred", "a list of compact, delete"},
		{"log.retention.minutes=0", "log.retention.minutes (test): must not be 0"},
		{"group.max.session.timeout.ms=1", "group.max.session.timeout.ms (test): group.min.session.timeout.ms is 6000"},
		{"node.id=1|broker.id=2", "synonym"},
		{"log.dirs=", "empty path"},
		{"log.dirs=C:\temp", "control character"},
		{"log.dirs=caf\xe9", "not UTF-8"},

		{"process.roles=broker", "only a broker"},
		{"controller.quorum.bootstrap.servers=a:1,b:1", "names 2 controllers"},
		{"controller.quorum.voters=a:1", "ID@HOST:PORT"},
		{"controller.quorum.voters=1@a:1,1@b:1", "names node 1 twice"},
		{"controller.quorum.voters=2@a:1|process.roles=broker,controller", "does not name node 1"},
		{"controller.quorum.voters=1@a:1|process.roles=broker", "makes no controller"},
		{"ottla.cluster.brokers=3", "asks for several brokers"},
		{"broker.session.timeout.ms=400", "at least twice"},
		{"replica.selector.class=com.example.Mine", "cannot load"},

		{"listeners=localhost:9092", "NAME://HOST:PORT"},
		{"listeners=PLAINTEXT://:65536", "0 to 65535"},
		{"listeners=PLAINTEXT://:1,plaintext://:2", "names PLAINTEXT twice"},
		{"listeners=PLAINTEXT://a:1,B://b:1|" + mapped, "both use port 1"},
		{"listeners=PLAINTEXT://:1,X://:2", "such as X:PLAINTEXT"},
		{"listeners=C://:1|controller.listener.names=C", "no listener for clients"},
		{"listeners=PLAINTEXT://0.0.0.0:1", "listeners (test): PLAINTEXT would be advertised as 0.0.0.0"},
		{"advertised.listeners=PLAINTEXT://[::]:1", "advertised.listeners (test): PLAINTEXT would be advertised as ::"},
		{"advertised.listeners=PLAINTEXT://a:1,B://a:2", "B is not bound"},
		{"advertised.host.name=a b", "must be a host name"},
		{"listeners=B://:1|" + mapped, "inter.broker.listener.name: must be set"},
		{"inter.broker.listener.name=B", "not an advertised listener"},
		{"inter.broker.listener.name=PLAINTEXT|security.inter.broker.protocol=PLAINTEXT", "together"},
		{"listener.security.protocol.map=PLAINTEXT:TCP", "must be NAME:PROTOCOL"},

		{"listeners=PLAINTEXT://:1,TLS://:2|" + mapped, "ssl.keystore.location: must be set, as the listener TLS uses TLS"},
		{"listeners=PLAINTEXT://:1,TLS://:2|controller.listener.names=TLS|controller.quorum.voters=1@a:2|" + mapped, "the listener TLS uses TLS"},
		{"listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT", `sasl.enabled.mechanisms: "GSSAPI" is not supported`},
		{"security.inter.broker.protocol=SSL", "no advertised listener is named SSL"},
		{"principal.builder.class=com.example.Builder", "loads no Java classes"},
		{"create.topic.policy.class.name=com.example.Policy", "no policy classes"},
	} {
		_, err := Load(settings(test.settings))
		if err == nil {
			t.Errorf("%s: accepted", test.settings)
		} else if got := err.Error(); !strings.Contains(got, test.want) || strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("%s:\n got %s\nwant %s", test.settings, got, test.want)
		}
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, err := Load(settings("num.partitions=x|authorizer.class.name=Mine|process.roles=controller|advertised.listeners=PLAINTEXT://0.0.0.0:1"))
	if err == nil {
		t.Fatal("accepted")
	}
	var keys []string
	for line := range strings.Lines(err.Error()) {
		keys = append(keys, strings.Fields(line)[0])
	}
	if diff := cmp.Diff([]string{"num.partitions", "authorizer.class.name", "process.roles", "advertised.listeners"}, keys); diff != "" {
		t.Error(diff)
	}
}

func TestWarnings(t *testing.T) {
	c := mustLoad(t, "db.password=hunter2|a\nb=1|retention.ms=1|metadata.log.dir=m|log.dirs=a, b|log.dir=c|ssl.client.auth=none|ssl.endpoint.identification.algorithm=|num.io.threads=2")
	want := []string{
		"db.password (test): unknown setting, ignored",
		`"a\nb" (test): unknown setting, ignored`,
		"retention.ms (test): is a topic setting, and ignored here; the broker's default for it is log.retention.ms",
		"metadata.log.dir (test): has no effect in Ottla",
		`log.dirs (test): Ottla keeps its data in one directory, and uses only "a"`,
	}
	if diff := cmp.Diff(want, c.Warnings); diff != "" || c.DataDir != "a" {
		t.Errorf("data directory %q, difference:\n%s", c.DataDir, diff)
	}
	for _, e := range c.DescribeBroker() {
		if e.Value != nil && strings.Contains(*e.Value, "hunter2") {
			t.Errorf("%s shows a secret", e.Name)
		}
	}
}
