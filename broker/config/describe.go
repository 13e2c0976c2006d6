package config

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// An Entry is one setting as clients are shown it.
type Entry struct {
	Name          string
	Value         *string
	Source        kmsg.ConfigSource
	ReadOnly      bool
	Sensitive     bool
	Type          kmsg.ConfigType
	Documentation string
	Synonyms      []Synonym // strongest first
}

// A Synonym is one of the places that could give an entry its value.
type Synonym struct {
	Name, Value string
	Source      kmsg.ConfigSource
}

// DescribeTopic returns a topic's settings by name, as DescribeConfigs shows
// them. See ForReplicas.
func (c *Config) DescribeTopic(overrides map[string]string) []Entry {
	entries := make([]Entry, 0, len(topicSettings))
	for i := range topicSettings {
		d := &topicSettings[i]
		value := c.topicValue(d, overrides)
		var synonyms []Synonym
		if _, set := overrides[d.name]; set {
			synonyms = []Synonym{{d.name, value, kmsg.ConfigSourceDynamicTopicConfig}}
		} else if d.is(hidden) {
			continue
		}
		if len(d.synonyms) > 0 {
			synonyms = append(synonyms, c.synonyms(d.synonyms[0], d.synonyms)...)
		}
		entries = append(entries, newEntry(d, &value, synonyms))
	}
	return entries
}

// DescribeNewTopic is DescribeTopic as CreateTopics answers it. There Kafka
// repeats overrides as they were written, and credits the broker with a
// default that it was given in hours or minutes.
func (c *Config) DescribeNewTopic(overrides map[string]string) []Entry {
	entries := c.DescribeTopic(overrides)
	for i := range entries {
		e := &entries[i]
		if written, set := overrides[e.Name]; set {
			e.Value = &written
		} else if e.Source == kmsg.ConfigSourceDefaultConfig && slices.ContainsFunc(topicDefinitions[e.Name].synonyms, c.values.has) {
			e.Source = kmsg.ConfigSourceStaticBrokerConfig
		}
	}
	return entries
}

// DescribeBroker returns the declared broker settings by name.
func (c *Config) DescribeBroker() []Entry {
	entries := make([]Entry, 0, len(brokerDefinitions))
	for _, name := range slices.Sorted(maps.Keys(brokerDefinitions)) {
		d, set := brokerDefinitions[name], c.values.has(name)
		if d.is(hidden) && !set {
			continue
		}
		var value *string
		if set || !d.is(noValue) {
			value = new(c.values.text(name))
		}
		e := newEntry(d, value, c.synonyms(name, family(name)))
		e.ReadOnly = !d.is(dynamic)
		entries = append(entries, e)
	}
	return entries
}

// DescribeCluster returns the defaults that are set for all brokers.
func (c *Config) DescribeCluster() []Entry {
	shared := c.clusterMinISR()
	return []Entry{newEntry(brokerDefinitions[minISR], &shared.Value, []Synonym{shared})}
}

// clusterMinISR is the one cluster-wide default that a new Kafka cluster has:
// its controller copies the setting from its own configuration (KIP-966).
func (c *Config) clusterMinISR() Synonym {
	return Synonym{minISR, c.topicValue(topicDefinitions[minISR], nil), kmsg.ConfigSourceDynamicDefaultBrokerConfig}
}

func newEntry(d *definition, value *string, synonyms []Synonym) Entry {
	e := Entry{Name: d.name, Value: value, Source: kmsg.ConfigSourceDefaultConfig, Type: d.kind, Documentation: d.doc, Synonyms: synonyms}
	if len(synonyms) > 0 {
		e.Source = synonyms[0].Source
	}
	return e
}

// family returns the broker settings that say what name says, in any unit.
func family(name string) []string {
	for i := range topicSettings {
		if names := topicSettings[i].synonyms; slices.Contains(names, name) {
			return names
		}
	}
	return []string{name}
}

// synonyms lists the given values of a family and then its defaults, from the
// first mention of name on. So log.retention.hours is not listed for an unset
// log.retention.ms, nor is it on Kafka.
func (c *Config) synonyms(name string, family []string) []Synonym {
	var all []Synonym
	if name == minISR {
		all = append(all, c.clusterMinISR())
	}
	for _, member := range family {
		if given, ok := c.values[member]; ok {
			all = append(all, Synonym{member, given.written, kmsg.ConfigSourceStaticBrokerConfig})
		}
	}
	for _, member := range family {
		if d := brokerDefinitions[member]; !d.is(noValue) {
			all = append(all, Synonym{member, d.def, kmsg.ConfigSourceDefaultConfig})
		}
	}
	if first := slices.IndexFunc(all, func(s Synonym) bool { return s.Name == name }); first >= 0 {
		return all[first:]
	}
	return nil
}
