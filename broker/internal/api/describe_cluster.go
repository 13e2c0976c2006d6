package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// DescribeCluster v0-2. v1 says which kind of endpoint is meant (KIP-919), and
// v2 can include fenced brokers (KIP-1073).

const (
	brokerEndpoints     = 1
	controllerEndpoints = 2
)

func (h *Handler) describeCluster(from conn.Client, req *kmsg.DescribeClusterRequest) *kmsg.DescribeClusterResponse {
	resp := req.ResponseKind().(*kmsg.DescribeClusterResponse)
	if req.EndpointType != brokerEndpoints {
		code := kerr.UnsupportedEndpointType
		if req.EndpointType == controllerEndpoints {
			code = kerr.MismatchedEndpointType
		}
		err := protocol.Errorf(code, "this listener describes brokers, not endpoints of type %d", req.EndpointType)
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return resp
	}
	image := h.image()
	resp.ClusterID, resp.ControllerID = image.ClusterID, h.controllerID(image)
	for broker := range image.Brokers() {
		if n, ok := nodeOf(broker, from.Listener); ok && (!broker.Fenced || req.IncludeFencedBrokers) {
			b := kmsg.NewDescribeClusterResponseBroker()
			b.NodeID, b.Host, b.Port, b.Rack, b.IsFenced = n.id, n.host, n.port, n.rack, broker.Fenced
			resp.Brokers = append(resp.Brokers, b)
		}
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = h.clusterOperations(from)
	}
	return resp
}
