package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
)

// StartCluster runs n brokers of one cluster in this process, as config.Split
// lays them out, and returns once all serve clients. Each has the options that
// optionsOf gives for its settings. The topics of the first are created. With n
// of 1, it is Start.
func StartCluster(ctx context.Context, cfg *config.Config, n int, optionsOf func(*config.Config) Options) ([]*Broker, error) {
	if err := finishErasure(cfg.DataDir); err != nil {
		return nil, fmt.Errorf("cannot finish the reset of the data directory %s: %w", cfg.DataDir, err)
	}
	if n == 1 {
		return StartMembers(ctx, []*config.Config{cfg}, optionsOf)
	}
	members, err := cfg.Split(n)
	if err != nil {
		return nil, err
	}
	return StartMembers(ctx, members, optionsOf)
}

// StartMembers is StartCluster for settings that are laid out already, such as
// the Config of each broker that it once returned.
func StartMembers(ctx context.Context, members []*config.Config, optionsOf func(*config.Config) Options) (brokers []*Broker, err error) {
	if len(members) == 1 {
		b, err := Start(ctx, members[0], optionsOf(members[0]))
		if err != nil {
			return nil, err
		}
		return []*Broker{b}, nil
	}
	for _, member := range members {
		b := newBroker(member, optionsOf(member))
		brokers = append(brokers, b)
		if err := b.reservePorts(ctx); err != nil {
			return nil, errors.Join(err, HaltAll(brokers))
		}
		if member.Cluster.IsController {
			member.Cluster.Voters[member.NodeID] = b.localPeerAddress() // all members share this map
		}
	}
	starts, starting := errgroup.WithContext(ctx)
	for _, b := range brokers {
		starts.Go(func() error { return b.join(starting) })
	}
	if err = starts.Wait(); err == nil {
		err = openTogether(ctx, brokers)
	}
	if err != nil {
		return nil, errors.Join(err, HaltAll(brokers))
	}
	return brokers, nil
}

// openTogether lets clients in once every broker shows them all the others and the topics.
func openTogether(ctx context.Context, brokers []*Broker) error {
	if err := brokers[0].controller.Sync(ctx, true); err != nil {
		return err
	}
	if err := brokers[0].createTopics(ctx); err != nil {
		return err
	}
	if err := succeed(ctx, brokers...); err != nil {
		return err
	}
	for _, b := range brokers {
		b.replicas.AwaitImage(ctx, brokers[0].controller.Image().Version)
		if err := b.serveClients(ctx); err != nil {
			return err
		}
	}
	return nil
}

// succeed acts on Options.Succeeds, in a cluster that is all in this process.
func succeed(ctx context.Context, brokers ...*Broker) error {
	erased := brokers[0].options.Succeeds
	if erased == nil {
		return nil
	}
	for {
		for _, leader := range brokers {
			if !leader.IsController() {
				continue
			}
			err := leader.controller.Succeed(ctx, erased)
			if errors.Is(err, kerr.NotController) {
				continue
			}
			for _, b := range brokers {
				b.replicas.AwaitImage(ctx, leader.controller.Image().Version)
			}
			return err
		}
		if !quorum.Sleep(ctx, createRetry) {
			return ctx.Err()
		}
	}
}

// localPeerAddress is the bound one: an advertised one may be meant for other machines.
func (b *Broker) localPeerAddress() string {
	for _, l := range b.listeners {
		if l.Name == b.config.Cluster.InterBrokerListener {
			host := l.Host
			if ip := net.ParseIP(host); host == "" || host == "localhost" || ip != nil && ip.IsUnspecified() {
				host = "127.0.0.1"
			}
			return net.JoinHostPort(host, strconv.Itoa(l.Port))
		}
	}
	return ""
}

// HaltAll stops a whole cluster, where nobody is left to hand anything over to.
func HaltAll(brokers []*Broker) error {
	var stops errgroup.Group
	for _, b := range brokers {
		stops.Go(b.Halt)
	}
	return stops.Wait()
}
