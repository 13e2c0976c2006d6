package metadata

import (
	"fmt"
	"maps"

	"github.com/ottla/ottla/protocol"
)

// AllBrokers stands for a broker's id in the configs that are every broker's default.
const AllBrokers = -1

// TopicConfigs replace all that is set on a topic.
type TopicConfigs struct {
	Topic   protocol.UUID     `json:"topic"`
	Configs map[string]string `json:"configs,omitempty"`
}

// BrokerConfigs replace all that is set on a broker, or on AllBrokers.
type BrokerConfigs struct {
	Broker  int32             `json:"broker"`
	Configs map[string]string `json:"configs,omitempty"`
}

// GroupConfigs replace all that is set on a group id.
type GroupConfigs struct {
	Group   string            `json:"group"`
	Configs map[string]string `json:"configs,omitempty"`
}

// GroupConfigs returns what clients have set on a group id, whether or not the group exists.
func (m *Image) GroupConfigs(group string) map[string]string {
	if set, ok := m.groupConfigs.Get(group); ok {
		return set.Configs
	}
	return nil
}

// ConfiguredGroups returns the ids that have configs, in order.
func (m *Image) ConfiguredGroups() []string { return m.groupConfigs.Keys() }

// ConfiguredGroupCount counts them.
func (m *Image) ConfiguredGroupCount() int { return m.groupConfigs.Len() }

// BrokerConfigs returns what clients have set on a broker, or on AllBrokers. It
// outlasts the broker's registration.
func (m *Image) BrokerConfigs(broker int32) map[string]string { return m.brokerConfigs[broker] }

func (d *draft) setTopicConfigs(set *TopicConfigs) error {
	topic := d.TopicByID(set.Topic)
	if topic == nil {
		return fmt.Errorf("configs are set on the unknown topic %s", set.Topic)
	}
	changed := *topic
	changed.Configs = set.Configs
	d.putTopic(&changed)
	return nil
}

func (d *draft) setBrokerConfigs(set *BrokerConfigs) {
	all := map[int32]map[string]string{}
	maps.Copy(all, d.brokerConfigs)
	if all[set.Broker] = set.Configs; len(set.Configs) == 0 {
		delete(all, set.Broker)
	}
	d.brokerConfigs = all
}

func (d *draft) setGroupConfigs(set *GroupConfigs) {
	if len(set.Configs) == 0 {
		d.groupConfigs.Delete(set.Group)
	} else {
		d.groupConfigs.Set(set.Group, set)
	}
}
