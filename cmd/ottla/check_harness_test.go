package main

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/memnet"
)

func planFor(environment []string, args ...string) (plan, error) {
	var flags serveFlags
	cmd := new(cobra.Command)
	flags.addTo(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return plan{}, err
	}
	return flags.plan(cmd, cmd.Flags().Args(), environment)
}

// A site is an in-memory network of the hosts a to d, so that settings keep
// their own ports. Any other name is a.
type site struct {
	*testing.T
	network *memnet.Network
}

func onSite(t *testing.T, test func(site)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // Raft leaves goroutines asleep in its backoffs
		test(site{t, memnet.New(0)})
	})
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

type siteHost struct {
	*memnet.Host
	name string
}

func siteIP(name string) netip.Addr {
	if len(name) != 1 {
		name = "a"
	}
	return netip.AddrFrom4([4]byte{10, 0, 0, name[0]})
}

func (s site) host(name string) siteHost { return siteHost{s.network.Host(siteIP(name)), name} }

func (h siteHost) Listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, _ := net.SplitHostPort(address)
	if host == "::1" {
		return nil, net.UnknownNetworkError("tcp6")
	}
	return h.Host.Listen(ctx, net.JoinHostPort(siteIP(h.name).String(), port))
}

func (h siteHost) Dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	return h.Host.Dial(ctx, net.JoinHostPort(siteIP(host).String(), port))
}

// start runs the plans on a, b and so on.
func (s site) start(plans ...plan) []*broker.Broker {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	brokers := make([]*broker.Broker, len(plans))
	var starts errgroup.Group
	for i, p := range plans {
		starts.Go(func() (err error) {
			brokers[i], err = broker.Start(ctx, p.Config, broker.Options{
				Logger: slog.New(slog.NewTextHandler(s.Output(), nil)), Network: s.host(string(rune('a' + i))), Topics: p.topics,
				OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
					return quorum.MemoryStores(), io.NopCloser(nil), nil
				},
			})
			if err == nil {
				s.Cleanup(func() { s.check(brokers[i].Halt()) })
			}
			return err
		})
	}
	s.check(starts.Wait())
	return brokers
}

func (s site) client(seeds string, options ...kgo.Opt) *kgo.Client {
	dial := kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return s.host("z").Dial(ctx, address) })
	client, err := kgo.NewClient(append([]kgo.Opt{dial, kgo.SeedBrokers(strings.Split(seeds, ",")...), kgo.RecordDeliveryTimeout(patience)}, options...)...)
	s.check(err)
	s.Cleanup(client.Close)
	return client
}
