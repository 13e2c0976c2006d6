package console

import (
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

type topicRow struct {
	Name       string `json:"name"`
	Internal   bool   `json:"internal"`
	Partitions int    `json:"partitions"`
	Replicas   int    `json:"replicas"`
	Census     census `json:"census"`
	// Offsets and Bytes are nil unless they are known of every partition.
	Offsets *exact `json:"offsets"`
	Bytes   *int64 `json:"bytes"`
}

type partitionRow struct {
	placement
	Start *exact `json:"start"`
	End   *exact `json:"end"`
	Bytes *int64 `json:"bytes"`
}

type configRow struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
	Own   bool    `json:"own"`
	Doc   *string `json:"doc"`
}

// extents are what leaders say of their logs.
type extents struct{ starts, ends, sizes map[partition]int64 }

func (v *view) extentsOf(topics ...*metadata.Topic) extents {
	all := partitionsOf(topics...)
	return extents{v.offsetsAt(all, replica.Earliest), v.offsetsAt(all, replica.Latest), v.sizes(all)}
}

func (e extents) row(topic *metadata.Topic) topicRow {
	row := topicRow{
		Name: topic.Name, Internal: protocol.IsInternalTopic(topic.Name), Partitions: len(topic.Partitions),
		Replicas: topic.Partitions[0].ReplicationFactor(), Census: censusOf(topic.Partitions), Bytes: sumOver(topic, e.sizes),
	}
	if starts, ends := sumOver(topic, e.starts), sumOver(topic, e.ends); starts != nil && ends != nil {
		row.Offsets = new(exact(*ends - *starts))
	}
	return row
}

func sumOver(topic *metadata.Topic, values map[partition]int64) *int64 {
	var sum int64
	for index := range topic.Partitions {
		value, ok := values[partition{topic.Name, int32(index)}]
		if !ok {
			return nil
		}
		sum += value
	}
	return &sum
}

func (v *view) topics(r *http.Request) (any, error) {
	wanted := filterOf(r)
	topics := slices.DeleteFunc(v.visibleTopics(), func(t *metadata.Topic) bool { return !wanted(t.Name) })
	list := pageOf(r, topics, func(topics []*metadata.Topic) (rows []topicRow) {
		e := v.extentsOf(topics...)
		for _, topic := range topics {
			rows = append(rows, e.row(topic))
		}
		return rows
	})
	return map[string]any{"topics": list, "notes": v.notes}, nil
}

func (v *view) topic(r *http.Request) (any, error) {
	topic, err := v.findTopic(r.FormValue("name"), auth.Describe)
	if err != nil {
		return nil, err
	}
	e := v.extentsOf(topic)
	partitions := pageOf(r, partitionsOf(topic), func(partitions []partition) (rows []partitionRow) {
		for _, p := range partitions {
			rows = append(rows, partitionRow{placementOf(topic, p.index), known[exact](e.starts, p), known[exact](e.ends, p), known[int64](e.sizes, p)})
		}
		return rows
	})
	configs := v.configsOf(topic)
	return map[string]any{
		"topic": e.row(topic), "partitions": partitions, "configs": configs, "notes": v.notes,
		"mayWrite": v.may(auth.Write, auth.Topic(topic.Name)) && !protocol.IsInternalTopic(topic.Name),
	}, nil
}

// configsOf is nil for a user who may not see them.
func (v *view) configsOf(topic *metadata.Topic) []configRow {
	if !v.may(auth.DescribeConfigs, auth.Topic(topic.Name)) {
		return nil
	}
	req, resource := kmsg.NewPtrDescribeConfigsRequest(), kmsg.NewDescribeConfigsRequestResource()
	resource.ResourceType, resource.ResourceName = kmsg.ConfigResourceTypeTopic, topic.Name
	req.Version, req.IncludeDocumentation, req.Resources = 4, true, append(req.Resources, resource)
	rows := []configRow{}
	if resp, err := ask[*kmsg.DescribeConfigsResponse](v, v.home.ID, req); err == nil {
		for _, c := range resp.Resources[0].Configs {
			rows = append(rows, configRow{c.Name, c.Value, c.Source == kmsg.ConfigSourceDynamicTopicConfig, c.Documentation})
		}
	}
	return rows
}
