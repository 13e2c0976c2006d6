package api

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// createTopics serves v0 and up. v1 adds validate-only and error messages, v4
// the -1 defaults, v5 each topic's counts and effective configs (KIP-525), and
// v7 its id.
func (h *Handler) createTopics(ctx context.Context, from conn.Client, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	var refused []kmsg.CreateTopicsResponseTopic
	req.Topics = siftOnce(req.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic },
		func(t kmsg.CreateTopicsRequestTopic) error {
			if controller.IsMetadataTopic(t.Topic) {
				return nil // the controller refuses it to everybody
			}
			return h.checkTopicOrCluster(from, auth.Create, t.Topic)
		},
		func(t kmsg.CreateTopicsRequestTopic, err error) {
			if protocol.Code(err) == kerr.TopicAuthorizationFailed.Code {
				err = protocol.Errorf(kerr.TopicAuthorizationFailed, "Authorization failed.")
			}
			refused = append(refused, controller.CreateTopicResult(t.Topic, err))
		})
	resp := h.controller.CreateTopics(ctx, req)
	for i := range resp.Topics {
		h.diagnoseReplicas(from, req, &resp.Topics[i], false)
	}
	resp.Topics = append(resp.Topics, refused...)
	h.awaitImage(ctx)
	h.hideCollisions(from, resp.Topics)
	if req.Version < 5 {
		return resp
	}
	// The overrides come from the request: a validated topic is in no image.
	requested := make(map[string][]kmsg.CreateTopicsRequestTopicConfig, len(req.Topics))
	for _, topic := range req.Topics {
		requested[topic.Topic] = topic.Configs
	}
	for i, result := range resp.Topics {
		switch t := &resp.Topics[i]; {
		case result.ErrorCode != 0:
		case h.allows(from, auth.DescribeConfigs, auth.Topic(result.Topic)):
			t.Configs = h.createdTopicConfigs(requested[result.Topic], int(result.ReplicationFactor))
		default:
			t.ConfigErrorCode, t.NumPartitions, t.ReplicationFactor = kerr.TopicAuthorizationFailed.Code, -1, -1
		}
	}
	return resp
}

// hideCollisions rewords the errors that name a topic which the client may not describe.
func (h *Handler) hideCollisions(from conn.Client, results []kmsg.CreateTopicsResponseTopic) {
	for i, result := range results {
		if result.ErrorCode != kerr.InvalidTopicException.Code {
			continue
		}
		if other := h.image().CollidingTopic(result.Topic); other != nil && !h.allows(from, auth.Describe, auth.Topic(other.Name)) {
			results[i].ErrorMessage = new("Topic '" + result.Topic + "' collides with an existing topic")
		}
	}
}

// createdTopicConfigs takes configs that the controller accepted, so none is null.
func (h *Handler) createdTopicConfigs(requested []kmsg.CreateTopicsRequestTopicConfig, replicas int) []kmsg.CreateTopicsResponseTopicConfig {
	overrides := make(map[string]string, len(requested))
	for _, override := range requested {
		overrides[override.Name] = *override.Value
	}
	entries := h.replicas.Config().ForReplicas(replicas).DescribeNewTopic(overrides)
	configs := make([]kmsg.CreateTopicsResponseTopicConfig, len(entries))
	for i, entry := range entries {
		described := kmsg.NewCreateTopicsResponseTopicConfig()
		described.Name = entry.Name
		described.Source = int8(entry.Source)
		described.ReadOnly = entry.ReadOnly
		described.IsSensitive = entry.Sensitive
		if !entry.Sensitive {
			described.Value = entry.Value
		}
		configs[i] = described
	}
	slices.SortFunc(configs, func(a, b kmsg.CreateTopicsResponseTopicConfig) int { return strings.Compare(a.Name, b.Name) })
	return configs
}
