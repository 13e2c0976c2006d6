// Package controller decides every change to the cluster's metadata, and
// commits it through the quorum.
//
// Every node runs a Controller, and so holds the image. The one that leads the
// quorum decides; the others pass their callers' requests on to it.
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
	"sync/atomic"
	"time"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

// Config is what a controller needs.
type Config struct {
	NodeID int32
	// ClusterID is used only when a new cluster is formed. Empty means a random one.
	ClusterID string
	Stores    quorum.Stores
	Logger    *slog.Logger

	DefaultPartitions        int32
	DefaultReplicationFactor int16
	DeleteTopicEnable        bool
	// MaxPartitions bounds those of all topics together.
	MaxPartitions int
	// MaxGroups bounds the group ids that have configs.
	MaxGroups int
	// ValidateTopicConfigs judges a topic's overrides. Its error carries a Kafka code.
	ValidateTopicConfigs func(image *metadata.Image, configs map[string]string) error
	// AlterConfigs returns what a change makes of a resource's configs, or such an error.
	AlterConfigs func(image *metadata.Image, current map[string]string, change protocol.ConfigChange) (map[string]string, error)
	// Policy gives a topic's settings for a partition with that many replicas.
	Policy func(image *metadata.Image, configs map[string]string, replicas int) Policy

	// Cluster is nil for a node that runs alone.
	Cluster *Cluster
}

// A Policy is what a topic's settings say about elections.
type Policy struct {
	MinISR          int
	UncleanElection bool
}

// Cluster is what a node needs to work with others.
type Cluster struct {
	Voters  map[int32]string // addresses by node id
	Network quorum.Network
	// ListenerName is what the voters' addresses are described as.
	ListenerName string
	// Returning means that the node's data directory has been in a cluster.
	Returning bool

	HeartbeatInterval, SessionTimeout time.Duration
	// RebalanceInterval is how often preferred leaders are restored. Zero is never.
	RebalanceInterval time.Duration
	// GrowingTopics are the internal topics that get more replicas, up to three, as brokers join.
	GrowingTopics []string
}

// A Controller is one node's view of the metadata and its means to change it.
type Controller struct {
	config     Config
	rules      topicRules
	state      *state
	quorum     *quorum.Quorum
	sessions   sessions
	leaderHint atomic.Int32    // the voter that was last said to lead
	operations chan *operation // unbuffered: callers are the queue
	stopped    chan struct{}   // closed once the loop has answered all that it took
	close      func() error
}

// Start opens this node's part of the quorum. A sole voter forms a new cluster
// if its stores are empty, and returns once it has applied its whole log. Any
// other node's image may be old until Sync. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Controller, error) {
	c := &Controller{
		config: config,
		rules: topicRules{
			defaultPartitions:        config.DefaultPartitions,
			defaultReplicationFactor: config.DefaultReplicationFactor,
			deleteEnabled:            config.DeleteTopicEnable,
			maxPartitions:            config.MaxPartitions,
			validateConfigs:          config.ValidateTopicConfigs,
			newID:                    protocol.NewUUID,
		},
		state:      newState(),
		operations: make(chan *operation),
		stopped:    make(chan struct{}),
	}
	if err := c.openQuorum(ctx); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	c.close = sync.OnceValue(func() error {
		stop()
		workers.Wait()
		return c.quorum.Close()
	})
	workers.Go(func() { c.run(running) })
	if config.Cluster != nil {
		c.quorum.Serve(c.answerPeer)
		workers.Go(func() { c.supervise(running) })
	}
	return c, nil
}

func (c *Controller) openQuorum(ctx context.Context) (err error) {
	config := quorum.Config{
		NodeID:     c.config.NodeID,
		Stores:     c.config.Stores,
		Machine:    quorum.Machine{Apply: c.state.apply, Snapshot: c.state.snapshot, Restore: c.state.restore},
		FirstEntry: metadata.Entry{Records: c.formCluster(nil)}.Encode(),
		Logger:     c.config.Logger,
	}
	if cluster := c.config.Cluster; cluster != nil {
		config.Voters, config.Network, config.Returning = cluster.Voters, cluster.Network, cluster.Returning
	}
	if c.quorum, err = quorum.Open(ctx, config); err != nil || !c.quorum.IsSoleVoter() {
		return err
	}
	if err := c.quorum.Lead(ctx); err != nil {
		return errors.Join(err, c.quorum.Close())
	}
	return nil
}

func (c *Controller) formCluster(*metadata.Image) []metadata.Record {
	return []metadata.Record{{FormCluster: new(cmp.Or(c.config.ClusterID, protocol.NewUUID().String()))}}
}

// Close finishes the entry in flight, takes a snapshot and stops. Later calls
// fail with NOT_CONTROLLER. The stores stay open.
func (c *Controller) Close() error { return c.close() }

// Image returns the newest committed metadata that this node has.
func (c *Controller) Image() *metadata.Image { return c.state.image.Load() }

// Updates is signalled after each new image. Signals merge while nobody
// receives, so it serves one reader, who then calls Image.
func (c *Controller) Updates() <-chan struct{} { return c.state.updates }

// awaitVersion waits until this node's image is at least that new.
func (c *Controller) awaitVersion(ctx context.Context, version uint64) error {
	for next := c.state.next.Load(); c.Image().Version < version; next = c.state.next.Load() {
		if err := c.quorum.Halted(); err != nil {
			return err
		}
		select {
		case <-*next:
		case <-c.stopped:
			return errStopped
		case <-ctx.Done():
			return timedOut(ctx)
		}
	}
	return nil
}
