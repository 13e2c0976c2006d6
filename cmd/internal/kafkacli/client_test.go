package kafkacli

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/testing/certs"
)

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return filepath.ToSlash(path)
}

func run(t *testing.T, args ...string) (output string, status int) {
	var out strings.Builder
	status = Run(t.Context(), args, strings.NewReader(""), &out, &out)
	return out.String(), status
}

func TestLogins(t *testing.T) {
	twin := secured.Ottla(t.Output(), nil)
	b, startErr := twin.Broker(t.Context())
	stranger, err := certs.NewAuthority("stranger")
	if err := errors.Join(startErr, err); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = twin.Close() }()
	entry := func(mechanism, password string) string {
		return fmt.Sprintf("%s required username=alice password=%q;", config.LoginModule(mechanism), password)
	}
	trust, password := "ssl.truststore.location="+filepath.ToSlash(b.AuthorityFile())+"\n", secured.Password(secured.Alice)
	t.Setenv("KAFKA_OPTS", "-Xmx1g -Djava.security.auth.login.config="+writeFile(t, "KafkaClient { "+entry(config.SCRAMSHA512, password)+" };"))
	for name, c := range map[string]struct {
		listener          secured.Listener
		settings, failure string
	}{
		"certificate":      {secured.SSL, trust + "ssl.keystore.location=" + filepath.ToSlash(b.StoreFile(secured.Alice)), ""},
		"no certificate":   {secured.SSL, trust, "SslAuthenticationException"},
		"PLAIN":            {secured.SASLSSL, trust + "sasl.mechanism=PLAIN \nsasl.jaas.config=" + entry(config.Plain, password), ""},
		"JAAS file":        {secured.SASLPlaintext, "sasl.mechanism=SCRAM-SHA-512", ""},
		"unsecured token":  {secured.SASLPlaintext, "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=m required unsecuredLoginStringClaim_sub=alice;", ""},
		"wrong password":   {secured.SASLPlaintext, "sasl.mechanism=PLAIN\nsasl.jaas.config=" + entry(config.Plain, "hunter2"), "SaslAuthenticationException"},
		"other authority":  {secured.SASLSSL, "sasl.mechanism=PLAIN\nssl.truststore.location=" + writeFile(t, string(stranger.CertificatePEM())), "SslAuthenticationException"},
		"no mechanism":     {secured.SASLPlaintext, "", "sasl.mechanism: must be one of"},
		"unfinished entry": {secured.SASLPlaintext, "sasl.mechanism=PLAIN\nsasl.jaas.config=m required password=hunter2", "sasl.jaas.config: line 1"},
	} {
		file := writeFile(t, "security.protocol="+c.listener.Protocol()+"\n"+c.settings)
		output, status := run(t, "topics", "--list", "--bootstrap-server", b.Address(c.listener), "--command-config", file)
		if (status == 0) != (c.failure == "") || !strings.Contains(output, c.failure) || strings.Contains(output, "hunter2") {
			t.Errorf("%s: status %d, want the failure %q:\n%s", name, status, c.failure, output)
		}
	}
}

func TestNoBroker(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	defer func() { _ = listener.Close(); <-done }()
	go func() {
		defer close(done)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	for command, want := range map[string]string{
		"share-groups --list --timeout 1":                                                     "TimeoutException",
		"consumer-groups --list --timeout 1":                                                  "TimeoutException",
		"configs --zookeeper z:2181 --alter --user u --add-config SCRAM-SHA-256=[password=p]": "The user was not stored",
	} {
		output, status := run(t, append(strings.Fields(command), "--bootstrap-server", listener.Addr().String())...)
		if status != 1 || !strings.Contains(output, want) {
			t.Errorf("%s: status %d, want 1 and %q:\n%s", command, status, want, output)
		}
	}
}

func TestTheDefaultIsTheLocalBroker(t *testing.T) {
	o, err := topicsTool().parse([]string{"--zookeeper", "elsewhere:2181"})
	if got := (&call{options: o}).bootstrap(nil); err != nil || got != "localhost:9092" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]time.Duration{"P1DT2H3M4.5S": 26*time.Hour + 184500*time.Millisecond, "pt1m": time.Minute, "PT": -1, "1h": -1} {
		if got, ok := config.ParseJavaDuration(text); ok == (want < 0) || ok && got != want {
			t.Errorf("%s: got %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"2020-09-13T12:26:40.000", "2020-09-13T12:26:40.000Z", "2020-09-13T14:26:40.000+02:00", "2020-09-13T11:26:40.000-0100"} {
		if got, err := parseDateTime(text); err != nil || got.Unix() != 1_600_000_000 {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
