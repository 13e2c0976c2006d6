package broker

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

// metadataFolder is where in the data directory the Raft stores live.
const metadataFolder = "metadata"

func (b *Broker) openDataDirectory(context.Context) (err error) {
	cfg := b.config
	if b.options.FS == nil {
		if err := cmp.Or(refuseUnfinishedSeed(cfg), refuseHalfErased(cfg)); err != nil {
			return err
		}
		if b.options.FS, err = b.openFS(); err != nil {
			return fmt.Errorf("cannot open the data directory: %w: choose another with --data-dir or log.dirs", err)
		}
	}
	b.dir, err = logdir.Open(b.options.FS, logdir.Options{
		Fsync: cfg.Fsync, Repair: cfg.RepairLogs, MaxProducers: cfg.Limits.Producers, Logger: b.options.Logger, Failed: b.fail,
		Synced: b.observer.SyncTimer(),
	})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, b.dir.Close)
	identity, used := b.dir.Identity()
	if b.directoryID = identity.DirectoryID; !used {
		b.directoryID = protocol.NewUUID()
	}
	switch {
	case used && identity.NodeID != cfg.NodeID:
		return fmt.Errorf("the data directory %s belongs to node %d, not %d: set node.id=%[2]d, or choose another directory",
			b.options.FS.Path("."), identity.NodeID, cfg.NodeID)
	case used && cfg.ClusterID != "" && identity.ClusterID != cfg.ClusterID:
		return fmt.Errorf("the data directory %s belongs to cluster %q, not %q: unset ottla.cluster.id, or choose another directory",
			b.options.FS.Path("."), identity.ClusterID, cfg.ClusterID)
	}
	return nil
}

func (b *Broker) openFS() (vfs.FS, error) {
	if b.options.OpenFS != nil {
		return b.options.OpenFS()
	}
	fs, err := vfs.OpenOS(b.config.DataDir)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, fs.Close)
	return fs, nil
}

func (b *Broker) startController(ctx context.Context) error {
	cfg, path := b.config, b.options.FS.Path(metadataFolder)
	// Any other node is sent the metadata again. This one would form a new cluster.
	isSoleVoter := cfg.Cluster == nil || cfg.Cluster.IsController && len(cfg.Cluster.Voters) == 1
	stores, closer, err := b.options.OpenStores(path, b.options.Logger)
	if err != nil && !isSoleVoter {
		return fmt.Errorf("%w; %s", err, quorum.RejoinAdvice)
	} else if err != nil {
		return err
	}
	b.closers = append(b.closers, closer.Close)
	_, used := b.dir.Identity()
	if exists, err := raft.HasExistingState(stores.Log, stores.Stable, stores.Snapshots); err != nil {
		return err
	} else if used && !exists && isSoleVoter {
		return fmt.Errorf("the cluster's metadata is missing from %s: restore it, or choose another data directory", path)
	}
	b.controller, err = controller.Start(ctx, controller.Config{
		NodeID: cfg.NodeID, ClusterID: cfg.ClusterID, Stores: stores, Logger: b.options.Logger,
		DefaultPartitions: cfg.NumPartitions, DefaultReplicationFactor: cfg.DefaultReplicationFactor,
		DeleteTopicEnable: cfg.DeleteTopicEnable, MaxPartitions: cfg.Limits.Partitions, MaxGroups: cfg.Limits.Groups,
		ValidateTopicConfigs: func(image *metadata.Image, configs map[string]string) error {
			return cfg.In(image).ValidateTopic(configs)
		},
		AlterConfigs: func(image *metadata.Image, current map[string]string, change protocol.ConfigChange) (map[string]string, error) {
			return cfg.In(image).Alter(current, change)
		},
		Policy: func(image *metadata.Image, configs map[string]string, replicas int) controller.Policy {
			topic := cfg.In(image).Topic(configs, replicas)
			return controller.Policy{MinISR: topic.MinISR, UncleanElection: topic.UncleanElection}
		},
		Cluster: b.controllerCluster(used),
	})
	if err == nil {
		b.closers = append(b.closers, b.controller.Close)
		b.started.Store(b.controller)
	}
	return err
}

func (b *Broker) controllerCluster(returning bool) *controller.Cluster {
	c := b.config.Cluster
	if c == nil {
		return nil
	}
	return &controller.Cluster{
		Voters: c.Voters, Network: b.peers.Network(), ListenerName: b.peerListeners()[0], Returning: returning,
		HeartbeatInterval: c.HeartbeatInterval, SessionTimeout: c.SessionTimeout, RebalanceInterval: c.RebalanceInterval,
		GrowingTopics: b.growingTopics(),
	}
}

// growingTopics are the internal topics whose number of replicas nothing has settled.
func (b *Broker) growingTopics() (names []string) {
	cfg := b.config
	if cfg.Cluster.Brokers == 0 && cfg.OffsetsTopicReplicationFactor == 0 {
		names = append(names, protocol.ConsumerOffsetsTopic)
	}
	if cfg.Cluster.Brokers == 0 && cfg.Transactions.ReplicationFactor == 0 {
		names = append(names, protocol.TransactionStateTopic)
	}
	if cfg.Cluster.Brokers == 0 && cfg.ShareState.ReplicationFactor == 0 {
		names = append(names, protocol.ShareGroupStateTopic)
	}
	return names
}
