// Package console is a process's HTTP listener: its guards and logins, the health
// checks, and the web console with the data behind it. It also stands in front of
// the metrics and the test controls.
//
// The console reads the cluster as a client would, by Kafka's requests, and sends
// none that joins a group, moves an offset or creates a topic. A broker of this
// process answers them for the user's own identity. Any other is asked with this
// node's, so every request follows a check of the user's right to it.
//
// While nobody looks, the package has no timer, and no goroutine but those that accept.
package console

import (
	"bytes"
	"context"
	"crypto/tls"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/interbroker"
	"github.com/ottla/ottla/protocol/batch"
)

const (
	maxConnections = 256
	maxHeaderBytes = 64 << 10
	maxBodyBytes   = 4 << 20
	// maxReaders is how many requests may read records at once.
	maxReaders = 4

	transferTimeout = 30 * time.Second
	answerTimeout   = 15 * time.Second
	// controlTimeout outlasts the longest wait for a group.
	controlTimeout = 11 * time.Minute
)

// Parts are what a Server is made of.
type Parts struct {
	Config *config.Config
	// Nodes returns those that run now.
	Nodes func() []*Node
	// Metrics is told which topics and groups its user may know of.
	Metrics func(w http.ResponseWriter, r *http.Request, visible func(auth.Resource) bool)
	// Controls may be nil.
	Controls http.Handler
	Logger   *slog.Logger
}

// A Server answers on its sockets until it is closed.
type Server struct {
	parts    Parts
	security config.ListenerSecurity
	tls      *tls.Config // nil for plain HTTP
	http     *http.Server
	life     context.Context
	end      context.CancelFunc
	running  sync.WaitGroup

	connections atomic.Int32
	// lastNode knows the users and the ACLs while every broker is down.
	lastNode atomic.Pointer[Node]
	logins   *logins
	others   *interbroker.Client
	readers  chan struct{}
	codecs   batch.Codecs
	lags     lagHistory
}

// Serve takes the sockets over.
func Serve(sockets []net.Listener, parts Parts) *Server {
	cfg := parts.Config
	s := &Server{parts: parts, security: cfg.Security.Listeners[cfg.HTTP.SecuredAs], readers: make(chan struct{}, maxReaders)}
	s.life, s.end = context.WithCancel(context.Background())
	s.tls, s.others = tlsFor(cfg.HTTP, s.security), interbroker.NewClient(clientID, s.connect)
	s.logins = newLogins(sockets[0].Addr().(*net.TCPAddr).Port)
	s.http = &http.Server{
		Handler: guard(cfg.HTTP.Hosts, s.routes()), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: transferTimeout, WriteTimeout: transferTimeout, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return s.life }, ConnState: s.count,
		ErrorLog: log.New(serverLog{parts.Logger}, "", 0),
	}
	for _, socket := range sockets {
		if s.tls != nil {
			socket = tls.NewListener(socket, s.tls)
		}
		s.running.Go(func() { _ = s.http.Serve(socket) })
	}
	return s
}

// A serverLog passes on what net/http reports, but for failed handshakes, which anybody can cause.
type serverLog struct{ *slog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	if !bytes.HasPrefix(line, []byte("http: TLS handshake error")) {
		l.Error("the HTTP listener met a fault", "cause", string(bytes.TrimSpace(line)))
	}
	return len(line), nil
}

// tlsFor spares a browser on this machine a certificate that would protect nothing.
func tlsFor(listener config.HTTP, security config.ListenerSecurity) *tls.Config {
	t := security.TLS
	if t == nil || listener.Loopback() && t.ClientAuth != tls.RequireAndVerifyClientCert {
		return nil
	}
	return &tls.Config{
		Certificates: []tls.Certificate{t.Certificate}, ClientCAs: t.Trusted,
		ClientAuth: min(t.ClientAuth, tls.VerifyClientCertIfGiven), // a health check has none
		MinVersion: t.MinVersion, MaxVersion: t.MaxVersion, CipherSuites: t.CipherSuites,
	}
}

// Scheme is that of the server's URLs.
func (s *Server) Scheme() string {
	if s.tls != nil {
		return "https"
	}
	return "http"
}

// Close ends all requests and waits for them.
func (s *Server) Close() {
	s.end()
	_ = s.http.Close()
	s.running.Wait()
	s.others.Close()
}

func (s *Server) count(socket net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if s.running.Add(1); s.connections.Add(1) > maxConnections {
			_ = socket.Close()
		}
	case http.StateClosed, http.StateHijacked:
		s.connections.Add(-1)
		s.running.Done()
	default:
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { say(w, http.StatusOK, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", s.onCluster(auth.Describe, func(v *view, w http.ResponseWriter, r *http.Request) {
		s.parts.Metrics(w, r, func(named auth.Resource) bool { return v.may(auth.Describe, named) })
	}))
	mux.Handle("/api/", s.controls())
	mux.HandleFunc("GET /{$}", serveAsset)
	mux.HandleFunc("GET /assets/", serveAsset)
	mux.HandleFunc("POST /console/login", s.logIn)
	mux.HandleFunc("POST /console/logout", s.logOut)
	mux.Handle("GET /console/status", s.answer((*view).status))
	for pattern, page := range map[string]func(*view, *http.Request) (any, error){
		"GET /console/overview": (*view).overview,
		"GET /console/topics":   (*view).topics,
		"GET /console/topic":    (*view).topic,
		"GET /console/records":  (*view).records,
		"GET /console/record":   (*view).record,
		"POST /console/send":    (*view).send,
		"GET /console/groups":   (*view).groups,
		"GET /console/group":    (*view).group,
		"GET /console/clients":  (*view).clients,
		"GET /console/client":   (*view).client,
	} {
		mux.Handle(pattern, s.answer(func(v *view, r *http.Request) (any, error) {
			if len(v.nodes) == 0 {
				return nil, errNoBroker
			}
			return page(v, r)
		}))
	}
	return mux
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	for _, n := range s.parts.Nodes() {
		if n.Handle == nil || n.Image().Broker(n.ID).IsLive() && !n.IsCutOff() {
			say(w, http.StatusOK, "ok")
			return
		}
	}
	say(w, http.StatusServiceUnavailable, "not ready")
}

func (s *Server) controls() http.Handler {
	if s.parts.Controls == nil {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			writeError(w, refuse(http.StatusNotFound, "The test controls are off. Start the broker with --test-controls."))
		})
	}
	return s.onCluster(auth.Alter, func(_ *view, w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(controlTimeout))
		s.parts.Controls.ServeHTTP(w, r)
	})
}
