package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// FindCoordinator v0-6. v1 adds the kind of coordinator, v4 asks for many keys
// at once (KIP-699), and v6 adds share coordinators (KIP-932).

// coordinatorTopic returns the topic that a kind of coordinator keeps its state in.
func coordinatorTopic(kind int8) (name string, ok bool) {
	topics := [...]string{protocol.ConsumerOffsetsTopic, protocol.TransactionStateTopic}
	if kind < 0 || int(kind) >= len(topics) {
		return "", false
	}
	return topics[kind], true
}

func (h *Handler) findCoordinator(ctx context.Context, from conn.Client, req *kmsg.FindCoordinatorRequest) *kmsg.FindCoordinatorResponse {
	resp := req.ResponseKind().(*kmsg.FindCoordinatorResponse)
	keys := req.CoordinatorKeys
	if req.Version < 4 {
		keys = []string{req.CoordinatorKey}
	}
	if topic, ok := coordinatorTopic(req.CoordinatorType); ok && slices.ContainsFunc(keys, func(key string) bool {
		return h.allows(from, auth.Describe, coordinated(topic, key))
	}) {
		h.autoCreate(ctx, []string{topic})
	}
	if req.Version < 4 {
		n, err := h.coordinatorOf(from, req.CoordinatorType, req.CoordinatorKey)
		resp.NodeID, resp.Host, resp.Port = n.id, n.host, n.port
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	}
	for _, key := range req.CoordinatorKeys {
		n, err := h.coordinatorOf(from, req.CoordinatorType, key)
		c := kmsg.NewFindCoordinatorResponseCoordinator()
		c.Key, c.NodeID, c.Host, c.Port = key, n.id, n.host, n.port
		c.ErrorCode, c.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Coordinators = append(resp.Coordinators, c)
	}
	return resp
}

// coordinated is what a key stands for in a coordinator's topic.
func coordinated(topic, key string) auth.Resource {
	if topic == protocol.TransactionStateTopic {
		return auth.TransactionalID(key)
	}
	return auth.Group(key)
}

func (h *Handler) coordinatorOf(from conn.Client, kind int8, key string) (node, error) {
	nobody := node{id: -1, port: -1}
	topic, ok := coordinatorTopic(kind)
	if !ok {
		return nobody, protocol.Errorf(kerr.InvalidRequest, "this broker has no coordinator of type %d", kind)
	}
	if err := h.check(from, auth.Describe, coordinated(topic, key)); err != nil {
		return nobody, err
	}
	image := h.image()
	if n, ok := liveNode(image, leaderFor(image, topic, key), from.Listener); ok {
		return n, nil
	}
	return nobody, kerr.CoordinatorNotAvailable
}

// leaderFor returns the leader of the internal topic's partition that holds key.
func leaderFor(image *metadata.Image, name, key string) int32 {
	topic := image.Topic(name)
	if topic == nil {
		return metadata.NoLeader
	}
	return topic.Partitions[coordinator.PartitionFor(key, int32(len(topic.Partitions)))].Leader
}
