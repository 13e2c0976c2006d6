package broker

import (
	"context"
	"net"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/peer"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir/vfs"
)

// image is the newest metadata. Other nodes log in before the controller has
// started, and until then it is empty.
func (b *Broker) image() *metadata.Image {
	if started := b.started.Load(); started != nil {
		return started.Image()
	}
	return new(metadata.Image)
}

// dialBroker connects to another's inter-broker listener.
func (b *Broker) dialBroker() auth.Dial {
	return auth.Renewing(b.options.Network.Dial, b.config.Security.ToBrokers)
}

func (b *Broker) peerConfig() peer.Config {
	dial, security := b.options.Network.Dial, b.config.Security
	toBrokers, toControllers := auth.Secured(dial, security.ToBrokers), auth.Secured(dial, security.ToControllers)
	return peer.Config{
		ID: b.config.NodeID, Listeners: b.peerListeners(), Logger: b.options.Logger,
		Dial: func(ctx context.Context, node int32, address string) (net.Conn, error) {
			if _, isVoter := b.config.Cluster.Voters[node]; isVoter {
				return toControllers(ctx, address)
			}
			return toBrokers(ctx, address)
		},
		Authorize: func(who *auth.Identity) error { return b.authorizer.CheckNode(who, b.caughtUp.Load()) },
	}
}

func (b *Broker) connConfig() conn.Config {
	cfg, limits := b.config, b.config.Limits
	protected := map[string]bool{}
	if cfg.Cluster != nil {
		protected[cfg.Cluster.InterBrokerListener] = len(cfg.Listeners) > 1
		if controller := cfg.Cluster.ControllerListener; controller != nil {
			protected[controller.Name] = true
		}
	}
	// Logs keep up to a quarter of the descriptors, and a write that found none would fail.
	sockets := max(vfs.MaxOpenFiles()/4*3-128, vfs.MaxOpenFiles()/2)
	return conn.Config{
		MaxRequestBytes: cfg.MaxRequestBytes, RequestMemory: limits.RequestMemory, Logger: b.options.Logger,
		Diagnoses: b.diagnoses,
		MaxIdle:   cfg.ConnectionsMaxIdle, StallTimeout: limits.StallTimeout, FailedLoginDelay: cfg.Security.FailedLoginDelay,
		Connections: conn.ConnectionLimits{
			Total: min(limits.Connections, sockets), PerAddress: limits.ConnectionsPerAddress,
			ByListener: limits.ConnectionsByListener, ByAddress: limits.ConnectionsByAddress, Protected: protected,
		},
	}
}
