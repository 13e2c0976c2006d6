package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
	"github.com/ottla/ottla/testing/wire"
)

// observeLone is runLone for tests that look inside. Each sync takes syncTime.
func observeLone(t *testing.T, test func(*loneBroker, *broker.Broker), settings ...string) {
	synctest.Test(t, func(t *testing.T) {
		b := &loneBroker{T: t, network: memnet.New(0), disk: faultfs.New()}
		b.disk.SetHook(func(step faultfs.Step) error {
			if step.Op == "sync" {
				time.Sleep(syncTime)
			}
			return nil
		})
		options := newNode().options(b.disk.Mount())
		options.Network = b.network.Host(simulatedIP(1))
		running := must(broker.Start(t.Context(), loneConfig(settings...), options))
		defer time.Sleep(time.Minute) // Raft leaves goroutines asleep in its backoffs
		defer func() { must(0, running.Close()) }()
		test(b, running)
	})
}

func onlyClient(t *testing.T, b *broker.Broker) (observe.Client, observe.Timeline) {
	t.Helper()
	synctest.Wait()
	clients := b.Observed().Clients()
	if len(clients) != 1 {
		t.Fatalf("want one client, got %+v", clients)
	}
	return clients[0], b.Observed().Timeline(clients[0].Identity)
}

func TestAClientsTimelineTellsWhatItDid(t *testing.T) {
	observeLone(t, func(b *loneBroker, running *broker.Broker) {
		conn := b.logIn()
		id := newQueue(b.T, conn).topicID
		byID, unknown, waiting := wire.Produce("", 0, -1, batchOf("private")), wire.Produce("t", 0, 1, batchOf("private")), wire.Fetch("t", 0, 2, 1)
		byID.Version, byID.Topics[0].TopicID = 13, id
		unknown.Version, unknown.Topics = 9, append(unknown.Topics, wire.Produce("missing", 0, 1, batchOf("private")).Topics...)
		waiting.Version, waiting.MaxWaitMillis, waiting.MinBytes = 11, 500, 1
		for _, req := range []kmsg.Request{
			&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "some-library", ClientSoftwareVersion: "1.2", NodeID: -1}, byID, unknown, waiting,
		} {
			time.Sleep(time.Second)
			must(conn.Request(b.Context(), req))
		}
		client, timeline := onlyClient(b.T, running)
		want := observe.Identity{ID: "test", Host: simulatedIP(100), Listener: "SASL_PLAINTEXT", Principal: "User:alice", Library: "some-library", Version: "1.2"}
		if client.Identity != want || client.Connections != 1 || client.Requests != 7 || client.Errors != 1 {
			b.Errorf("got %+v", client)
		}
		var got []string
		for _, r := range timeline.Requests {
			got = append(got, fmt.Sprintf("%s v%d %q %d %v", r.API.Name(), r.Version, r.Subject.Name, r.Error, r.Took))
		}
		if want := []string{
			`Fetch v11 "t" 0 500ms`, `Produce v9 "missing" 3 0s`, `Produce v13 "t" 0 30ms`, `ApiVersions v3 "" 0 0s`,
			`Metadata v12 "t" 0 0s`, `SASLAuthenticate v1 "" 0 0s`, `SASLHandshake v1 "" 0 0s`,
		}; !slices.Equal(got, want) {
			b.Errorf("got  %q\nwant %q", got, want)
		}
		if all := fmt.Sprint(client, timeline); strings.Contains(all, "secret") || strings.Contains(all, "private") {
			b.Errorf("a password or a record is kept: %s", all)
		}
	})
}

func TestAClientShowsWhyItWasClosed(t *testing.T) {
	for _, c := range []struct {
		cause   string
		isFault bool
		code    int16
		act     func(*loneBroker)
	}{
		{"the client has gone", false, 0, func(b *loneBroker) { must(0, b.logIn().Close()) }},
		{"connections.max.idle.ms", false, 0, func(b *loneBroker) { b.logIn() }},
		{"ottla.stall.timeout.ms", true, 0, func(b *loneBroker) { b.dial(loginDoor) }},
		{"acks=0", true, 3, func(b *loneBroker) { must(0, b.logIn().Send(wire.Produce("missing", 0, 0, batchOf("v")))) }},
		{"password", true, 58, func(b *loneBroker) {
			conn := b.dial(loginDoor)
			must(conn.Request(b.Context(), plainLogin()[0]))
			must(conn.Request(b.Context(), &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00alice\x00hunter2")}))
		}},
	} {
		observeLone(t, func(b *loneBroker, running *broker.Broker) {
			c.act(b)
			time.Sleep(2 * time.Minute)
			got, _ := onlyClient(b.T, running)
			if end := got.LastClosing; got.Connections != 0 || !strings.Contains(end.Cause, c.cause) || end.IsFault != c.isFault ||
				got.LastError.Error != c.code || strings.Contains(end.Cause, "hunter2") {
				b.Errorf("want %q, got %+v", c.cause, got)
			}
		}, "connections.max.idle.ms=60000")
	}
}

func TestNothingIsKeptWithoutAnHTTPListener(t *testing.T) {
	observeLone(t, func(b *loneBroker, running *broker.Broker) {
		conn := b.dial(openDoor)
		produce(b.T, conn, "t", 0, batchOf("v"))
		if got := readAll(b.T, conn); len(got) != 1 || running.Observed() != nil {
			b.Errorf("read %q, with the observer %v", got, running.Observed())
		}
	}, "ottla.http.listener=off")
}
