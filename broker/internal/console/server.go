// Package console is a process's HTTP listener.
package console

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/ottla/ottla/broker/config"
)

// A Node is a running broker of this process.
type Node struct{ ID int32 }

// Parts are what a Server is made of.
type Parts struct {
	Config *config.Config
	Nodes  func() []*Node
	// Metrics and Controls may be nil.
	Metrics, Controls http.Handler
	Logger            *slog.Logger
}

// A Server answers on its sockets until it is closed.
type Server struct {
	http    *http.Server
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Serve takes the sockets over.
func Serve(sockets []net.Listener, parts Parts) *Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if len(parts.Nodes()) == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	security := parts.Config.Security
	if open := !security.Listeners[parts.Config.HTTP.SecuredAs].DemandsLogin() && security.Authorizer == nil; open {
		if parts.Controls != nil {
			mux.Handle("/api/", parts.Controls)
		}
		if parts.Metrics != nil {
			mux.Handle("GET /metrics", parts.Metrics)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{cancel: cancel, http: &http.Server{
		Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}}
	for _, socket := range sockets {
		s.running.Go(func() { _ = s.http.Serve(socket) })
	}
	return s
}

// Scheme is that of the server's URLs.
func (s *Server) Scheme() string { return "http" }

// Close ends all requests and waits for them.
func (s *Server) Close() {
	s.cancel()
	_ = s.http.Close()
	s.running.Wait()
}
