package controller

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// UnregisterBroker takes a broker out of the cluster. Partitions go on naming it
// until they are reassigned, and a voter stays a voter.
func (c *Controller) UnregisterBroker(ctx context.Context, req *kmsg.UnregisterBrokerRequest) *kmsg.UnregisterBrokerResponse {
	return administer(ctx, c, req, 0, unregisterResult)
}

func (c *Controller) unregisterBroker(ctx context.Context, req *kmsg.UnregisterBrokerRequest) (kmsg.Response, error) {
	var refusal error
	err := c.enqueue(ctx, &operation{
		decide: func(image *metadata.Image) []metadata.Record {
			r := newRevision(image, c.config.Policy)
			if refusal = c.checkUnregister(image, req.BrokerID); refusal == nil {
				r.unregister(req.BrokerID)
			}
			return r.records
		},
		// Also after a refusal, so that a retry completes what a change of leader cut short.
		then: func() error { return c.quorum.Dismiss(req.BrokerID) },
	})
	if err != nil {
		return nil, err
	}
	return unregisterResult(req, refusal), nil
}

func (c *Controller) checkUnregister(image *metadata.Image, id int32) error {
	switch {
	case image.Broker(id) == nil:
		return protocol.Errorf(kerr.BrokerIDNotRegistered, "broker %d is not registered", id)
	case c.config.Cluster == nil && id == c.config.NodeID:
		return protocol.Errorf(kerr.InvalidRequest, "broker %d runs alone, so it has no cluster to leave; stop it instead", id)
	}
	return nil
}

// unregister forgets what the broker's replicas held, so that no election waits for it.
func (r *revision) unregister(id int32) {
	r.brokers[id] = nil
	r.changeHosted(id, func(_ protocol.PartitionID, e *edit) { e.lose(id) })
	r.records = append(r.records, metadata.Record{UnregisterBroker: &id})
}

func unregisterResult(_ *kmsg.UnregisterBrokerRequest, err error) *kmsg.UnregisterBrokerResponse {
	resp := kmsg.NewPtrUnregisterBrokerResponse()
	resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	return resp
}
