package broker_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
)

const standardAuthorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"

// A site is an HTTP listener as somebody on another simulated machine reaches it.
type site struct {
	*testing.T
	network *memnet.Network
	url     string
	tls     *tls.Config
	header  http.Header
	// running is what the listener is told runs.
	running *atomic.Pointer[broker.Broker]
}

// openSite has controls that answer "controlled".
func openSite(t *testing.T, network *memnet.Network, b *broker.Broker) (_ site, closeSite func()) {
	s := site{T: t, network: network, header: http.Header{}, running: new(atomic.Pointer[broker.Broker])}
	s.running.Store(b)
	server := must(broker.ServeHTTP(t.Context(), b.Config(), broker.HTTPOptions{
		Network: network.Host(simulatedIP(b.Config().NodeID)), Logger: slog.New(slog.DiscardHandler),
		Controls: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "controlled") }),
		Brokers: func() []*broker.Broker {
			if b := s.running.Load(); b != nil {
				return []*broker.Broker{b}
			}
			return nil
		},
	}))
	s.url = server.URL()
	return s, server.Close
}

func httpListenerOf(id int32) string { return "ottla.http.listener=" + portAddress(id, 9680) }

// simulateSite runs one broker, whose topic "t" has three partitions.
func simulateSite(t *testing.T, settings []string, test func(site)) {
	synctest.Test(t, func(t *testing.T) {
		network, options := memnet.New(0), newNode().options(faultfs.New().Mount())
		options.Network, options.Topics[0].Partitions = network.Host(simulatedIP(1)), 3
		flags := config.Flags{Overrides: append([]string{"listeners=PLAINTEXT://" + simulatedAddress(1), httpListenerOf(1)}, settings...)}
		b := must(broker.Start(t.Context(), must(flags.Load()), options))
		defer time.Sleep(time.Minute) // for clients' goroutines
		defer func() { must(0, b.Halt()) }()
		s, closeSite := openSite(t, network, b)
		defer closeSite()
		test(s)
	})
}

func (s site) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return s.network.Host(simulatedIP(100)).Dial(ctx, address)
}

func (s site) kafka(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(simulatedAddress(1)), kgo.Dialer(s.dial), kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}, options...)...))
}

func (s site) with(name, value string) site {
	s.header = s.header.Clone()
	s.header.Set(name, value)
	return s
}

func (s site) as(user, password string) site {
	r := http.Request{Header: http.Header{}}
	r.SetBasicAuth(user, password)
	return s.with("Authorization", r.Header.Get("Authorization"))
}

type httpAnswer struct {
	status int
	header http.Header
	body   string
}

// call takes a request such as `POST /console/send {"topic":"t"}`.
func (s site) call(request string) httpAnswer {
	parts := append(strings.SplitN(request, " ", 3), "")
	r := must(http.NewRequestWithContext(s.Context(), parts[0], s.url+parts[1], strings.NewReader(parts[2])))
	r.Header, r.Host = s.header, s.header.Get("Host")
	resp, err := (&http.Transport{DialContext: s.dial, TLSClientConfig: s.tls, DisableKeepAlives: true}).RoundTrip(r)
	if err != nil {
		return httpAnswer{body: err.Error()}
	}
	defer func() { _ = resp.Body.Close() }()
	return httpAnswer{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

// expect demands a status, and texts in the body. One that starts with ! must not be there.
func (s site) expect(request string, status int, texts ...string) httpAnswer {
	s.Helper()
	answer := s.call(request)
	if answer.status != status {
		s.Errorf("%.100s with %v: got %d, want %d: %.300s", request, s.header, answer.status, status, answer.body)
		return answer
	}
	for _, text := range texts {
		if bare, forbidden := strings.CutPrefix(text, "!"); strings.Contains(answer.body, bare) == forbidden {
			s.Errorf("%.100s: want %s in %.1500s", request, text, answer.body)
		}
	}
	return answer
}

func (s site) read(path string, into any) {
	s.Helper()
	must(0, json.Unmarshal([]byte(s.expect("GET "+path, http.StatusOK).body), into))
}
