package broker

import (
	"net/http"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/observe"
)

// Observed is for the tests of package broker_test.
func (b *Broker) Observed() *observe.Observer { return b.observer }

// MetricsOf is too.
func MetricsOf(brokers ...*Broker) http.Handler {
	scrape := metricsHandler(func() []*Broker { return brokers })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { scrape(w, r, func(auth.Resource) bool { return true }) })
}
