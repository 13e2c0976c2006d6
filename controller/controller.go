// Package controller decides every change to the cluster's metadata, and
// commits it through the quorum.
//
// A decision is a pure function: an image and a request in, records and a reply
// out. One loop runs them all. It gathers the waiting requests into one entry,
// each decided on the image that the earlier ones leave, and keeps one entry in
// flight. No reply is given before its entry is applied, so a caller finds its
// change in Image, and nobody sees a change that is not committed.
//
// A Controller is safe for concurrent use. A call whose context ends returns at
// once, but its change may still be made, so the request must be left unchanged.
package controller

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

// Config is what a controller needs. Only ClusterID may be left out.
type Config struct {
	NodeID int32
	// ClusterID is used only when a new cluster is formed. Empty means a random one.
	ClusterID string
	Stores    quorum.Stores
	Logger    *slog.Logger

	DefaultPartitions        int32
	DefaultReplicationFactor int16
	DeleteTopicEnable        bool
	// ValidateTopicConfigs judges a topic's overrides. Its error carries a Kafka code.
	ValidateTopicConfigs func(map[string]string) error
}

// A Controller is one node's view of the metadata and its means to change it.
type Controller struct {
	rules      topicRules
	state      *state
	quorum     *quorum.Quorum
	operations chan *operation // unbuffered: callers are the queue
	stopped    chan struct{}   // closed once the loop has answered all that it took
	close      func() error
}

// Start returns once this node leads the quorum and has applied the whole log.
// With empty stores it forms a new cluster. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Controller, error) {
	clusterID := cmp.Or(config.ClusterID, protocol.NewUUID().String())
	state := newState()
	node, err := quorum.Open(quorum.Config{
		NodeID:     config.NodeID,
		Stores:     config.Stores,
		Machine:    quorum.Machine{Apply: state.apply, Snapshot: state.snapshot, Restore: state.restore},
		FirstEntry: metadata.Entry{Records: []metadata.Record{{FormCluster: &clusterID}}}.Encode(),
		Logger:     config.Logger,
	})
	if err != nil {
		return nil, err
	}
	if err := node.Lead(ctx); err != nil {
		return nil, errors.Join(err, node.Close())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c := &Controller{
		rules: topicRules{
			defaultPartitions:        config.DefaultPartitions,
			defaultReplicationFactor: config.DefaultReplicationFactor,
			deleteEnabled:            config.DeleteTopicEnable,
			validateConfigs:          config.ValidateTopicConfigs,
			newID:                    protocol.NewUUID,
		},
		state:      state,
		quorum:     node,
		operations: make(chan *operation),
		stopped:    make(chan struct{}),
	}
	c.close = sync.OnceValue(func() error {
		stop()
		<-c.stopped
		return node.Close()
	})
	go c.run(running)
	return c, nil
}

// Close finishes the entry in flight, takes a snapshot and stops. Later calls
// fail with NOT_CONTROLLER. The stores stay open.
func (c *Controller) Close() error { return c.close() }

// Image returns the newest committed metadata.
func (c *Controller) Image() *metadata.Image { return c.state.image.Load() }

// Updates is signalled after each new image. Signals merge while nobody
// receives, so it serves one reader, who then calls Image.
func (c *Controller) Updates() <-chan struct{} { return c.state.updates }
