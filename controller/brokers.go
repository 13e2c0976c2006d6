package controller

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// RegisterBroker is Join for a broker that runs alone, and so needs no
// heartbeat. It is unfenced at once. Its own Epoch and Fenced are ignored.
func (c *Controller) RegisterBroker(ctx context.Context, broker metadata.Broker) (epoch int64, err error) {
	return submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, int64) {
		records, epoch := registerBroker(image, broker)
		if previous := image.Broker(broker.ID); previous != nil && previous.Fenced { // it last ran as a cluster's only node
			r := newRevision(image, c.config.Policy)
			r.putBroker(*records[0].RegisterBroker)
			r.settleHosted(broker.ID)
			records = r.records
		}
		return records, epoch
	})
}

func registerBroker(image *metadata.Image, broker metadata.Broker) (records []metadata.Record, epoch int64) {
	broker.Epoch = image.LastBrokerEpoch + 1
	broker.Fenced = false
	records = []metadata.Record{{RegisterBroker: &broker}}
	if image.Broker(broker.ID) != nil {
		// A crash may have cost the broker the tail of a log. What it writes at
		// those offsets now must carry another epoch (KIP-101, KIP-320).
		records = append(records, metadata.Record{RenewLeaderships: &broker.ID})
	}
	return records, broker.Epoch
}

// checkBrokerEpoch refuses a request from any but a broker's newest life.
func checkBrokerEpoch(image *metadata.Image, id int32, epoch int64) error {
	broker := image.Broker(id)
	if broker == nil {
		return protocol.Errorf(kerr.StaleBrokerEpoch, "broker %d is not registered; it must register first", id)
	}
	if broker.Epoch != epoch {
		return protocol.Errorf(kerr.StaleBrokerEpoch,
			"broker %d is registered with epoch %d, not %d; check that no two brokers share a node.id", id, broker.Epoch, epoch)
	}
	return nil
}
