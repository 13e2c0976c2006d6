// Package metrics answers Prometheus. It keeps no figure of its own: each scrape
// reads the brokers' counters and images, and asks for their groups' lag.
package metrics

import (
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ottla/ottla/broker/internal/api"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/controller/metadata"
)

// maxScrapes bounds the memory of those under way. Others wait their turn.
const maxScrapes = 2

// A Node is a running broker or controller.
type Node struct {
	ID       int32
	Observer *observe.Observer
	Image    *metadata.Image
	// Lags is nil unless the node serves clients. It must not wait long.
	Lags func(ctx context.Context, only ...string) []api.Lag
}

// A Handler leaves out the series of each topic and group that visible is false of. Calls of visible never overlap.
type Handler func(w http.ResponseWriter, r *http.Request, visible func(auth.Resource) bool)

// NewHandler serves the metrics of the process, and of the nodes that run at the time.
func NewHandler(nodes func() []Node) Handler {
	turns := make(chan struct{}, maxScrapes)
	return func(w http.ResponseWriter, r *http.Request, visible func(auth.Resource) bool) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-r.Context().Done():
			return
		}
		var asking sync.Mutex
		inTurn := func(resource auth.Resource) bool {
			asking.Lock()
			defer asking.Unlock()
			return visible(resource)
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
			collectors.NewGoCollector(),
			collector(func(out chan<- prometheus.Metric) {
				var all sync.WaitGroup
				for _, node := range nodes() {
					all.Go(func() { newScrape(node, inTurn, out).collect(r.Context()) })
				}
				all.Wait()
			}))
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	}
}

// A collector describes nothing, so that registering it does not run it.
type collector func(chan<- prometheus.Metric)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }
