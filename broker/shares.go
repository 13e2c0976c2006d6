package broker

import (
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/share"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// openShares comes before the replica set, which tells it of epochs that end.
func (b *Broker) openShares() {
	b.shares = share.New(share.Config{
		Store: b.shareStore, Group: b.groupConfig, MaxSessions: b.config.Groups.MaxShareSessions, Logger: b.options.Logger,
		Lead: func(topic *metadata.Topic, index int32, epoch protocol.LeaderEpoch) (replica.Leader, error) {
			return b.replicas.Lead(topic, index, epoch)
		},
	})
}
