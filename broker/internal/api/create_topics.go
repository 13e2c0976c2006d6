package api

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// createTopics serves v0 and up. v1 adds validate-only and error messages, v4
// the -1 defaults, v5 each topic's counts and effective configs (KIP-525), and
// v7 its id.
func (h *Handler) createTopics(ctx context.Context, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	resp := h.controller.CreateTopics(ctx, req)
	h.awaitImage(ctx)
	if req.Version < 5 {
		return resp
	}
	// The overrides come from the request: a validated topic is in no image.
	requested := make(map[string][]kmsg.CreateTopicsRequestTopicConfig, len(req.Topics))
	for _, topic := range req.Topics {
		requested[topic.Topic] = topic.Configs
	}
	for i, result := range resp.Topics {
		if result.ErrorCode == 0 {
			resp.Topics[i].Configs = h.createdTopicConfigs(requested[result.Topic], int(result.ReplicationFactor))
		}
	}
	return resp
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
