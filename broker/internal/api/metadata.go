package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// Metadata v0-13. v0 hides replicas that are down, v4 lets the client forbid
// auto-creation, v6 tells a missing listener from a missing leader, v10 returns
// topic ids, and v12 accepts them.

func (h *Handler) metadata(ctx context.Context, from conn.Client, req *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	resp := req.ResponseKind().(*kmsg.MetadataResponse)
	names, ids, err := requestedTopics(req)
	if err != nil {
		for _, asked := range req.Topics {
			name := asked.Topic
			if name == nil {
				name = new("")
			}
			resp.Topics = append(resp.Topics, missingTopic(name, asked.TopicID, err))
			resp.Topics[len(resp.Topics)-1].IsInternal = false
		}
		resp.ErrorCode = protocol.Code(err)
		return resp
	}
	if req.AllowAutoTopicCreation && h.config.AutoCreateTopics {
		h.autoCreate(ctx, names)
	}
	image := h.image()
	describeBrokers(resp, image, from.Listener)
	resp.ControllerID = h.controllerID(image)
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = allClusterOperations
	}
	add := func(t kmsg.MetadataResponseTopic) {
		if req.IncludeTopicAuthorizedOperations && t.Topic != nil {
			t.AuthorizedOperations = allTopicOperations
		}
		resp.Topics = append(resp.Topics, t)
	}
	if req.Topics == nil {
		for topic := range image.Topics() {
			add(describeTopic(image, topic, from.Listener, req.Version))
		}
	}
	for _, id := range ids {
		if topic := image.TopicByID(id); topic != nil {
			add(describeTopic(image, topic, from.Listener, req.Version))
		} else {
			add(missingTopic(nil, id, kerr.UnknownTopicID))
		}
	}
	for _, name := range names {
		if topic := image.Topic(name); topic != nil {
			add(describeTopic(image, topic, from.Listener, req.Version))
		} else if err := controller.ValidateTopicName(name); err != nil {
			add(missingTopic(&name, protocol.UUID{}, err))
		} else {
			add(missingTopic(&name, protocol.UUID{}, kerr.UnknownTopicOrPartition))
		}
	}
	return resp
}

// requestedTopics lists each topic once. As in Kafka, any id makes the names void.
func requestedTopics(req *kmsg.MetadataRequest) (names []string, ids []protocol.UUID, err error) {
	nameless := false
	for _, asked := range req.Topics {
		switch hasID := asked.TopicID != (protocol.UUID{}); {
		case req.Version < 12 && (hasID || asked.Topic == nil):
			return nil, nil, kerr.InvalidRequest
		case hasID:
			ids = append(ids, asked.TopicID)
		case asked.Topic != nil:
			names = append(names, *asked.Topic)
		default:
			nameless = true
		}
	}
	if len(ids) > 0 {
		slices.SortFunc(ids, func(a, b protocol.UUID) int { return slices.Compare(a[:], b[:]) })
		return nil, slices.Compact(ids), nil
	}
	if nameless {
		return nil, nil, kerr.InvalidRequest
	}
	slices.Sort(names)
	return slices.Compact(names), nil, nil
}

func describeBrokers(resp *kmsg.MetadataResponse, image *metadata.Image, listener string) {
	resp.ClusterID = &image.ClusterID
	for broker := range image.Brokers() {
		if n, ok := liveNode(image, broker.ID, listener); ok {
			b := kmsg.NewMetadataResponseBroker()
			b.NodeID, b.Host, b.Port, b.Rack = n.id, n.host, n.port, n.rack
			resp.Brokers = append(resp.Brokers, b)
		}
	}
}

func missingTopic(name *string, id protocol.UUID, err error) kmsg.MetadataResponseTopic {
	t := kmsg.NewMetadataResponseTopic()
	t.Topic, t.TopicID, t.ErrorCode = name, id, protocol.Code(err)
	t.IsInternal = name != nil && protocol.IsInternalTopic(*name)
	return t
}

func describeTopic(image *metadata.Image, topic *metadata.Topic, listener string, version int16) kmsg.MetadataResponseTopic {
	t := kmsg.NewMetadataResponseTopic()
	t.Topic, t.TopicID, t.IsInternal = &topic.Name, topic.ID, protocol.IsInternalTopic(topic.Name)
	t.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	isDown := func(id int32) bool {
		_, live := liveNode(image, id, listener)
		return !live
	}
	for i, state := range topic.Partitions {
		p := kmsg.NewMetadataResponseTopicPartition()
		p.Partition, p.Leader, p.LeaderEpoch = int32(i), state.Leader, int32(state.LeaderEpoch)
		p.Replicas, p.ISR = state.Replicas, state.ISR
		for _, id := range state.Replicas {
			if isDown(id) {
				p.OfflineReplicas = append(p.OfflineReplicas, id)
			}
		}
		if version == 0 && len(p.OfflineReplicas) > 0 {
			p.ErrorCode = kerr.ReplicaNotAvailable.Code
			p.Replicas = slices.DeleteFunc(slices.Clone(p.Replicas), isDown)
			p.ISR = slices.DeleteFunc(slices.Clone(p.ISR), isDown)
		}
		if isDown(state.Leader) {
			p.Leader, p.ErrorCode = metadata.NoLeader, kerr.LeaderNotAvailable.Code
			if version >= 6 && image.Broker(state.Leader) != nil {
				p.ErrorCode = kerr.ListenerNotFound.Code
			}
		}
		t.Partitions[i] = p
	}
	return t
}
