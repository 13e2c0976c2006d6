package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller/metadata"
)

// A Hook sees each request that a client sends, and none that another node does.
// It may change the request, and may wait until the context ends, which holds up the connection.
type Hook func(ctx context.Context, clientID string, req kmsg.Request, image *metadata.Image) Verdict

// A Verdict is a Hook's answer. The zero one has the request served as usual.
type Verdict struct {
	// Refuse leaves the request undone, with Response for its reply if that is set.
	Refuse   bool
	Response kmsg.Response
	// Amend, if set, changes the reply to a request that is answered at once.
	Amend func(kmsg.Response)
	// HangUp closes the connection, after Response but in place of any other reply.
	HangUp bool
}

// nodeClientIDs are those under which nodes send each other requests.
var nodeClientIDs = []string{"ottla-follower", "ottla-transactions", "ottla-share-state", "ottla-node"}

func (b *Broker) intercept(from conn.Client, req kmsg.Request, serve func() conn.Reply) conn.Reply {
	if slices.Contains(nodeClientIDs, from.ID) {
		return serve()
	}
	verdict := b.options.Hook(from.Connection, from.ID, req, b.image())
	reply := conn.Reply{Response: verdict.Response}
	if !verdict.Refuse {
		if reply = serve(); verdict.Amend != nil && reply.Response != nil {
			verdict.Amend(reply.Response)
		}
	}
	if !verdict.HangUp {
		return reply
	}
	if reply.Await != nil {
		reply.Await(from.Connection)
	}
	for _, records := range reply.Records {
		records.Release()
	}
	return conn.Reply{Response: verdict.Response, Close: conn.ErrNotServing}
}

// Image returns the newest metadata that the node has acted on, also once it has stopped.
func (b *Broker) Image() *metadata.Image {
	if b.replicas == nil {
		return b.image()
	}
	return b.replicas.Image()
}

// IsController reports whether the node believes itself the active controller.
func (b *Broker) IsController() bool { return b.controller.Active() == b.config.NodeID }

// Ask has a broker of the cluster answer a request, which must have its version
// set. This one answers outside its ACLs and quotas, and another as it would any
// node. It is for a broker with a Hook, and must return before that stops.
func (b *Broker) Ask(ctx context.Context, node int32, req kmsg.Request) (kmsg.Response, error) {
	switch {
	case b.trusting == nil:
		return nil, errors.New("this node is only a controller, and serves no requests")
	case node != b.config.NodeID:
		return b.transactions.Coordinators.Call(ctx, node, req)
	}
	from := conn.Client{Identity: new(auth.Identity), Listener: b.listeners[0].Name, Connection: ctx, Reserve: func(int) error { return nil }}
	if cluster := b.config.Cluster; cluster != nil {
		from.Listener = cluster.InterBrokerListener // which every broker has
	}
	reply := b.trusting.Handle(ctx, from, req)
	err := reply.Close
	for _, records := range reply.Records {
		*records.Field = make([]byte, records.Size)
		_, readErr := records.File.ReadAt(*records.Field, records.Position)
		records.Release()
		err = errors.Join(err, readErr)
	}
	return reply.Response, err
}

// Abort is Halt for a broker that nobody can hear any more: no reply is waited for.
func (b *Broker) Abort() error {
	b.server.Abort()
	return b.Halt()
}
