package broker

import (
	"github.com/ottla/ottla/broker/internal/metrics"
)

func metricsHandler(brokers func() []*Broker) metrics.Handler {
	return metrics.NewHandler(func() (nodes []metrics.Node) {
		for _, b := range brokers() {
			node := metrics.Node{ID: b.config.NodeID, Observer: b.observer, Image: b.image()}
			if handler := b.handler.Load(); handler != nil {
				node.Lags = handler.Lags
			}
			nodes = append(nodes, node)
		}
		return nodes
	})
}
