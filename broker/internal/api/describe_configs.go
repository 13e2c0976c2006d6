package api

import (
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// describeConfigs serves DescribeConfigs v0-4.
//
//	v1  sources and synonyms replace the is-default flag (KIP-226)
//	v3  types and documentation (KIP-569)
//	v4  flexible
func (h *Handler) describeConfigs(from conn.Client, req *kmsg.DescribeConfigsRequest) *kmsg.DescribeConfigsResponse {
	resp := kmsg.NewPtrDescribeConfigsResponse()
	resp.Version = req.Version
	requestErr := checkConfigResourceTypes(req.Resources)
	var refused []kmsg.DescribeConfigsResponseResource
	resources := req.Resources
	if requestErr == nil {
		resources = sift(resources, func(r kmsg.DescribeConfigsRequestResource) error {
			return h.check(from, auth.DescribeConfigs, configResource(r.ResourceType, r.ResourceName))
		}, func(r kmsg.DescribeConfigsRequestResource, err error) {
			refused = append(refused, configsResult(r, err))
		})
	}
	for _, resource := range resources {
		var entries []config.Entry
		err := requestErr
		if err == nil {
			entries, err = h.configEntries(resource.ResourceType, resource.ResourceName)
		}
		result := configsResult(resource, err)
		for _, entry := range entries {
			if len(resource.ConfigNames) == 0 || slices.Contains(resource.ConfigNames, entry.Name) {
				result.Configs = append(result.Configs, describedConfig(req, entry))
			}
		}
		resp.Resources = append(resp.Resources, result)
	}
	resp.Resources = append(resp.Resources, refused...)
	return resp
}

func configsResult(resource kmsg.DescribeConfigsRequestResource, err error) kmsg.DescribeConfigsResponseResource {
	result := kmsg.NewDescribeConfigsResponseResource()
	result.ResourceType, result.ResourceName = resource.ResourceType, resource.ResourceName
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	if err == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
		result.ErrorMessage = new("") // as on Kafka
	}
	return result
}

// configResource is what the right to a resource's settings is given on.
func configResource(kind kmsg.ConfigResourceType, name string) auth.Resource {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return auth.Topic(name)
	case kmsg.ConfigResourceTypeGroupConfig:
		return auth.Group(name)
	default:
		return auth.Cluster()
	}
}

// checkConfigResourceTypes fails a whole request for one unknown type, as Kafka does.
func checkConfigResourceTypes(resources []kmsg.DescribeConfigsRequestResource) error {
	for _, resource := range resources {
		if !hasConfigs(resource.ResourceType) {
			return errNoConfigs(resource.ResourceType)
		}
	}
	return nil
}

func hasConfigs(kind kmsg.ConfigResourceType) bool {
	return slices.Contains([]kmsg.ConfigResourceType{
		kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger,
		kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeGroupConfig,
	}, kind)
}

func errNoConfigs(kind kmsg.ConfigResourceType) error {
	return protocol.Errorf(kerr.InvalidRequest, "%d is not a type of resource that has settings", kind)
}

func errNamelessResource(kind kmsg.ConfigResourceType) error {
	return protocol.Errorf(kerr.InvalidRequest, "a %s resource needs a name", kind)
}

func (h *Handler) configEntries(kind kmsg.ConfigResourceType, name string) ([]config.Entry, error) {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		return h.topicConfigEntries(name)
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return h.replicas.Config().DescribeCluster(), nil
	case name == "":
		return nil, errNamelessResource(kind)
	case kind == kmsg.ConfigResourceTypeGroupConfig:
		return h.replicas.Config().DescribeGroup(h.image().GroupConfigs(name)), nil
	case kind == kmsg.ConfigResourceTypeBroker, kind == kmsg.ConfigResourceTypeBrokerLogger:
		if id, err := strconv.ParseInt(name, 10, 32); err != nil || int32(id) != h.config.NodeID {
			return nil, protocol.Errorf(kerr.InvalidRequest, "this is broker %d and cannot describe broker %q", h.config.NodeID, name)
		}
		if kind == kmsg.ConfigResourceTypeBroker {
			return h.replicas.Config().DescribeBroker(), nil
		}
	}
	return nil, nil // loggers and metrics subscriptions have no settings here
}

func (h *Handler) topicConfigEntries(name string) ([]config.Entry, error) {
	if err := controller.ValidateTopicName(name); err != nil {
		return nil, err
	}
	topic := h.image().Topic(name)
	if topic == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	return h.replicas.Config().ForReplicas(len(topic.Partitions[0].Replicas)).DescribeTopic(topic.Configs), nil
}

func describedConfig(req *kmsg.DescribeConfigsRequest, entry config.Entry) kmsg.DescribeConfigsResponseResourceConfig {
	c := kmsg.NewDescribeConfigsResponseResourceConfig()
	c.Name, c.Value, c.ConfigType = entry.Name, entry.Value, entry.Type
	c.ReadOnly, c.IsSensitive = entry.ReadOnly, entry.Sensitive
	c.Source, c.IsDefault = entry.Source, entry.Source == kmsg.ConfigSourceDefaultConfig
	if req.IncludeDocumentation && entry.Documentation != "" {
		c.Documentation = new(entry.Documentation)
	}
	if req.IncludeSynonyms {
		for _, synonym := range entry.Synonyms {
			s := kmsg.NewDescribeConfigsResponseResourceConfigConfigSynonym()
			s.Name, s.Source = synonym.Name, synonym.Source
			if !entry.Sensitive {
				s.Value = new(synonym.Value)
			}
			c.ConfigSynonyms = append(c.ConfigSynonyms, s)
		}
	}
	return c
}
