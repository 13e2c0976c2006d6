package conn

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/observe"
)

// nodeID is the client id with which a node logs in to another.
const nodeID = "ottla-node"

// isNode goes by what the client calls itself, so it must never grant anything.
func (c *connection) isNode(id string) bool {
	switch id {
	case nodeID, "ottla-follower", "ottla-transactions", "ottla-share-state":
		return slices.Contains(c.server.config.NodeListeners, c.client.Listener)
	}
	return false
}

func (c *connection) noteIdentity(id string) {
	c.client.Observed.Identify(id, c.client.Principal, c.isNode(id))
}

// noteRequest has the one reading of the clock that observing adds to a request.
func (c *connection) noteRequest(request kmsg.Request) {
	if c.client.Observed == nil {
		return
	}
	c.call = c.client.Observed.Begin(request, time.Since(c.opened))
	if req, ok := request.(*kmsg.ApiVersionsRequest); ok && req.ClientSoftwareName != "" {
		c.client.Observed.Runs(req.ClientSoftwareName, req.ClientSoftwareVersion)
	}
}

// noteReply comes before the reply is written, so that its client finds it counted.
func (c *connection) noteReply(call observe.Call, reply *Reply, elapsed time.Duration) {
	if c.client.Observed == nil {
		return
	}
	failure := observe.FirstError(reply.Response)
	if reply.Response == nil && reply.Close != nil { // as a produce with acks=0 fails
		if coded, ok := errors.AsType[*kerr.Error](reply.Close); ok {
			failure.Code = coded.Code
		}
	}
	c.client.Observed.Answered(call, failure, elapsed)
}

// noteEnd takes the first cause that it is given.
func (c *connection) noteEnd(err error) {
	switch observed := c.client.Observed; {
	case observed == nil:
	case c.server.reading.Err() != nil:
		observed.Close("the broker stopped", false)
	case err == nil:
		observed.Close(context.Cause(c.ctx).Error(), false)
	case errors.Is(err, errSilent) && c.client.Principal == "":
		observed.Close(errStalled.Error(), true)
	case errors.Is(err, errSilent):
		observed.Close("it was idle for connections.max.idle.ms", false)
	default:
		observed.Close(err.Error(), !errors.Is(err, errHungUp) && !errors.Is(err, ErrNotServing) && !errors.Is(err, errIsPeer))
	}
}
