package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/ottla/ottla/broker/internal/observe"
)

// A family sends one node's series of one name.
type family struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
	out       chan<- prometheus.Metric
}

func (s scrape) family(valueType prometheus.ValueType, name, help string, labels []string) family {
	return family{prometheus.NewDesc("ottla_"+name, help, labels, prometheus.Labels{"broker": s.broker}), valueType, s.out}
}

func (s scrape) counter(name, help string, labels ...string) family {
	return s.family(prometheus.CounterValue, name, help, labels)
}

func (s scrape) gauge(name, help string, labels ...string) family {
	return s.family(prometheus.GaugeValue, name, help, labels)
}

func (s scrape) histogram(name, help string, labels ...string) family {
	return s.family(prometheus.UntypedValue, name, help, labels)
}

func (f family) set(value float64, labels ...string) {
	f.send(prometheus.NewConstMetric(f.desc, f.valueType, value, labels...))
}

func (f family) observed(h observe.Histogram, labels ...string) {
	f.send(prometheus.NewConstHistogram(f.desc, h.Count, h.Seconds, h.AtMost, labels...))
}

func (f family) send(metric prometheus.Metric, err error) {
	if err != nil {
		metric = prometheus.NewInvalidMetric(f.desc, err)
	}
	f.out <- metric
}
