package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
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
	var refused []kmsg.MetadataResponseTopic
	creates := req.AllowAutoTopicCreation && h.config.AutoCreateTopics
	names = sift(names, func(name string) error { return h.checkMetadata(from, name, creates) }, func(name string, err error) {
		t := missingTopic(&name, protocol.UUID{}, err)
		t.IsInternal = t.IsInternal && h.allows(from, auth.Describe, auth.Topic(name))
		refused = append(refused, t)
	})
	if creates { // checked again, as a topic that was there may have gone
		h.autoCreate(ctx, from, slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !h.allows(from, auth.Create, auth.Cluster()) && !h.allows(from, auth.Create, auth.Topic(name))
		}))
	}
	image := h.image()
	describeBrokers(resp, image, from.Listener)
	resp.ControllerID = h.controllerID(image)
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = h.clusterOperations(from)
	}
	add := func(t kmsg.MetadataResponseTopic) {
		if req.IncludeTopicAuthorizedOperations && t.Topic != nil {
			t.AuthorizedOperations = h.authorizer.Operations(from.Identity, auth.Topic(*t.Topic))
		}
		resp.Topics = append(resp.Topics, t)
	}
	if req.Topics == nil {
		for topic := range image.Topics() {
			if h.allows(from, auth.Describe, auth.Topic(topic.Name)) {
				add(describeTopic(image, topic, from.Listener, req.Version))
			}
		}
	}
	for _, id := range ids {
		if topic := image.TopicByID(id); topic == nil {
			add(missingTopic(nil, id, kerr.UnknownTopicID))
		} else if err := h.check(from, auth.Describe, auth.Topic(topic.Name)); err != nil {
			refused = append(refused, missingTopic(nil, id, err))
		} else {
			add(describeTopic(image, topic, from.Listener, req.Version))
		}
	}
	for _, name := range names {
		if topic := image.Topic(name); topic != nil {
			add(describeTopic(image, topic, from.Listener, req.Version))
		} else {
			add(missingTopic(&name, protocol.UUID{}, cmp.Or(controller.ValidateTopicName(name), error(kerr.UnknownTopicOrPartition))))
		}
	}
	resp.Topics = append(resp.Topics, refused...)
	h.noteMetadata(from, req, resp)
	return resp
}

// checkMetadata also demands the right to create a topic that the request would.
func (h *Handler) checkMetadata(from conn.Client, name string, creates bool) error {
	err := h.check(from, auth.Describe, auth.Topic(name))
	if err == nil && creates && h.image().Topic(name) == nil {
		return h.checkTopicOrCluster(from, auth.Create, name)
	}
	return err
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
