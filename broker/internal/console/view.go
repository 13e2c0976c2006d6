package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/interbroker"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/controller/metadata"
)

const clientID = api.ConsoleClientID

// A Node is a running broker or controller of this process.
type Node struct {
	ID    int32
	Image func() *metadata.Image
	// Controller returns the active one, or a negative number.
	Controller func() int32
	// IsCutOff is true of a broker that cannot reach it, and so would not hear that it has been fenced.
	IsCutOff func() bool
	// Demands are those of the listener whose security the console shares.
	Demands    *auth.Listener
	Authorizer *auth.Authorizer
	Diagnoses  *diagnose.Board
	Observer   *observe.Observer

	// The rest is nil on a node that is only a controller. Handle leaves nothing to await.
	Handle  conn.Handler
	Connect func(ctx context.Context, broker int32) (net.Conn, error)
	Groups  *group.Coordinator
}

// A view is the cluster as one user may see it, for the length of one request.
type view struct {
	server *Server
	ctx    context.Context
	who    *auth.Identity
	nodes  []*Node
	// home has the newest metadata. It has stopped if there are no nodes, and is nil if there never were.
	home  *Node
	image *metadata.Image

	// silent brokers are not waited for twice.
	silent map[int32]error
	ends   map[partition]int64
	// notes say what is missing from the answer.
	notes []string
}

func (s *Server) newView(ctx context.Context, who auth.Identity) *view {
	v := &view{server: s, ctx: ctx, who: &who, nodes: s.parts.Nodes(), silent: map[int32]error{}, ends: map[partition]int64{}, notes: []string{}}
	for _, n := range v.nodes {
		if image := n.Image(); v.home == nil || image.Version > v.image.Version {
			v.home, v.image = n, image
		}
	}
	if v.home != nil {
		s.lastNode.Store(v.home)
	} else {
		v.home = s.lastNode.Load()
	}
	return v
}

// may neither logs a refusal nor has it diagnosed: a page asks about much that its user never wanted.
func (v *view) may(operation kmsg.ACLOperation, on auth.Resource) bool {
	return v.home == nil || v.home.Authorizer.Allows(v.who, operation, on) // admit has seen to it that there are no ACLs
}

func (v *view) need(operation kmsg.ACLOperation, on auth.Resource) error {
	if v.may(operation, on) {
		return nil
	}
	return refuse(http.StatusForbidden, "%s needs an ACL that allows %s on this %s.", v.who.Principal, operation, strings.ToLower(on.Type.String()))
}

// findTopic refuses a name before it shows whether there is such a topic.
func (v *view) findTopic(name string, operation kmsg.ACLOperation) (*metadata.Topic, error) {
	if err := v.need(operation, auth.Topic(name)); err != nil {
		return nil, err
	}
	if topic := v.image.Topic(name); topic != nil {
		return topic, nil
	}
	return nil, refuse(http.StatusNotFound, "There is no topic of this name.")
}

func (v *view) note(format string, args ...any) {
	const maxNotes = 8
	if text := fmt.Sprintf(format, args...); len(v.notes) < maxNotes && !slices.Contains(v.notes, text) {
		v.notes = append(v.notes, text)
	}
}

func (v *view) local(broker int32) *Node {
	if i := slices.IndexFunc(v.nodes, func(n *Node) bool { return n.ID == broker && n.Handle != nil }); i >= 0 {
		return v.nodes[i]
	}
	return nil
}

// ask sends a request that the user has the right to, and that is safe to repeat.
func ask[Response kmsg.Response](v *view, broker int32, req kmsg.Request) (Response, error) {
	return askBy[Response](v, v.server.others, broker, req)
}

func askBy[Response kmsg.Response](v *view, others *interbroker.Client, broker int32, req kmsg.Request) (typed Response, err error) {
	var resp kmsg.Response
	if err = v.silent[broker]; err != nil {
		return typed, err
	} else if n := v.local(broker); n != nil {
		resp, err = v.askLocal(n, req)
	} else if !v.image.Broker(broker).IsLive() {
		return typed, errors.New("its broker is down")
	} else {
		resp, err = others.Call(v.ctx, broker, req)
	}
	if err != nil {
		v.note("Broker %d did not answer (%v), so what it holds is missing here.", broker, err)
		v.silent[broker] = fmt.Errorf("broker %d did not answer", broker)
		return typed, v.silent[broker]
	}
	return resp.(Response), nil
}

func (v *view) askLocal(n *Node, req kmsg.Request) (kmsg.Response, error) {
	reply := n.Handle(v.ctx, conn.Client{
		Identity: v.who, ID: clientID, Listener: v.server.parts.Config.HTTP.SecuredAs,
		Connection: v.ctx, Reserve: func(int) error { return nil },
	}, req)
	err := reply.Close
	for _, records := range reply.Records {
		*records.Field = make([]byte, records.Size)
		if n, readErr := records.File.ReadAt(*records.Field, records.Position); int64(n) < records.Size {
			err = readErr
		}
		records.Release()
	}
	return reply.Response, err
}

func (s *Server) connect(ctx context.Context, broker int32) (net.Conn, error) {
	for _, n := range s.parts.Nodes() {
		if n.Connect != nil {
			return n.Connect(ctx, broker)
		}
	}
	return nil, errors.New("this node is only a controller; open a broker's console")
}
