package broker_test

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/certs"
	"github.com/ottla/ottla/testing/memnet"
)

func TestOnlyTheDefaultHTTPPortGivesWay(t *testing.T) {
	network := memnet.New(0)
	serve := func(settings ...string) (string, error) {
		server, err := broker.ServeHTTP(t.Context(), must(config.Flags{Overrides: settings}.Load()),
			broker.HTTPOptions{Network: network.Host(netip.MustParseAddr("127.0.0.1")), Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return "", err
		}
		t.Cleanup(server.Close)
		return server.URL(), nil
	}
	const usual = "http://localhost:9680"
	if url := must(serve("listeners=PLAINTEXT://localhost:9679")); url == usual {
		t.Error("it took a port that the second of several brokers would want")
	}
	if first, second := must(serve()), must(serve()); first != usual || second == usual || !strings.HasPrefix(second, "http://localhost:") {
		t.Errorf("the URLs are %s and %s", first, second)
	}
	if _, err := serve("ottla.http.listener=localhost:9680"); err == nil || !strings.Contains(err.Error(), "ottla.http.listener") {
		t.Errorf("a chosen address that is taken gave %v", err)
	}
	if url := must(serve("ottla.http.listener=off")); url != "" {
		t.Errorf("off gave %s", url)
	}
}

func TestOtherWebPagesCannotUseTheHTTPListener(t *testing.T) {
	simulateSite(t, []string{"ottla.http.allowed.hosts=Kafka.example"}, func(s site) {
		for _, request := range []string{"GET /", "GET /healthz", "GET /metrics", "GET /console/topics", "POST /api/reset", `POST /console/send {"topic":"t"}`} {
			for _, host := range []string{"localhost:1", "[::1]:9680", "app.localhost", "kafka.EXAMPLE:443"} {
				s.with("Host", host).with("Origin", "http://"+host).expect(request, 200)
			}
			s.with("Host", "rebound.example:9680").expect(request, 403, "ottla.http.allowed.hosts")
			s.with("Host", "localhost.rebound.example").expect(request, 403)
			s.with("Origin", "http://other.example").expect(request, 403)
			s.with("Origin", "null").expect(request, 403)
			s.with("Sec-Fetch-Site", "same-site").expect(request, 403)
		}
		linked := s.with("Sec-Fetch-Site", "cross-site").with("Sec-Fetch-Dest", "document")
		linked.expect("POST /api/reset", 403)
		linked.expect("GET /console/records?topic=t", 403)
		if policy := linked.expect("GET /", 200).header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
			s.Errorf("the policy is %q", policy)
		}
		s.expect(`POST /console/send {"value":"`+strings.Repeat("x", 4<<20)+`"}`, 413)
	})
}

func TestHTTPConnectionsAreBoundedAndTimeOut(t *testing.T) {
	simulateSite(t, nil, func(s site) {
		for range 256 {
			defer func(silent net.Conn) { _ = silent.Close() }(must(s.dial(s.Context(), "", portAddress(1, 9680))))
		}
		synctest.Wait()
		s.expect("GET /healthz", 0)
		time.Sleep(11 * time.Second)
		s.expect("GET /healthz", 200)
	})
}

func loginSettings(mechanism string) []string {
	return []string{"listener.security.protocol.map=PLAINTEXT:SASL_SSL", "sasl.enabled.mechanisms=" + mechanism, "ottla.sasl.users=admin:right,guest:right",
		standardAuthorizer, "super.users=User:admin"}
}

func withTLS(t *testing.T, authority certs.Pair, settings ...string) []string {
	synctest.Test(t, func(*testing.T) { settings = append(settings, keyOfNode(authority, 1)) })
	return append(settings, "ssl.truststore.certificates="+string(authority.CertificatePEM()))
}

func TestHTTPDemandsTheBrokersPasswords(t *testing.T) {
	for _, mechanism := range []string{config.Plain, config.SCRAMSHA512} {
		authority := bubbleAuthority(t)
		simulateSite(t, withTLS(t, authority, loginSettings(mechanism)...), func(s site) {
			s.tls = &tls.Config{RootCAs: authority.Pool()}
			s.expect("GET /readyz", 200)
			for request, forGuest := range map[string]int{"GET /metrics": 403, "POST /api/reset": 403, "GET /console/clients": 403, "GET /console/status": 200} {
				s.expect(request, 401, `["password"]`)
				s.as("admin", "wrong").expect(request, 401)
				s.as("guest", "right").expect(request, forGuest)
				s.as("admin", "right").expect(request, 200)
			}

			cookie := must(http.ParseSetCookie(s.expect(`POST /console/login {"user":"admin","password":"right"}`, 200).header.Get("Set-Cookie")))
			if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode {
				s.Errorf("the cookie is %v", cookie)
			}
			admin := s.with("Cookie", cookie.Name+"="+cookie.Value)
			s.with("Cookie", cookie.Name+"=guessed").expect("GET /console/status", 401)
			for range 8 {
				s.as("admin", "wrong").call("GET /metrics")
			}
			s.as("admin", "right").expect("GET /metrics", 429)
			admin.expect("GET /console/status", 200, `"user":"admin"`, `"controls":true`)
			time.Sleep(2 * time.Second)

			s.running.Store(nil) // somebody must be able to start the brokers again
			s.expect("GET /healthz", 200)
			s.expect("GET /readyz", 503)
			s.as("guest", "right").expect("POST /api/brokers/1/start", 403)
			s.as("admin", "right").expect("POST /api/brokers/1/start", 200, "controlled")
			admin.expect("GET /console/topics", 503, "No broker")
			admin.expect("POST /console/logout", 200)
			admin.expect("GET /console/status", 401)
		})
	}
}

