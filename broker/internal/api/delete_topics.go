package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// deleteTopics serves v0 and up. v3 adds TOPIC_DELETION_DISABLED, v5 error
// messages, and v6 deletion by topic id (KIP-516).
func (h *Handler) deleteTopics(ctx context.Context, from conn.Client, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	var refused []kmsg.DeleteTopicsResponseTopic
	refuse := func(name *string, id protocol.UUID, err error) {
		if protocol.Code(err) == kerr.TopicAuthorizationFailed.Code {
			err = protocol.Errorf(kerr.TopicAuthorizationFailed, "Topic authorization failed.")
		}
		result := kmsg.NewDeleteTopicsResponseTopic()
		result.Topic, result.TopicID, result.ErrorCode, result.ErrorMessage = name, id, protocol.Code(err), protocol.Message(err)
		refused = append(refused, result)
	}
	if h.config.DeleteTopicEnable && !h.allows(from, auth.Delete, auth.Cluster()) {
		req.TopicNames = siftOnce(req.TopicNames, func(name string) string { return name }, func(name string) error { return h.checkDeletion(from, name) },
			func(name string, err error) { refuse(&name, protocol.UUID{}, err) })
		req.Topics = siftOnce(req.Topics, deletedTopic, func(t kmsg.DeleteTopicsRequestTopic) error { return h.checkDeletionOf(from, t) },
			func(t kmsg.DeleteTopicsRequestTopic, err error) {
				if topic := h.image().TopicByID(t.TopicID); topic != nil && h.allows(from, auth.Describe, auth.Topic(topic.Name)) {
					t.Topic = &topic.Name
				}
				refuse(t.Topic, t.TopicID, err)
			})
	}
	resp := h.controller.DeleteTopics(ctx, req)
	resp.Topics = append(resp.Topics, refused...)
	h.awaitImage(ctx)
	return resp
}

func deletedTopic(t kmsg.DeleteTopicsRequestTopic) fetchKey {
	if t.Topic == nil {
		return fetchKey{id: t.TopicID}
	}
	return fetchKey{name: *t.Topic, id: t.TopicID}
}

// checkDeletion tells a client that may only describe a topic whether there is one.
func (h *Handler) checkDeletion(from conn.Client, name string) error {
	if err := h.check(from, auth.Describe, auth.Topic(name)); err != nil {
		return err
	}
	err := h.check(from, auth.Delete, auth.Topic(name))
	if err != nil && h.image().Topic(name) == nil {
		return kerr.UnknownTopicOrPartition
	}
	return err
}

// checkDeletionOf answers itself for an id that it cannot name, which the controller might.
func (h *Handler) checkDeletionOf(from conn.Client, t kmsg.DeleteTopicsRequestTopic) error {
	switch hasID, topic := t.TopicID != (protocol.UUID{}), h.image().TopicByID(t.TopicID); {
	case hasID == (t.Topic != nil):
		return nil // the controller refuses both, and neither
	case !hasID:
		return h.checkDeletion(from, *t.Topic)
	case topic == nil:
		return kerr.UnknownTopicID
	default:
		return h.check(from, auth.Delete, auth.Topic(topic.Name))
	}
}
