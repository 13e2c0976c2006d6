package api

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// alterConfigs serves AlterConfigs v0-2, which replaces all that is set on a
// resource. v2 is flexible.
func (h *Handler) alterConfigs(ctx context.Context, from conn.Client, req *kmsg.AlterConfigsRequest) *kmsg.AlterConfigsResponse {
	changes := make([]protocol.ConfigChange, len(req.Resources))
	for i, resource := range req.Resources {
		changes[i] = protocol.ConfigChange{Type: resource.ResourceType, Name: resource.ResourceName, Replace: true}
		for _, c := range resource.Configs {
			changes[i].Edits = append(changes[i].Edits, protocol.ConfigEdit{Name: c.Name, Op: kmsg.IncrementalAlterConfigOpSet, Value: c.Value})
		}
	}
	resp := kmsg.NewPtrAlterConfigsResponse()
	for i, err := range h.changeConfigs(ctx, from, changes, req.ValidateOnly) {
		result := kmsg.NewAlterConfigsResponseResource()
		result.ResourceType, result.ResourceName = changes[i].Type, changes[i].Name
		result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Resources = append(resp.Resources, result)
	}
	return resp
}

// incrementalAlterConfigs serves IncrementalAlterConfigs v0-1 (KIP-339). v1 is flexible.
func (h *Handler) incrementalAlterConfigs(ctx context.Context, from conn.Client, req *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	changes := make([]protocol.ConfigChange, len(req.Resources))
	for i, resource := range req.Resources {
		changes[i] = protocol.ConfigChange{Type: resource.ResourceType, Name: resource.ResourceName}
		for _, c := range resource.Configs {
			changes[i].Edits = append(changes[i].Edits, protocol.ConfigEdit{Name: c.Name, Op: c.Op, Value: c.Value})
		}
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for i, err := range h.changeConfigs(ctx, from, changes, req.ValidateOnly) {
		result := kmsg.NewIncrementalAlterConfigsResponseResource()
		result.ResourceType, result.ResourceName = changes[i].Type, changes[i].Name
		result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Resources = append(resp.Resources, result)
	}
	return resp
}

// changeConfigs returns each change's outcome, once those that were made are in effect here.
func (h *Handler) changeConfigs(ctx context.Context, from conn.Client, changes []protocol.ConfigChange, validateOnly bool) []error {
	type resource struct {
		kind kmsg.ConfigResourceType
		name string
	}
	mentions := map[resource]int{}
	for _, change := range changes {
		mentions[resource{change.Type, change.Name}]++
	}
	errs := make([]error, len(changes))
	var stored []protocol.ConfigChange
	var places []int
	for i, change := range changes {
		if mentions[resource{change.Type, change.Name}] > 1 {
			errs[i] = protocol.Errorf(kerr.InvalidRequest, "the request has this resource more than once; list it once")
		} else if errs[i] = h.checkConfigChange(from, change); errs[i] == nil && storesConfigs(change.Type) {
			stored, places = append(stored, change), append(places, i)
		}
	}
	for i, err := range h.controller.AlterConfigs(ctx, stored, validateOnly) {
		errs[places[i]] = err
	}
	h.awaitImage(ctx)
	return errs
}

func storesConfigs(kind kmsg.ConfigResourceType) bool {
	return kind == kmsg.ConfigResourceTypeTopic || kind == kmsg.ConfigResourceTypeBroker || kind == kmsg.ConfigResourceTypeGroupConfig
}

// checkConfigChange finds the faults that depend on no stored setting.
func (h *Handler) checkConfigChange(from conn.Client, change protocol.ConfigChange) error {
	if err := checkConfigEdits(change.Edits); err != nil {
		return err
	}
	kind := change.Type
	if err := h.check(from, auth.AlterConfigs, configResource(kind, change.Name)); err != nil && hasConfigs(kind) {
		return err
	}
	switch isLogger := kind == kmsg.ConfigResourceTypeBrokerLogger; {
	case !hasConfigs(kind):
		return errNoConfigs(kind)
	case isLogger && change.Replace:
		return protocol.Errorf(kerr.InvalidRequest, "only IncrementalAlterConfigs can change a logger")
	case kind == kmsg.ConfigResourceTypeTopic, kind == kmsg.ConfigResourceTypeBroker && change.Name == "":
		return nil
	case change.Name == "":
		return errNamelessResource(kind)
	case (isLogger || kind == kmsg.ConfigResourceTypeBroker) && change.Name != strconv.Itoa(int(h.config.NodeID)):
		return protocol.Errorf(kerr.InvalidRequest, "this is broker %d and cannot change broker %q", h.config.NodeID, change.Name)
	case storesConfigs(kind):
		return nil
	}
	return refuseAbsentConfigs(change)
}

func checkConfigEdits(edits []protocol.ConfigEdit) error {
	named := make(map[string]bool, len(edits))
	for _, edit := range edits {
		switch {
		case named[edit.Name]:
			return protocol.Errorf(kerr.InvalidRequest, "the resource has %q more than once; list it once", edit.Name)
		case edit.Op < kmsg.IncrementalAlterConfigOpSet || edit.Op > kmsg.IncrementalAlterConfigOpSubtract:
			return protocol.Errorf(kerr.InvalidRequest, "%d is not an operation on a setting", edit.Op)
		case edit.Value == nil && edit.Op != kmsg.IncrementalAlterConfigOpDelete:
			return protocol.Errorf(kerr.InvalidRequest, "%q is null; give it a value or delete it", edit.Name)
		}
		named[edit.Name] = true
	}
	return nil
}

// refuseAbsentConfigs answers for loggers and metrics subscriptions, which
// have no settings here, as Kafka does for a name that it does not know.
func refuseAbsentConfigs(change protocol.ConfigChange) error {
	isLogger := change.Type == kmsg.ConfigResourceTypeBrokerLogger
	for _, edit := range change.Edits {
		code := kerr.InvalidConfig
		switch {
		case edit.Op == kmsg.IncrementalAlterConfigOpDelete && !isLogger:
			continue
		case edit.Op == kmsg.IncrementalAlterConfigOpSet && change.Type == kmsg.ConfigResourceTypeClientMetrics,
			edit.Op > kmsg.IncrementalAlterConfigOpDelete && isLogger:
			code = kerr.InvalidRequest
		}
		return protocol.Errorf(code, "%q cannot be changed: only topics, groups and brokers have settings in Ottla", edit.Name)
	}
	return nil
}
