package broker

import (
	"context"

	"github.com/ottla/ottla/broker/internal/group"
)

// RebalancesOf is for the tests of package broker_test.
func (b *Broker) RebalancesOf(ctx context.Context, id string) ([]group.Rebalance, error) {
	return b.groups.Rebalances(ctx, id)
}
