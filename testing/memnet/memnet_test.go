package memnet

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

const (
	latency = time.Millisecond
	address = "192.0.2.2:9092"
)

// A pair is two hosts and a connection between them.
type pair struct {
	*testing.T
	network        *Network
	client, server *Host
	near, far      net.Conn
}

func withPair(t *testing.T, test func(pair)) {
	synctest.Test(t, func(t *testing.T) {
		n := New(latency)
		p := pair{T: t, network: n, client: n.Host(netip.MustParseAddr("192.0.2.1")), server: n.Host(netip.MustParseAddr("192.0.2.2"))}
		l, err := p.server.Listen(t.Context(), address)
		p.expect(err, nil)
		p.near, err = p.client.Dial(t.Context(), l.Addr().(*net.TCPAddr).String())
		p.expect(err, nil)
		p.far, err = l.Accept()
		p.expect(err, nil)
		test(p)
	})
}

func (p pair) expect(got, want error) {
	p.Helper()
	if !errors.Is(got, want) {
		p.Fatalf("got %v, want %v", got, want)
	}
}

func (p pair) dial() error {
	ctx, cancel := context.WithTimeout(p.Context(), time.Second)
	defer cancel()
	_, err := p.client.Dial(ctx, address)
	return err
}

func write(c net.Conn, text string) error {
	_ = c.SetWriteDeadline(time.Now().Add(time.Second))
	_, err := io.WriteString(c, text)
	return err
}

func read(c net.Conn, want string) error {
	_ = c.SetReadDeadline(time.Now().Add(time.Second))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(c, got); err != nil || string(got) == want {
		return err
	}
	return errors.New("read " + string(got))
}

func TestDelayKeepsTheOrder(t *testing.T) {
	withPair(t, func(p pair) {
		began, mend := time.Now(), p.network.Delay(p.client.ip, p.server.ip, 9*latency)
		p.expect(write(p.near, "slow "), nil)
		mend()
		p.expect(write(p.near, "quick"), nil)
		p.expect(read(p.far, "slow quick"), nil)
		if took := time.Since(began); took != 10*latency {
			p.Errorf("it took %v", took)
		}
	})
}

func TestAOneWayCutHoldsBytesBackAndStopsDials(t *testing.T) {
	withPair(t, func(p pair) {
		mend := p.network.Cut(p.server.ip, p.client.ip)
		p.expect(errors.Join(write(p.near, "there"), write(p.far, "back"), read(p.far, "there")), nil)
		p.expect(read(p.near, "back"), os.ErrDeadlineExceeded)
		p.expect(p.dial(), context.DeadlineExceeded)
		time.AfterFunc(latency, mend)
		p.expect(errors.Join(read(p.near, "back"), p.dial()), nil)
	})
}

func TestAFullBufferHoldsUpTheWriter(t *testing.T) {
	withPair(t, func(p pair) {
		full := string(make([]byte, bufferBytes))
		p.expect(write(p.near, full+"x"), os.ErrDeadlineExceeded)
		go func() { _ = write(p.near, "more") }()
		p.expect(read(p.far, full+"more"), nil)
	})
}

func TestAPausedHostCanBeDialledAndDoesNothing(t *testing.T) {
	withPair(t, func(p pair) {
		resume := p.server.Pause()
		p.expect(errors.Join(p.dial(), write(p.near, "hello")), nil)
		p.expect(read(p.far, "hello"), os.ErrDeadlineExceeded)
		p.expect(write(p.far, "x"), os.ErrDeadlineExceeded)
		time.AfterFunc(time.Minute, resume)
		p.server.AwaitResume()
		p.expect(read(p.far, "hello"), nil)
	})
}

func TestAKilledHostsLastBytesArrive(t *testing.T) {
	withPair(t, func(p pair) {
		_, err := p.server.Listen(p.Context(), address)
		p.expect(err, syscall.EADDRINUSE)
		p.expect(write(p.far, "last"), nil)
		p.server.Kill()
		p.expect(read(p.near, "last"), nil)
		p.expect(read(p.near, "x"), io.EOF)
		p.expect(write(p.near, "x"), syscall.EPIPE)
		p.expect(write(p.far, "x"), net.ErrClosed)
		p.expect(p.dial(), syscall.ECONNREFUSED)
		_, err = p.network.Host(p.server.ip).Listen(p.Context(), address)
		p.expect(errors.Join(err, p.dial()), nil)
	})
}

func TestAResetDropsWhatIsOnItsWay(t *testing.T) {
	withPair(t, func(p pair) {
		p.expect(write(p.near, "lost"), nil)
		p.network.Reset(p.client.ip)
		p.expect(read(p.far, "lost"), syscall.ECONNRESET)
		p.expect(write(p.near, "x"), syscall.ECONNRESET)
	})
}
