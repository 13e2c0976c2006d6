package api

import (
	"github.com/ottla/ottla/controller/metadata"
)

// A node is a broker as clients of one listener reach it.
type node struct {
	id   int32
	host string
	port int32
	rack *string
}

func nodeOf(broker *metadata.Broker, listener string) (node, bool) {
	endpoint, ok := broker.Endpoint(listener)
	n := node{id: broker.ID, host: endpoint.Host, port: endpoint.Port}
	if broker.Rack != "" {
		n.rack = &broker.Rack
	}
	return n, ok
}

// controllerID is where clients send admin writes. Any broker accepts them, but
// clients look the id up among the live ones.
func (h *Handler) controllerID(image *metadata.Image) int32 {
	if !image.Broker(h.config.NodeID).IsLive() {
		for broker := range image.Brokers() {
			if broker.IsLive() {
				return broker.ID
			}
		}
	}
	return h.config.NodeID
}

// liveNode returns the broker with that id, unless it is fenced or lacks the listener.
func liveNode(image *metadata.Image, id int32, listener string) (node, bool) {
	broker := image.Broker(id)
	if !broker.IsLive() {
		return node{}, false
	}
	return nodeOf(broker, listener)
}
