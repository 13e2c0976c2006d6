package api

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
)

// listConfigResources serves v0, which lists metrics subscriptions, and v1, which
// lists any types (KIP-1142). No subscription has settings here.
func (h *Handler) listConfigResources(from conn.Client, req *kmsg.ListConfigResourcesRequest) *kmsg.ListConfigResourcesResponse {
	resp, image := kmsg.NewPtrListConfigResourcesResponse(), h.image()
	if slices.ContainsFunc(req.ResourceTypes, func(kind int8) bool { return !hasConfigs(kmsg.ConfigResourceType(kind)) }) {
		resp.ErrorCode = kerr.UnsupportedVersion.Code
		return resp
	}
	wanted := func(kind kmsg.ConfigResourceType) bool {
		return req.Version >= 1 && (len(req.ResourceTypes) == 0 || slices.Contains(req.ResourceTypes, int8(kind)))
	}
	add := func(kind kmsg.ConfigResourceType, name string) {
		resource := kmsg.NewListConfigResourcesResponseConfigResource()
		resource.Type, resource.Name = int8(kind), name
		resp.ConfigResources = append(resp.ConfigResources, resource)
	}
	if wanted(kmsg.ConfigResourceTypeGroupConfig) {
		for _, group := range image.ConfiguredGroups() {
			add(kmsg.ConfigResourceTypeGroupConfig, group)
		}
	}
	for _, kind := range [...]kmsg.ConfigResourceType{kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeBroker} {
		for broker := range image.Brokers() {
			if _, live := liveNode(image, broker.ID, from.Listener); live && wanted(kind) {
				add(kind, strconv.Itoa(int(broker.ID)))
			}
		}
	}
	if wanted(kmsg.ConfigResourceTypeTopic) {
		for topic := range image.Topics() {
			add(kmsg.ConfigResourceTypeTopic, topic.Name)
		}
	}
	return resp
}
