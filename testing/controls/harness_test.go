package controls

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A rig is a cluster with a topic "t", driven through its JSON API.
type rig struct {
	*Cluster
	t       *testing.T
	handler http.Handler
}

func settings(pairs ...string) *config.Config {
	all := []config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		all = append(all, config.Setting{Key: key, Value: value})
	}
	return must(config.Load(all))
}

func newRig(t *testing.T, options Options) rig {
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	c := New(options)
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return rig{c, t, c.Handler()}
}

func inBubble(t *testing.T, brokers int, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{
			Config: settings(), Brokers: brokers, InMemory: true, Topics: []broker.Topic{{Name: "t", Partitions: 1, Replicas: int16(brokers)}},
		})
		must(r.Begin(t.Context()))
		test(t, r)
	})
}

// call takes a request as "METHOD PATH BODY".
func (r rig) call(request string) (status int, body string) {
	parts := append(strings.SplitN(request, " ", 3), "")
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, httptest.NewRequestWithContext(r.t.Context(), parts[0], parts[1], strings.NewReader(parts[2])))
	return recorder.Code, string(must(io.ReadAll(recorder.Body)))
}

func (r rig) expect(request string, wantStatus int, wantPart string) {
	r.t.Helper()
	status, body := r.call(request)
	if refusal := new(Error); status != http.StatusOK {
		must(0, json.Unmarshal([]byte(body), refusal))
		body = refusal.Message
	}
	if status != wantStatus || !strings.Contains(body, wantPart) {
		r.t.Errorf("%.200s\n got %d %s\nwant %d with %s", request, status, body, wantStatus, wantPart)
	}
}

func (r rig) client(options ...kgo.Opt) *kgo.Client {
	var seeds []string
	for _, b := range r.State().Brokers {
		seeds = append(seeds, b.Address)
	}
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(seeds...), kgo.DefaultProduceTopic("t"), kgo.Dialer(r.dial))...))
	r.t.Cleanup(client.Close)
	return client
}

func (r rig) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return r.Network().Dial(ctx, address)
}
