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
// repeats what clients have set as it was written, and credits the broker
// with a default that it was given in hours or minutes.
func (c *Config) DescribeNewTopic(overrides map[string]string) []Entry {
	entries := c.DescribeTopic(overrides)
	for i := range entries {
		e := &entries[i]
		if written, set := overrides[e.Name]; set {
			e.Value = &written
		} else if e.Source == kmsg.ConfigSourceDynamicBrokerConfig || e.Source == kmsg.ConfigSourceDynamicDefaultBrokerConfig {
			e.Value = &e.Synonyms[0].Value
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
		if d.is(hidden) {
			value = new(c.values[name].written)
		} else if set || !d.is(noValue) {
			value = new(c.values.text(name))
		}
		e := newEntry(d, value, c.synonyms(name, family(name)))
		e.ReadOnly = !d.is(dynamic)
		entries = append(entries, e)
	}
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if d := definitionOf(key); d.name != key {
			e := newEntry(d, new(c.values.text(key)), []Synonym{{key, c.values[key].written, kmsg.ConfigSourceStaticBrokerConfig}})
			e.Name, e.ReadOnly = key, !d.is(dynamic)
			entries = append(entries, e)
		}
	}
	for _, name := range undeclared(c.dynamic.broker, c.dynamic.cluster) {
		entries = append(entries, undeclaredEntry(name, c.dynamicSynonyms(name)))
	}
	return entries
}

// DescribeCluster returns the defaults that are set for all brokers, as they were written.
func (c *Config) DescribeCluster() []Entry {
	shared := c.clusterMinISR()
	entries := []Entry{newEntry(brokerDefinitions[minISR], &shared.Value, []Synonym{shared})}
	for _, name := range slices.Sorted(maps.Keys(c.dynamic.cluster)) {
		written := c.dynamic.cluster[name]
		synonyms := []Synonym{{name, written, kmsg.ConfigSourceDynamicDefaultBrokerConfig}}
		if d := brokerDefinitions[name]; d == nil {
			entries = append(entries, undeclaredEntry(name, synonyms))
		} else if name != minISR {
			entries = append(entries, newEntry(d, &written, synonyms))
		}
	}
	return entries
}

// clusterMinISR is the one cluster-wide default that even a new Kafka cluster has:
// its controller copies the setting from its own configuration (KIP-966).
func (c *Config) clusterMinISR() Synonym {
	written, set := c.dynamic.cluster[minISR]
	if !set {
		written = c.topicValue(topicDefinitions[minISR], nil)
	}
	return Synonym{minISR, written, kmsg.ConfigSourceDynamicDefaultBrokerConfig}
}

// undeclaredEntry takes a setting of no known type for a secret, as Kafka does.
func undeclaredEntry(name string, synonyms []Synonym) Entry {
	return Entry{Name: name, Source: synonyms[0].Source, ReadOnly: true, Sensitive: true, Synonyms: synonyms}
}

func newEntry(d *definition, value *string, synonyms []Synonym) Entry {
	e := Entry{Name: d.name, Value: value, Source: kmsg.ConfigSourceDefaultConfig, Type: d.kind, Documentation: d.doc, Synonyms: synonyms}
	if len(synonyms) > 0 {
		e.Source = synonyms[0].Source
	}
	if e.Sensitive = d.kind == secret; e.Sensitive {
		e.Value = nil
		for i := range synonyms {
			synonyms[i].Value = ""
		}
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
	all := c.dynamicSynonyms(family[0]) // a family's other members are read-only
	for _, member := range family {
		if given, ok := c.static[member]; ok {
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

func (c *Config) dynamicSynonyms(name string) (all []Synonym) {
	if name == minISR {
		return []Synonym{c.clusterMinISR()}
	}
	if written, set := c.dynamic.broker[name]; set {
		all = append(all, Synonym{name, written, kmsg.ConfigSourceDynamicBrokerConfig})
	}
	if written, set := c.dynamic.cluster[name]; set {
		all = append(all, Synonym{name, written, kmsg.ConfigSourceDynamicDefaultBrokerConfig})
	}
	return all
}
