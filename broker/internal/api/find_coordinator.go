package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// FindCoordinator v0-6. v1 adds the kind of coordinator, v4 asks for many keys
// at once (KIP-699), and v6 adds share coordinators (KIP-932).

// The kinds of coordinator.
const (
	groupCoordinator = iota
	transactionCoordinator
	shareCoordinator
)

func (h *Handler) findCoordinator(ctx context.Context, from conn.Client, req *kmsg.FindCoordinatorRequest) *kmsg.FindCoordinatorResponse {
	resp := req.ResponseKind().(*kmsg.FindCoordinatorResponse)
	create := true
	find := func(key string) (node, error) {
		nobody := node{id: -1, port: -1}
		topic, key, err := h.coordinatorTopic(from, req, key)
		if err != nil {
			return nobody, err
		}
		if create {
			h.autoCreate(ctx, from, []string{topic})
			create = false
		}
		image := h.image()
		if n, ok := liveNode(image, leaderFor(image, topic, key), from.Listener); ok {
			h.noteCoordinator(from, n)
			return n, nil
		}
		return nobody, kerr.CoordinatorNotAvailable
	}
	if req.Version < 4 {
		n, err := find(req.CoordinatorKey)
		resp.NodeID, resp.Host, resp.Port = n.id, n.host, n.port
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	}
	for _, key := range req.CoordinatorKeys {
		n, err := find(key)
		c := kmsg.NewFindCoordinatorResponseCoordinator()
		c.Key, c.NodeID, c.Host, c.Port = key, n.id, n.host, n.port
		c.ErrorCode, c.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Coordinators = append(resp.Coordinators, c)
	}
	return resp
}

// coordinatorTopic returns the topic that holds a key's state and the key as it is hashed, if the client may ask.
func (h *Handler) coordinatorTopic(from conn.Client, req *kmsg.FindCoordinatorRequest, key string) (topic, hashed string, err error) {
	switch kind := req.CoordinatorType; {
	case kind == groupCoordinator:
		return protocol.ConsumerOffsetsTopic, key, h.check(from, auth.Describe, auth.Group(key))
	case kind == transactionCoordinator:
		return protocol.TransactionStateTopic, key, h.check(from, auth.Describe, auth.TransactionalID(key))
	case kind == shareCoordinator && req.Version >= 6:
		parsed, err := sharestate.ParseKey(key)
		return protocol.ShareGroupStateTopic, parsed.String(), cmp.Or(h.check(from, auth.ClusterAction, auth.Cluster()), err)
	default:
		return "", "", protocol.Errorf(kerr.InvalidRequest, "this broker has no coordinator of type %d at this version", kind)
	}
}

// leaderFor returns the leader of the internal topic's partition that holds key.
func leaderFor(image *metadata.Image, name, key string) int32 {
	topic := image.Topic(name)
	if topic == nil {
		return metadata.NoLeader
	}
	return topic.Partitions[coordinator.PartitionFor(key, int32(len(topic.Partitions)))].Leader
}
