package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
)

// With no authorizer, a client may do all that a resource supports.
const (
	allTopicOperations int32 = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationWrite | 1<<kmsg.ACLOperationCreate |
		1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationAlter | 1<<kmsg.ACLOperationDescribe |
		1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs
	allClusterOperations int32 = 1<<kmsg.ACLOperationCreate | 1<<kmsg.ACLOperationAlter | 1<<kmsg.ACLOperationDescribe |
		1<<kmsg.ACLOperationClusterAction | 1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs |
		1<<kmsg.ACLOperationIdempotentWrite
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
