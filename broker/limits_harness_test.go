package broker_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
	"github.com/ottla/ottla/testing/wire"
)

const (
	openDoor  = "192.0.2.1:9092"
	loginDoor = "192.0.2.1:9093"
)

// A loneBroker has a topic "t", a plaintext and a SASL listener, and the clock of testing/synctest.
type loneBroker struct {
	*testing.T
	network *memnet.Network
	disk    *faultfs.Disk

	mu  sync.Mutex
	log bytes.Buffer
}

func loneConfig(more ...string) *config.Config {
	var settings []config.Setting
	for _, setting := range append([]string{
		"listeners=PLAINTEXT://" + openDoor + ",SASL_PLAINTEXT://" + loginDoor,
		"sasl.enabled.mechanisms=PLAIN",
		`listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="secret";`,
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1",
	}, more...) {
		key, value, _ := strings.Cut(setting, "=")
		settings = append(settings, config.Setting{Key: key, Value: value})
	}
	return must(config.Load(settings))
}

func runLone(t *testing.T, cfg *config.Config, test func(*loneBroker)) {
	synctest.Test(t, func(t *testing.T) {
		b := &loneBroker{T: t, network: memnet.New(0), disk: faultfs.New()}
		options := newNode().options(b.disk.Mount())
		options.Network, options.Logger = b.network.Host(simulatedIP(1)), slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelWarn}))
		running := must(broker.Start(t.Context(), cfg, options))
		defer func() {
			if err := running.Close(); err != nil {
				t.Error(err)
			}
			time.Sleep(time.Minute) // Raft leaves goroutines asleep in its backoffs
			if strings.Contains(b.logged(), "hit a bug") {
				t.Error(strings.ReplaceAll(b.logged(), `\n`, "\n"))
			}
		}()
		test(b)
	})
}

func (b *loneBroker) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(line)
}

func (b *loneBroker) logged() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.String()
}

func (b *loneBroker) dial(door string) *wire.Conn { return b.dialFrom(simulatedIP(100), door) }

func (b *loneBroker) dialFrom(ip netip.Addr, door string) *wire.Conn {
	return wire.Over(must(b.network.Host(ip).Dial(b.Context(), door)), "test")
}

func plainLogin() []kmsg.Request {
	return []kmsg.Request{
		&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"},
		&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00alice\x00secret")},
	}
}

func (b *loneBroker) logIn() *wire.Conn {
	conn, steps := b.dial(loginDoor), plainLogin()
	must(conn.Request(b.Context(), steps[0]))
	must(0, kerr.ErrorForCode(must(conn.Request(b.Context(), steps[1])).(*kmsg.SASLAuthenticateResponse).ErrorCode))
	return conn
}

// loadCoordinators makes their topics, and waits until they serve.
func (b *loneBroker) loadCoordinators(conn *wire.Conn) {
	for kind := range int8(2) {
		must(conn.Request(b.Context(), &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: "t", CoordinatorType: kind}))
	}
	synctest.Wait()
}

// closesWithin reads and drops all that comes.
func closesWithin(conn *wire.Conn, wait time.Duration) bool {
	must(0, conn.SetReadDeadline(time.Now().Add(wait)))
	_, err := io.Copy(io.Discard, conn.Conn)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// wantClosedAfter allows an eighth more, and looks for the reason in the log.
func (b *loneBroker) wantClosedAfter(conn *wire.Conn, wait time.Duration, reason string) {
	b.Helper()
	began := time.Now()
	if !closesWithin(conn, wait+wait/8+time.Millisecond) || time.Since(began) < wait {
		b.Errorf("want a close after %v for %q, and waited %v", wait, reason, time.Since(began))
	}
	if !strings.Contains(b.logged(), reason) {
		b.Errorf("the log lacks %q:\n%s", reason, b.logged())
	}
}

func (b *loneBroker) wantServed(conn *wire.Conn) {
	b.Helper()
	if _, err := conn.Request(b.Context(), kmsg.NewPtrApiVersionsRequest()); err != nil {
		b.Fatalf("a client is not served: %v\n%s", err, b.logged())
	}
}

func (b *loneBroker) wantCode(what string, got int16, want *kerr.Error) {
	b.Helper()
	if err := kerr.TypedErrorForCode(got); err != want {
		b.Errorf("%s: got %v, want %v", what, kerr.ErrorForCode(got), want)
	}
}
