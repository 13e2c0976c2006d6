package broker

import (
	"context"

	"github.com/ottla/ottla/broker/internal/sharestate"
)

// openShareState comes before the group coordinator and the replica set, which both use it.
func (b *Broker) openShareState() {
	cfg := b.config.ShareState
	local := sharestate.NewCoordinator(sharestate.Config{
		SnapshotUpdates: cfg.SnapshotUpdates,
		WriteTimeout:    cfg.WriteTimeout,
		Image:           b.controller.Image,
		Logger:          b.options.Logger,
	})
	b.onClose(local.Close)
	b.shareStore = sharestate.NewStore(b.config.NodeID, local, func(ctx context.Context) {
		if handler := b.handler.Load(); handler != nil {
			handler.CreateShareStateTopic(ctx)
		}
	})
	b.onClose(b.shareStore.Close)
}

// startShareState comes after them.
func (b *Broker) startShareState(context.Context) error {
	b.shareStore.Local.Start(b.replicas)
	return nil
}
