// Package broker puts a broker together from its parts, starts it and stops it.
// It holds no global state, so many brokers can share a process.
package broker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/broker/internal/peer"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/share"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

// Options are what a broker takes from its host rather than from its settings.
type Options struct {
	Logger *slog.Logger
	// OpenStores opens the Raft stores, in a directory inside the data directory.
	OpenStores func(dir string, logger *slog.Logger) (quorum.Stores, io.Closer, error)
	// FS replaces the data directory, if set.
	FS vfs.FS
	// OpenFS opens the data directory in the broker's place, if set. The broker does not close it.
	OpenFS func() (vfs.FS, error)
	// Network replaces TCP, if set.
	Network Network
	// Topics are created, unless they exist, before any client is let in.
	Topics []Topic
	// Diagnosed, if set, is told of every occurrence of a diagnosis. It is called concurrently, and must not wait.
	Diagnosed func(Diagnosis)
	// Hook, if set, sees clients' requests first.
	Hook Hook
	// Succeeds, if set, is the last image of the erased cluster that this one replaces.
	Succeeds *metadata.Image
}

// A Broker is a running node, which may also be only a controller.
type Broker struct {
	config  *config.Config
	options Options

	listeners   []*listener
	server      *conn.Server
	peers       *peer.Node // nil for a node that runs alone
	dir         *logdir.Dir
	directoryID protocol.UUID
	controller  *controller.Controller
	life        controller.Life
	groups      *group.Coordinator
	replicas    *replica.Set
	shares      *share.Set
	shareStore  *sharestate.Store
	observer    *observe.Observer // nil without an HTTP listener

	transactions api.Transactions
	authorizer   *auth.Authorizer
	diagnoses    *diagnose.Board
	// started is the controller, for connections that come sooner. caughtUp follows its first Sync.
	started  atomic.Pointer[controller.Controller]
	caughtUp atomic.Bool
	// cutOff means that heartbeats have failed for longer than an election takes.
	cutOff atomic.Bool
	// handler is nil until the broker is ready for clients.
	handler atomic.Pointer[api.Handler]
	direct  *directCalls // set before handler
	// trusting is the handler for Ask.
	trusting *api.Handler
	// groupDefaults is the settings that groupConfig last used.
	groupDefaults atomic.Pointer[config.Config]

	failed  chan error
	halted  atomic.Bool
	closers []func() error // in the order of opening
	close   func() error
}

// Start returns once the node serves clients, or as a controller has caught up.
// In a cluster, it waits for a quorum. The context bounds only the start.
func Start(ctx context.Context, cfg *config.Config, options Options) (*Broker, error) {
	b := newBroker(cfg, options)
	// What can refuse the start comes before what writes to the disk.
	succeed := func(ctx context.Context) error { return succeed(ctx, b) }
	if err := inOrder(ctx, b.reservePorts, b.join, b.createTopics, succeed, b.serveClients); err != nil {
		return nil, errors.Join(err, b.Halt())
	}
	return b, nil
}

func newBroker(cfg *config.Config, options Options) *Broker {
	if options.Network == nil {
		options.Network = OSNetwork{}
	}
	for _, warning := range slices.Concat(cfg.Warnings, cfg.ReplicaWarnings()) {
		options.Logger.Warn(warning)
	}
	b := &Broker{config: cfg, options: options, failed: make(chan error, 1)}
	b.diagnoses = diagnose.NewBoard(options.Logger, options.Diagnosed)
	if !cfg.HTTP.Off {
		b.observer = observe.New(b.image)
	}
	b.authorizer = auth.NewAuthorizer(cfg.Security.Authorizer, b.image)
	b.close = sync.OnceValue(func() (err error) {
		b.handOver()
		if b.server != nil { // first, so that no request finds a part closed
			b.server.Close()
		}
		for _, closer := range slices.Backward(b.closers) {
			err = errors.Join(err, closer())
		}
		return err
	})
	return b
}

func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// join makes the node a working member of its cluster.
func (b *Broker) join(ctx context.Context) error {
	if err := inOrder(ctx, b.openDataDirectory, b.servePeers, b.startController, b.register); err != nil || !b.isBroker() {
		return err
	}
	return inOrder(ctx, b.startReplicas, b.startShareState, b.startTransactions, b.goLive)
}

func (b *Broker) isBroker() bool { return b.config.Cluster == nil || b.config.Cluster.IsBroker }

// Close hands the broker's partitions over to others, if there are any, and
// stops it, with all that it has written on the disk.
func (b *Broker) Close() error { return b.close() }

// Halt is Close without the hand-over.
func (b *Broker) Halt() error {
	b.halted.Store(true)
	return b.close()
}

// Failed delivers the fault after which the broker can do nothing more: a failed
// sync, or the loss of its registration.
func (b *Broker) Failed() <-chan error { return b.failed }

func (b *Broker) fail(err error) {
	select {
	case b.failed <- err:
	default:
	}
}

// Config returns settings that start this broker again as it is, on the ports that it has now.
func (b *Broker) Config() *config.Config {
	again := *b.config
	again.Listeners, again.Warnings = nil, nil
	for _, l := range b.clientListeners() {
		again.Listeners = append(again.Listeners, l.Listener)
	}
	return &again
}

func (b *Broker) onClose(closer func()) {
	b.closers = append(b.closers, func() error { closer(); return nil })
}

func (b *Broker) startReplicas(context.Context) (err error) {
	cfg := b.config
	b.openShareState()
	b.openGroups()
	b.openTransactions()
	b.openShares()
	b.replicas, err = replica.Start(replica.Parts{
		Config: cfg, Controller: b.controller, Life: b.life, Dir: b.dir, Dial: b.dialBroker(), Logger: b.options.Logger,
		Hooks: replica.Hooks{Leadership: b.leadershipChanged, Deleted: b.topicsDeleted},
	})
	if err == nil {
		b.onClose(b.replicas.Close)
		b.onClose(b.shares.Close)
	}
	return err
}

func (b *Broker) leadershipChanged(topic *metadata.Topic, index int32, leader *replica.Leader) {
	b.shares.Resign(protocol.PartitionID{Topic: topic.ID, Index: index})
	switch count := int32(len(topic.Partitions)); {
	case topic.Name == protocol.ConsumerOffsetsTopic && leader == nil:
		b.groups.Resign(index)
	case topic.Name == protocol.ConsumerOffsetsTopic:
		b.groups.Lead(index, count, leader)
	case topic.Name == protocol.TransactionStateTopic && leader == nil:
		b.transactions.Coordinator.Resign(index)
	case topic.Name == protocol.TransactionStateTopic:
		b.transactions.Coordinator.Lead(index, count, leader)
	case topic.Name == protocol.ShareGroupStateTopic && leader == nil:
		b.shareStore.Local.Resign(index)
	case topic.Name == protocol.ShareGroupStateTopic:
		b.shareStore.Local.Lead(topic, index, leader)
	}
}

func (b *Broker) topicsDeleted(topics ...protocol.UUID) {
	b.groups.TopicsDeleted(topics...)
	b.observer.TopicsDeleted(topics...)
	b.shareStore.Local.TopicsDeleted(topics...)
}
