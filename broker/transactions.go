package broker

import (
	"context"

	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/controller/metadata"
)

// openTransactions comes before the replica set, which tells the coordinator what it leads.
func (b *Broker) openTransactions() {
	cfg, parts := b.config.Transactions, &b.transactions
	parts.ProducerIDs = txn.NewProducerIDs(func(ctx context.Context) (int64, int32, error) {
		return b.controller.AllocateProducerIDs(ctx, b.life.ID, b.life.Epoch)
	})
	parts.Coordinator = txn.New(txn.Config{
		MaxTimeout:              cfg.MaxTimeout,
		TimeoutCheckInterval:    cfg.TimeoutCheckInterval,
		IDExpiration:            cfg.IDExpiration,
		ExpirationCheckInterval: cfg.ExpirationCheckInterval,
		MaxIDs:                  b.config.Limits.TransactionalIDs,
		Version:                 func() txn.Version { return txn.Version(b.controller.Image().FeatureLevel(metadata.TransactionVersion)) },
		ProducerIDs:             parts.ProducerIDs,
		Logger:                  b.options.Logger,
	})
	b.onClose(parts.Coordinator.Close)
}

// startTransactions comes after it.
func (b *Broker) startTransactions(context.Context) error {
	parts := &b.transactions
	parts.Markers = txn.NewMarkers(b.replicas, b.groups, b.controller.Image, b.options.Logger)
	b.onClose(parts.Markers.Close)
	parts.Coordinators = txn.NewBrokers(b.replicas.Connect)
	b.onClose(parts.Coordinators.Close)
	parts.Coordinator.Start(parts.Markers)
	return nil
}
