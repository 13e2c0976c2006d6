package broker

import (
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/group"
)

// openGroups comes after the share coordinator, which it calls, and before the replica set.
func (b *Broker) openGroups() {
	cfg, policy := b.config, b.config.Groups.MigrationPolicy
	b.groups = group.New(group.Config{
		MinSessionTimeout:             cfg.GroupMinSessionTimeout,
		MaxSessionTimeout:             cfg.GroupMaxSessionTimeout,
		InitialRebalanceDelay:         cfg.GroupInitialRebalanceDelay,
		OffsetsRetention:              cfg.OffsetsRetention,
		OffsetsRetentionCheckInterval: cfg.OffsetsRetentionCheckInterval,
		CommitTimeout:                 cfg.OffsetsCommitTimeout,
		MaxSize:                       cfg.GroupMaxSize,
		MaxGroups:                     cfg.Limits.Groups,
		OffsetMetadataMaxBytes:        cfg.OffsetMetadataMaxBytes,
		ConsumerMaxSize:               cfg.Groups.ConsumerMaxSize,
		ShareMaxSize:                  cfg.Groups.ShareMaxSize,
		Assignors:                     cfg.Groups.Assignors,
		AllowsUpgrade:                 policy == "bidirectional" || policy == "upgrade",
		AllowsDowngrade:               policy == "bidirectional" || policy == "downgrade",
		Shares:                        b.shareStore,
		ShareCallTimeout:              cfg.ShareState.WriteTimeout,
		Image:                         b.controller.Image,
		Settings:                      b.groupConfig,
		Diagnoses:                     b.diagnoses,
		Logger:                        b.options.Logger,
	})
	b.onClose(b.groups.Close)
}

// groupConfig returns a group's settings as they are now. It allocates nothing
// for a group that has none of its own.
func (b *Broker) groupConfig(groupID string) config.Group {
	image, last := b.image(), b.groupDefaults.Load()
	if last == nil {
		last = b.config
	}
	// Not the replicas' view of the settings: coordinators run before that exists.
	current := last.In(image)
	if current != last {
		b.groupDefaults.Store(current)
	}
	return current.Group(image.GroupConfigs(groupID))
}
