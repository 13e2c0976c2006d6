package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/peer"
)

// peerListeners names those on which other nodes may send Raft and the controller's calls.
func (b *Broker) peerListeners() (names []string) {
	cluster := b.config.Cluster
	if cluster.ControllerListener != nil {
		names = append(names, cluster.ControllerListener.Name)
	}
	if cluster.IsBroker && (!cluster.IsController || cluster.ControllerListener == nil) {
		names = append(names, cluster.InterBrokerListener)
	}
	return names
}

// servePeers opens the listeners that the node needs in order to get ready. Until
// it is, a client that finds one has its connection closed, and tries elsewhere.
func (b *Broker) servePeers(ctx context.Context) error {
	cfg := b.config
	config := b.connConfig()
	config.Observer = b.observer
	var names []string
	if cfg.Cluster != nil {
		identity, _ := b.dir.Identity()
		names = b.peerListeners()
		b.peers = peer.NewNode(b.peerConfig())
		b.peers.SetCluster(cmp.Or(identity.ClusterID, cfg.ClusterID))
		config.NodeListeners = append(b.peerListeners(), cfg.Cluster.InterBrokerListener)
		config.Peer = b.peers.Accept
	}
	if b.options.Hook != nil {
		config.Login = b.intercept
	}
	b.server = conn.NewServer(config, b.handle)
	return b.serve(ctx, func(l *listener) bool { return slices.Contains(names, l.Name) })
}

func (b *Broker) serveClients(ctx context.Context) error {
	if b.isBroker() {
		handler := api.NewHandler(b.config, b.controller, b.replicas, b.groups, b.transactions, b.shareStore, b.shares, b.authorizer, b.diagnoses, b.options.Logger)
		if b.options.Hook != nil {
			b.trusting = api.NewHandler(b.config, b.controller, b.replicas, b.groups, b.transactions, b.shareStore, b.shares, nil, nil, b.options.Logger)
		}
		if b.config.Cluster != nil {
			reserving, cancel := context.WithTimeout(ctx, b.config.Cluster.HeartbeatInterval)
			_ = b.transactions.ProducerIDs.Reserve(reserving) // the first producer asks again
			cancel()
		}
		b.direct = newDirectCalls(handler.Handle)
		b.onClose(b.direct.close)
		b.handler.Store(handler)
	}
	return b.serve(ctx, func(*listener) bool { return true })
}

func (b *Broker) serve(ctx context.Context, wanted func(*listener) bool) error {
	for _, l := range b.listeners {
		if l.serving || !wanted(l) {
			continue
		}
		if err := l.open(ctx); err != nil {
			return err
		}
		for _, socket := range l.sockets {
			b.server.Serve(l.demands, socket)
		}
		l.serving = true
	}
	return nil
}

func (b *Broker) handle(ctx context.Context, from conn.Client, req kmsg.Request) conn.Reply {
	handler, cluster := b.handler.Load(), b.config.Cluster
	if handler == nil || cluster != nil && cluster.ControllerListener != nil && cluster.ControllerListener.Name == from.Listener {
		return conn.Reply{Close: conn.ErrNotServing}
	}
	if b.options.Hook != nil {
		return b.intercept(from, req, func() conn.Reply { return handler.Handle(ctx, from, req) })
	}
	return handler.Handle(ctx, from, req)
}
