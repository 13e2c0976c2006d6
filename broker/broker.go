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

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/replica"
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
	// Topics are created, unless they exist, before any client is let in.
	Topics []Topic
}

// A Broker is a running node.
type Broker struct {
	config  *config.Config
	options Options

	listeners  []*listener
	dir        *logdir.Dir
	controller *controller.Controller
	groups     *group.Coordinator
	replicas   *replica.Set

	closers []func() error // in the order of opening
	close   func() error
}

// Start returns once the broker serves clients. The context bounds only the start.
func Start(ctx context.Context, cfg *config.Config, options Options) (*Broker, error) {
	b := &Broker{config: cfg, options: options}
	b.close = sync.OnceValue(func() (err error) {
		for _, closer := range slices.Backward(b.closers) {
			err = errors.Join(err, closer())
		}
		return err
	})
	for _, warning := range cfg.Warnings {
		options.Logger.Warn(warning)
	}
	// What can refuse the start comes before what writes to the disk.
	for _, step := range []func(context.Context) error{
		b.reservePorts, b.openDataDirectory, b.startController, b.register, b.startReplicas, b.createTopics, b.serve,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

// Close stops the broker, with all that it has written on the disk.
func (b *Broker) Close() error { return b.close() }

// Failed delivers the fault after which the broker can store nothing more.
func (b *Broker) Failed() <-chan error { return b.dir.Failed() }

func (b *Broker) onClose(closer func()) {
	b.closers = append(b.closers, func() error { closer(); return nil })
}

func (b *Broker) register(ctx context.Context) error {
	identity, _ := b.dir.Identity()
	self := metadata.Broker{ID: b.config.NodeID, Rack: b.config.Rack, DirectoryID: identity.DirectoryID}
	for _, l := range b.listeners {
		self.Endpoints = append(self.Endpoints, metadata.Endpoint{Listener: l.Name, Host: l.AdvertisedHost, Port: int32(l.AdvertisedPort)})
	}
	_, err := b.controller.RegisterBroker(ctx, self)
	return err
}

func (b *Broker) startReplicas(context.Context) error {
	cfg := b.config
	b.groups = group.New(group.Config{
		MinSessionTimeout:             cfg.GroupMinSessionTimeout,
		MaxSessionTimeout:             cfg.GroupMaxSessionTimeout,
		InitialRebalanceDelay:         cfg.GroupInitialRebalanceDelay,
		OffsetsRetention:              cfg.OffsetsRetention,
		OffsetsRetentionCheckInterval: cfg.OffsetsRetentionCheckInterval,
		CommitTimeout:                 cfg.OffsetsCommitTimeout,
		MaxSize:                       cfg.GroupMaxSize,
		OffsetMetadataMaxBytes:        cfg.OffsetMetadataMaxBytes,
		MaxBatchBytes:                 cfg.Topic(nil, 1).MaxMessageBytes,
		TopicID:                       b.topicID,
		Logger:                        b.options.Logger,
	})
	b.onClose(b.groups.Close)
	hooks := replica.Hooks{Leadership: b.leadershipChanged, Deleted: b.groups.TopicsDeleted}
	b.replicas = replica.Start(cfg, b.controller, b.dir, hooks, b.options.Logger)
	b.onClose(b.replicas.Close)
	return nil
}

func (b *Broker) topicID(name string) (protocol.UUID, bool) {
	if topic := b.controller.Image().Topic(name); topic != nil {
		return topic.ID, true
	}
	return protocol.UUID{}, false
}

func (b *Broker) leadershipChanged(topic *metadata.Topic, index int32, leader *replica.Leader) {
	switch {
	case topic.Name != protocol.ConsumerOffsetsTopic:
	case leader == nil:
		b.groups.Resign(index)
	default:
		b.groups.Lead(index, int32(len(topic.Partitions)), leader)
	}
}

func (b *Broker) serve(ctx context.Context) error {
	cfg, logger := b.config, b.options.Logger
	handler := api.NewHandler(cfg, b.controller, b.replicas, b.groups, logger)
	server := conn.NewServer(conn.Config{MaxRequestBytes: cfg.MaxRequestBytes, MaxIdle: cfg.ConnectionsMaxIdle, Logger: logger}, handler.Handle)
	b.onClose(server.Close)
	for _, l := range b.listeners {
		if err := l.open(ctx); err != nil {
			return err
		}
		for _, socket := range l.sockets {
			server.Serve(l.Name, socket)
		}
	}
	return nil
}
