package broker_test

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/certs"
	"github.com/ottla/ottla/testing/wire"
)

// promising returns the first bytes of a frame.
func promising(key kmsg.Key, version int16, size int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(size)), uint32(key)<<16|uint32(version))
}

func TestAnOversizedFrameIsRefusedByItsFirstBytes(t *testing.T) {
	runLone(t, loneConfig(), func(b *loneBroker) {
		stranger := func() *wire.Conn { return b.dial(loginDoor) }
		loggingIn := func() *wire.Conn {
			conn := stranger()
			must(conn.Request(b.Context(), plainLogin()[0]))
			return conn
		}
		for _, test := range []struct {
			connect func() *wire.Conn
			key     kmsg.Key
			version int16
			limit   int
			reason  string
		}{
			{stranger, kmsg.ApiVersions, 3, 16 << 10, "limit of 16384 before a login"},
			{loggingIn, kmsg.SASLAuthenticate, 1, 512 << 10, "sasl.server.max.receive.size"},
			{b.logIn, kmsg.Heartbeat, 1, 256 << 10, "its limit of 262144"},
			{b.logIn, kmsg.Metadata, 1, 8 << 20, "its limit of 8388608"},
			{b.logIn, kmsg.Produce, 9, 100 << 20, "socket.request.max.bytes"},
		} {
			within, past := test.connect(), test.connect()
			must(0, within.SendFrame(promising(test.key, test.version, test.limit)))
			must(0, past.SendFrame(promising(test.key, test.version, test.limit+1)))
			if b.wantClosedAfter(past, 0, test.reason); closesWithin(within, time.Second) {
				b.Errorf("%s is refused at its limit", test.key.Name())
			}
		}
	})
}

func TestConnectionsPastALimitAreClosedUntilOneLeaves(t *testing.T) {
	for setting, test := range map[string]struct{ reason, otherDoor string }{
		"max.connections=2":                            {"the broker has 2 connections", ""},
		"listener.name.plaintext.max.connections=2":    {"the listener has its max.connections of 2", loginDoor},
		"max.connections.per.ip=2":                     {"max.connections.per.ip of 2", openDoor},
		"max.connections.per.ip.overrides=192.0.2.9:2": {"max.connections.per.ip of 2", openDoor},
	} {
		runLone(t, loneConfig(setting), func(b *loneBroker) {
			connect := func() *wire.Conn { return b.dialFrom(simulatedIP(9), openDoor) }
			first, second := connect(), connect()
			b.wantClosedAfter(connect(), 0, test.reason)
			if b.wantServed(first); test.otherDoor != "" {
				b.wantServed(b.dial(test.otherDoor))
			}
			must(0, second.Close())
			synctest.Wait()
			b.wantServed(connect())
			b.wantClosedAfter(connect(), 0, test.reason)
		})
	}
}

func TestStalledConnectionsCloseSoonerThanIdleOnes(t *testing.T) {
	const stall, idle, reason = 30 * time.Second, 10 * time.Minute, "ottla.stall.timeout.ms"
	runLone(t, loneConfig(), func(b *loneBroker) {
		for _, begun := range [][]byte{{0}, promising(kmsg.Produce, 9, 100), promising(kmsg.Produce, 9, 1<<20), promising(kmsg.Metadata, 1, 100)} {
			conn := b.logIn()
			must(0, conn.SendFrame(begun))
			b.wantClosedAfter(conn, stall, reason)
		}
		stranger := b.dial(loginDoor)
		time.Sleep(stall / 2)
		b.wantServed(stranger) // which buys it no time
		b.wantClosedAfter(stranger, stall/2, reason)

		conn := b.logIn()
		b.wantCode("a request in many reads", produce(b.T, conn, "t", 0, batchOf(strings.Repeat("x", 500_000))).ErrorCode, nil)
		b.wantClosedAfter(conn, idle, "")
	})
}

func TestStalledHandshakesMakeWayForOthers(t *testing.T) {
	authority, keys, now := must(certs.NewAuthority("test")), filepath.Join(t.TempDir(), "broker.pem"), time.Now()
	must(0, os.WriteFile(keys, must(authority.Issue(pkix.Name{CommonName: "ottla"}, "ottla")).PEM(), 0o600))
	cfg := loneConfig("listener.security.protocol.map=PLAINTEXT:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT", "ssl.keystore.type=PEM", "ssl.keystore.location="+keys)
	runLone(t, cfg, func(b *loneBroker) {
		const handshakeRecord = 22
		for range 1100 {
			must(0, b.dial(openDoor).SendFrame([]byte{handshakeRecord}))
			synctest.Wait()
		}
		began := time.Now()
		trust := &tls.Config{RootCAs: authority.Pool(), ServerName: "ottla", Time: func() time.Time { return now }}
		b.wantServed(wire.Over(tls.Client(b.dial(openDoor).Conn, trust), "test"))
		synctest.Wait()
		if wait := time.Since(began); wait > 2*time.Second || !strings.Contains(b.logged(), "slow over its TLS handshake") {
			b.Errorf("waited %v, and the log has:\n%s", wait, b.logged())
		}
	})
}

func TestARequestThatRepeatsItselfIsRefused(t *testing.T) {
	runLone(t, loneConfig(), func(b *loneBroker) {
		for _, key := range []kmsg.Key{kmsg.DescribeConfigs, kmsg.DescribeGroups, kmsg.DescribeTransactions, kmsg.DescribeProducers, kmsg.OffsetFetch} {
			conn, version := b.dial(openDoor), min(key.Request().MaxVersion(), 1)
			must(conn.Request(b.Context(), wire.Filled(key, version, 5)))
			must(0, conn.Send(wire.Filled(key, version, 34)))
			b.wantClosedAfter(conn, 0, key.Name()+" request repeats itself")
		}
	})
}
