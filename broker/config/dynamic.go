package config

import (
	"maps"
	"slices"

	"github.com/ottla/ottla/controller/metadata"
)

// layers are the broker settings that clients have set (KIP-226). One broker's
// outrank the cluster's, which outrank those that the broker started with.
type layers struct {
	cluster, broker map[string]string
}

// In returns the settings in effect on this node under the dynamic ones of an
// image. That is c itself if c already has them.
func (c *Config) In(image *metadata.Image) *Config {
	return c.with(layers{image.BrokerConfigs(metadata.AllBrokers), image.BrokerConfigs(c.NodeID)})
}

func (c *Config) with(set layers) *Config {
	if maps.Equal(c.dynamic.cluster, set.cluster) && maps.Equal(c.dynamic.broker, set.broker) {
		return c
	}
	next := newConfig(c.static.with(set.cluster).with(set.broker))
	next.Listeners, next.Cluster, next.DataDir = c.Listeners, c.Cluster, c.DataDir
	next.Security, next.Limits = c.Security, c.Limits
	next.static, next.dynamic = c.static, set
	return next
}

// with lays stored settings over v. It passes over one that it cannot take, which
// another release may have stored, rather than keep the broker from starting.
func (v values) with(stored map[string]string) values {
	merged := maps.Clone(v)
	for name, written := range stored {
		d := brokerDefinitions[name]
		if d == nil || !d.is(dynamic) || d.is(bound) {
			continue
		}
		if text, err := d.parse(written); err == nil {
			for _, member := range family(name) {
				delete(merged, member)
			}
			merged[name] = value{written, text}
		}
	}
	return merged
}

// undeclared returns the sorted names in stored settings that no table has.
func undeclared(stored ...map[string]string) (names []string) {
	for _, settings := range stored {
		for name := range settings {
			if brokerDefinitions[name] == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