// bubbleAuthority returns one that is valid on the clock of testing/synctest.
func bubbleAuthority(t *testing.T) (authority certs.Pair) {
	synctest.Test(t, func(*testing.T) { authority = must(certs.NewAuthority("ca")) })
	return authority
}

func TestASessionEndsWithItsToken(t *testing.T) {
	settings := []string{"listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT", "sasl.enabled.mechanisms=OAUTHBEARER", "listener.name.plaintext." + nodeEntry(config.OAuthBearer, "x")}
	simulateSite(t, settings, func(s site) {
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		token := encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":"app","iat":%d,"exp":%d}`, time.Now().Unix(), time.Now().Unix()+60)) + "."
		s.with("Authorization", "Bearer nonsense").expect("GET /metrics", 401, `["token"]`)
		s.with("Authorization", "Bearer "+token).expect("GET /metrics", 200)
		cookie, _, _ := strings.Cut(s.expect(`POST /console/login {"token":"`+token+`"}`, 200).header.Get("Set-Cookie"), ";")
		s.with("Cookie", cookie).expect("GET /console/status", 200, `"user":"app"`)
		time.Sleep(61 * time.Second)
		s.with("Cookie", cookie).expect("GET /console/status", 401)
	})
}

func TestHTTPDemandsTheBrokersClientCertificates(t *testing.T) {
	authority, stranger := bubbleAuthority(t), bubbleAuthority(t)
	settings := withTLS(t, authority, "listener.security.protocol.map=PLAINTEXT:SSL", "ssl.client.auth=required", standardAuthorizer, "super.users=User:CN=admin")
	simulateSite(t, settings, func(s site) {
		s.tls = &tls.Config{RootCAs: authority.Pool()}
		s.expect("GET /healthz", 200)
		s.expect("GET /console/status", 401, "certificate")
		for _, c := range []struct {
			issuer certs.Pair
			name   string
			status int
		}{{authority, "admin", 200}, {authority, "guest", 403}, {stranger, "admin", 0}} {
			s.tls.Certificates = []tls.Certificate{must(c.issuer.Issue(pkix.Name{CommonName: c.name})).Certificate}
			s.expect("GET /metrics", c.status)
		}
	})
}

func TestWithoutALoginTheACLsOfAnonymousApply(t *testing.T) {
	simulateSite(t, []string{standardAuthorizer}, func(s site) {
		s.expect("GET /console/overview", 200, `"topics":0`)
		for _, request := range []string{"GET /metrics", "POST /api/reset", "GET /console/records?topic=t", "GET /console/topic?name=missing"} {
			s.as("admin", "unchecked").expect(request, 403, "User:ANONYMOUS")
		}
		s.expect("GET /console/status", 200, `"traffic":null`, `"controls":false`)
	})
}

func TestASessionEndsWithItsPassword(t *testing.T) {
	settings := []string{"listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT", "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256", "ottla.sasl.users=admin:right"}
	simulateSite(t, settings, func(s site) {
		client := s.kafka(kgo.SASL(plain.Auth{User: "admin", Pass: "right"}.AsMechanism()))
		defer client.Close()
		logIn := func(user, password string) site {
			answer := s.expect(fmt.Sprintf(`POST /console/login {"user":%q,"password":%q}`, user, password), 200)
			cookie, _, _ := strings.Cut(answer.header.Get("Set-Cookie"), ";")
			return s.with("Cookie", cookie)
		}
		setPassword := func(user, password string) {
			change := kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password}
			must(0, must(kadm.NewClient(client).AlterUserSCRAMs(s.Context(), nil, []kadm.UpsertSCRAM{change})).Error())
		}
		setPassword("app", "first")
		admin, first := logIn("admin", "right"), logIn("app", "first")
		setPassword("other", "first")
		first.expect("GET /console/status", 200)

		setPassword("app", "second")
		first.expect("GET /console/status", 401)
		second := logIn("app", "second")
		second.expect("GET /metrics", 200)

		must(0, must(kadm.NewClient(client).AlterUserSCRAMs(s.Context(), []kadm.DeleteSCRAM{{User: "app", Mechanism: kadm.ScramSha256}}, nil)).Error())
		second.expect("GET /metrics", 401)
		admin.expect("GET /console/status", 200)
	})
}
