package controls

import (
	"context"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

var errNoBroker = refuse(http.StatusConflict, "no broker is running; start one")

// newest returns the running node that knows the newest metadata, and that metadata.
func (c *Cluster) newest() (best *node, image *metadata.Image, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		if n.status == Running && (best == nil || n.broker.Image().Version > image.Version) {
			best, image = n, n.broker.Image()
		}
	}
	if best == nil {
		return nil, nil, errNoBroker
	}
	return best, image, nil
}

// ask sends a request, at its highest version, past the links and the rules. A broker
// in another process is reached through the one in this.
func ask[Response kmsg.Response](ctx context.Context, c *Cluster, id int32, req kmsg.Request) (none Response, err error) {
	api, _ := protocol.Lookup(kmsg.Key(req.Key()))
	req.SetVersion(api.Max)
	n := c.nodes[0]
	if found, err := c.find([]int32{id}); err == nil {
		n = found[0]
	}
	c.mu.Lock()
	b, l, status := n.broker, n.life, n.status
	if status == Running {
		l.askers.Add(1)
		defer l.askers.Done()
	}
	c.mu.Unlock()
	if status != Running {
		return none, refuse(http.StatusConflict, "broker %d is %s", n.id, status)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	resp, err := b.Ask(ctx, id, req)
	if err != nil {
		return none, refuse(http.StatusConflict, "broker %d does not answer: %v", id, err)
	}
	return resp.(Response), nil
}

// poll returns nil once check does, or else what it last said before the context ended.
func poll(ctx context.Context, check func() error) error {
	const firstPause, lastPause = time.Millisecond, 20 * time.Millisecond
	err := check()
	for pause := firstPause; err != nil && quorum.Sleep(ctx, pause); pause = min(2*pause, lastPause) {
		if again := check(); again == nil || ctx.Err() == nil { // or it only tells of the context
			err = again
		}
	}
	return err
}
