package broker

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/console"
)

// HTTPOptions are what the HTTP listener takes from its host.
type HTTPOptions struct {
	// Brokers returns those of this process that run now, which may be none.
	Brokers func() []*Broker
	// Controls, if set, is given the requests under /api/, with their whole paths.
	Controls http.Handler
	// Prepare, if set, is called once the address is bound or known to be off, and
	// before the configuration's certificates are read. Its error ends the start.
	Prepare func() error
	// Network replaces TCP, if set.
	Network Network
	Logger  *slog.Logger
}

// An HTTPServer serves the console, the metrics, the health checks and the test
// controls of all brokers in a process, and outlives any of them.
type HTTPServer struct {
	url    string
	server *console.Server // nil if the listener is off
}

// ServeHTTP binds ottla.http.listener. Call it before the brokers start, so that a
// busy port is found before anything is written. The context bounds only the start.
func ServeHTTP(ctx context.Context, cfg *config.Config, options HTTPOptions) (*HTTPServer, error) {
	if options.Network == nil {
		options.Network = OSNetwork{}
	}
	bound, err := bindHTTP(ctx, cfg, options.Network)
	if err == nil && options.Prepare != nil {
		err = options.Prepare()
	}
	if err != nil {
		bound.close()
		return nil, err
	} else if cfg.HTTP.Off {
		return &HTTPServer{}, nil
	}
	server := console.Serve(bound.sockets, console.Parts{
		Config: cfg, Controls: options.Controls, Metrics: metricsHandler(options.Brokers), Logger: options.Logger,
		Nodes: func() (nodes []*console.Node) {
			for _, b := range options.Brokers() {
				nodes = append(nodes, b.consoleNode())
			}
			return nodes
		},
	})
	host := cfg.HTTP.Host
	if ip := net.ParseIP(host); host == "" || ip != nil && ip.IsUnspecified() {
		host = "localhost"
	}
	return &HTTPServer{server.Scheme() + "://" + net.JoinHostPort(host, strconv.Itoa(portOf(bound.sockets[0]))), server}, nil
}

// URL has no path, and is empty if the listener is off.
func (s *HTTPServer) URL() string { return s.url }

// Close ends all requests and waits for them.
func (s *HTTPServer) Close() {
	if s.server != nil {
		s.server.Close()
	}
}

// bindHTTP returns a listener without sockets if it is off, or with an error.
func bindHTTP(ctx context.Context, cfg *config.Config, network Network) (*listener, error) {
	l := &listener{Listener: config.Listener{Host: cfg.HTTP.Host, Port: cfg.HTTP.Port}, network: network}
	if cfg.HTTP.Off {
		return l, nil
	}
	if !cfg.HTTP.Chosen && brokersMayWant(cfg, l.Port) {
		l.Port = 0
	}
	err := l.bindPatiently(ctx)
	if err != nil && !cfg.HTTP.Chosen {
		l.Port = 0
		err = l.bindPatiently(ctx)
	}
	if err != nil {
		return l, fmt.Errorf("ottla.http.listener: %w: choose another address, or off", err)
	}
	return l, nil
}

// brokersMayWant allows for the consecutive ports of several brokers in one process.
func brokersMayWant(cfg *config.Config, port int) bool {
	const mostBrokers = 64
	if cluster := cfg.Cluster; cluster != nil && cluster.ControllerListener != nil && cluster.ControllerListener.Port == port {
		return true
	}
	return slices.ContainsFunc(cfg.Listeners, func(l config.Listener) bool { return l.Port <= port && port < l.Port+mostBrokers })
}

func (b *Broker) consoleNode() *console.Node {
	n := &console.Node{
		ID: b.config.NodeID, Image: b.image, Controller: b.controller.Active, IsCutOff: b.cutOff.Load,
		Authorizer: b.authorizer, Diagnoses: b.diagnoses, Observer: b.observer,
	}
	for _, l := range b.listeners {
		if l.Name == b.config.HTTP.SecuredAs {
			n.Demands = l.demands
		}
	}
	if b.handler.Load() != nil {
		n.Handle, n.Connect, n.Groups = b.direct.handle, b.replicas.Connect, b.groups
	}
	return n
}
