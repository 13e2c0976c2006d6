package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

const (
	// handOverTimeout outlasts an election, and is all that a stop waits without a quorum.
	handOverTimeout = 4 * time.Second
	// lingerTime lets clients hear from this broker where their partitions went,
	// which is quicker than finding its connections closed.
	lingerTime = 200 * time.Millisecond
)

// register ends with an image that holds this life of the broker. Acting on an
// older one could undo what has happened since.
func (b *Broker) register(ctx context.Context) (err error) {
	cfg := b.config
	self := metadata.Broker{ID: cfg.NodeID, Rack: cfg.Rack, DirectoryID: b.directoryID, Incarnation: protocol.NewUUID()}
	for _, l := range b.clientListeners() {
		self.Endpoints = append(self.Endpoints, metadata.Endpoint{Listener: l.Name, Host: l.AdvertisedHost, Port: int32(l.AdvertisedPort)})
	}
	if cfg.Cluster == nil {
		return b.registerAlone(ctx, self)
	}
	if cfg.Cluster.IsBroker {
		endpoint, _ := self.Endpoint(cfg.Cluster.InterBrokerListener)
		self.PeerAddress = endpoint.Address()
		registration := controller.Registration{Broker: self, LastEpoch: b.dir.BrokerEpoch(), Lossy: b.dir.MayHaveLostWrites()}
		for id, tail := range b.dir.Tails() {
			if registration.Lossy || tail.Torn {
				registration.Ends = append(registration.Ends, controller.LogEnd{ID: id, Epoch: tail.Epoch, End: tail.End})
			}
		}
		if b.life, err = b.controller.Join(ctx, registration); err != nil {
			return err
		}
	}
	if err := b.controller.Sync(ctx, cfg.Cluster.IsBroker); err != nil {
		return err
	}
	b.caughtUp.Store(true)
	return b.claimDirectory()
}

func (b *Broker) registerAlone(ctx context.Context, self metadata.Broker) (err error) {
	for other := range b.controller.Image().Brokers() {
		if other.ID != self.ID {
			return fmt.Errorf("the data directory %s belongs to a cluster that also has broker %d: set controller.quorum.voters as it was",
				b.options.FS.Path("."), other.ID)
		}
	}
	if err := b.claimDirectory(); err != nil {
		return err
	}
	b.life.ID = self.ID
	b.life.Epoch, err = b.controller.RegisterBroker(ctx, self)
	return err
}

// claimDirectory refuses metadata that is not the directory's own.
func (b *Broker) claimDirectory() error {
	clusterID := b.controller.Image().ClusterID
	if b.peers != nil {
		b.peers.SetCluster(clusterID)
	}
	identity, used := b.dir.Identity()
	switch {
	case used && identity.ClusterID != clusterID:
		return fmt.Errorf("%s is cluster %q's, and the partitions beside it are cluster %q's: restore the right one",
			b.options.FS.Path(metadataFolder), clusterID, identity.ClusterID)
	case used:
		return nil
	case b.config.ClusterID != "" && b.config.ClusterID != clusterID:
		return fmt.Errorf("the cluster has the id %q, and ottla.cluster.id is %q: give all nodes the same", clusterID, b.config.ClusterID)
	}
	return b.dir.SetIdentity(logdir.Identity{ClusterID: clusterID, NodeID: b.config.NodeID, DirectoryID: b.directoryID})
}

// goLive starts the heartbeats, and waits until they have unfenced the broker.
func (b *Broker) goLive(ctx context.Context) error {
	if b.config.Cluster == nil {
		return nil
	}
	beating, stop := context.WithCancel(context.Background())
	var heart sync.WaitGroup
	heart.Go(func() { b.beat(beating) })
	b.onClose(func() { stop(); heart.Wait() })
	for image := b.replicas.Image(); !image.Broker(b.life.ID).IsLive(); image = b.replicas.Image() {
		waiting, cancel := context.WithTimeout(ctx, b.config.Cluster.HeartbeatInterval)
		b.replicas.AwaitImage(waiting, image.Version+1)
		cancel()
		select {
		case err := <-b.failed:
			return err
		case <-ctx.Done():
			return ctx.Err()
		default:
		}
	}
	return nil
}

func (b *Broker) beat(ctx context.Context) {
	cluster := b.config.Cluster
	ticker := time.NewTicker(cluster.HeartbeatInterval)
	defer ticker.Stop()
	heard, complaints := time.Now(), rate.Sometimes{Interval: 30 * time.Second}
	for ctx.Err() == nil {
		// A controller that has been cut off must not use up the session.
		attempt, cancel := context.WithTimeout(ctx, cluster.SessionTimeout/3)
		err := b.controller.Heartbeat(attempt, controller.Heartbeat{Broker: b.life, SeesFenced: !b.replicas.Image().Broker(b.life.ID).IsLive()})
		if cancel(); errors.Is(err, controller.ErrReplaced) || errors.Is(err, controller.ErrHalted) {
			b.fail(err)
			return
		}
		if err == nil {
			heard = time.Now()
			b.cutOff.Store(false)
		} else if time.Since(heard) > 2*cluster.SessionTimeout && ctx.Err() == nil { // longer than an election
			b.cutOff.Store(true)
			complaints.Do(func() { b.options.Logger.Warn("cannot reach the controller, so nothing fails over", "cause", err) })
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// handOver has other brokers take over this one's partitions while it still serves.
func (b *Broker) handOver() {
	cluster := b.config.Cluster
	if cluster == nil || !cluster.IsBroker || !cluster.ControlledShutdown || b.halted.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	if err := b.controller.Heartbeat(ctx, controller.Heartbeat{Broker: b.life, Stopping: true}); err != nil {
		b.options.Logger.Warn("stopping without handing partitions over", "cause", err)
		return
	}
	b.replicas.AwaitImage(ctx, b.controller.Image().Version)
	for other := range b.replicas.Image().Brokers() {
		if other.IsLive() {
			time.Sleep(lingerTime)
			return
		}
	}
}
