package broker

import (
	"context"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

// metadataFolder is where in the data directory the Raft stores live.
const metadataFolder = "metadata"

func (b *Broker) openDataDirectory(context.Context) (err error) {
	cfg := b.config
	if b.options.FS == nil {
		fs, err := vfs.OpenOS(cfg.DataDir)
		if err != nil {
			return fmt.Errorf("cannot open the data directory: %w: choose another with --data-dir or log.dirs", err)
		}
		b.options.FS, b.closers = fs, append(b.closers, fs.Close)
	}
	b.dir, err = logdir.Open(b.options.FS, logdir.Options{Fsync: cfg.Fsync, Repair: cfg.RepairLogs, Logger: b.options.Logger})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, b.dir.Close)
	switch identity, used := b.dir.Identity(); {
	case used && identity.NodeID != cfg.NodeID:
		return fmt.Errorf("the data directory %s belongs to node %d, not %d: set node.id=%[2]d, or choose another directory",
			b.options.FS.Path("."), identity.NodeID, cfg.NodeID)
	case used && cfg.ClusterID != "" && identity.ClusterID != cfg.ClusterID:
		return fmt.Errorf("the data directory %s belongs to cluster %q, not %q: unset ottla.cluster.id, or choose another directory",
			b.options.FS.Path("."), identity.ClusterID, cfg.ClusterID)
	}
	return nil
}

// startController refuses metadata that is not the directory's own, by which
// every partition would look deleted.
func (b *Broker) startController(ctx context.Context) error {
	cfg, path := b.config, b.options.FS.Path(metadataFolder)
	stores, closer, err := b.options.OpenStores(path, b.options.Logger)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, closer.Close)
	identity, used := b.dir.Identity()
	if exists, err := raft.HasExistingState(stores.Log, stores.Stable, stores.Snapshots); err != nil {
		return err
	} else if used && !exists {
		return fmt.Errorf("the cluster's metadata is missing from %s: restore it, or choose another data directory", path)
	}
	b.controller, err = controller.Start(ctx, controller.Config{
		NodeID: cfg.NodeID, ClusterID: cfg.ClusterID, Stores: stores, Logger: b.options.Logger,
		DefaultPartitions: cfg.NumPartitions, DefaultReplicationFactor: cfg.DefaultReplicationFactor,
		DeleteTopicEnable: cfg.DeleteTopicEnable, ValidateTopicConfigs: cfg.ValidateTopic,
	})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, b.controller.Close)
	clusterID := b.controller.Image().ClusterID
	if !used {
		return b.dir.SetIdentity(logdir.Identity{ClusterID: clusterID, NodeID: cfg.NodeID, DirectoryID: protocol.NewUUID()})
	}
	if identity.ClusterID != clusterID {
		return fmt.Errorf("%s is cluster %q's, and the partitions beside it are cluster %q's: restore the right one",
			path, clusterID, identity.ClusterID)
	}
	return nil
}
