package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// FindCoordinator v0-6. v1 adds the kind of coordinator, v4 asks for many keys
// at once (KIP-699), and v6 adds share coordinators (KIP-932).

const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

// errNoTransactions is fatal to clients, which would retry a missing coordinator for minutes.
var errNoTransactions = protocol.Errorf(kerr.UnsupportedVersion, "this broker has no transactions: leave transactional.id unset")

func (h *Handler) findCoordinator(ctx context.Context, from conn.Client, req *kmsg.FindCoordinatorRequest) *kmsg.FindCoordinatorResponse {
	resp := req.ResponseKind().(*kmsg.FindCoordinatorResponse)
	if req.CoordinatorType == groupCoordinator && (req.Version < 4 || len(req.CoordinatorKeys) > 0) {
		h.autoCreate(ctx, []string{protocol.ConsumerOffsetsTopic})
	}
	if req.Version < 4 {
		n, err := h.coordinatorOf(req.CoordinatorType, req.CoordinatorKey, from.Listener)
		resp.NodeID, resp.Host, resp.Port = n.id, n.host, n.port
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	}
	for _, key := range req.CoordinatorKeys {
		n, err := h.coordinatorOf(req.CoordinatorType, key, from.Listener)
		c := kmsg.NewFindCoordinatorResponseCoordinator()
		c.Key, c.NodeID, c.Host, c.Port = key, n.id, n.host, n.port
		c.ErrorCode, c.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Coordinators = append(resp.Coordinators, c)
	}
	return resp
}

func (h *Handler) coordinatorOf(kind int8, key, listener string) (node, error) {
	nobody := node{id: -1, port: -1}
	if kind == transactionCoordinator {
		return nobody, errNoTransactions
	} else if kind != groupCoordinator {
		return nobody, protocol.Errorf(kerr.InvalidRequest, "this broker has no coordinator of type %d", kind)
	}
	image := h.image()
	if topic := image.Topic(protocol.ConsumerOffsetsTopic); topic != nil {
		partition := topic.Partitions[group.PartitionFor(key, int32(len(topic.Partitions)))]
		if n, ok := liveNode(image, partition.Leader, listener); ok {
			return n, nil
		}
	}
	return nobody, kerr.CoordinatorNotAvailable
}
