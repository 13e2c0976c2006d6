package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

type configCall struct {
	Changes      []protocol.ConfigChange
	ValidateOnly bool
}

// AlterConfigs makes each change that is valid, and returns the outcome of each
// once Image shows them. The changes must be to distinct topics, groups and brokers.
func (c *Controller) AlterConfigs(ctx context.Context, changes []protocol.ConfigChange, validateOnly bool) []error {
	if len(changes) == 0 {
		return nil
	}
	a, err := c.askAndSee(ctx, call{Configs: &configCall{changes, validateOnly}})
	errs := slices.Repeat([]error{err}, len(changes))
	if err == nil {
		for i, v := range a.Verdicts {
			errs[i] = v.err()
		}
	}
	return errs
}

func (c *Controller) alterConfigs(ctx context.Context, call *configCall) ([]verdict, error) {
	return submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, []verdict) {
		var records []metadata.Record
		var verdicts []verdict
		edits, groups := 0, image.ConfiguredGroupCount()
		for _, change := range call.Changes {
			altered, err := c.alterResource(image, change)
			if len(altered) > 0 && altered[0].SetGroupConfigs != nil && image.GroupConfigs(change.Name) == nil {
				if groups++; groups > c.config.MaxGroups {
					altered, err = nil, protocol.Errorf(kerr.PolicyViolation, "%d groups have configs already; delete some, or raise ottla.max.groups", c.config.MaxGroups)
				}
			}
			if len(altered) > 0 {
				edits += len(change.Edits)
			}
			records, verdicts = append(records, altered...), append(verdicts, newVerdict(err))
		}
		if edits > maxRequestChanges {
			return nil, slices.Repeat([]verdict{newVerdict(errTooManyChanges())}, len(verdicts))
		}
		if call.ValidateOnly || len(records) == 0 {
			return nil, verdicts
		}
		return append(records, c.followConfigs(image, records)...), verdicts
	})
}

func (c *Controller) alterResource(image *metadata.Image, change protocol.ConfigChange) ([]metadata.Record, error) {
	switch change.Type {
	case kmsg.ConfigResourceTypeTopic:
		return c.alterTopicConfigs(image, change)
	case kmsg.ConfigResourceTypeGroupConfig:
		return c.alterGroupConfigs(image, change)
	default:
		return c.alterBrokerConfigs(image, change)
	}
}

func (c *Controller) alterGroupConfigs(image *metadata.Image, change protocol.ConfigChange) ([]metadata.Record, error) {
	current := image.GroupConfigs(change.Name)
	configs, err := c.config.AlterConfigs(image, current, change)
	if err != nil || maps.Equal(configs, current) {
		return nil, err
	}
	return []metadata.Record{{SetGroupConfigs: &metadata.GroupConfigs{Group: change.Name, Configs: configs}}}, nil
}

// alterTopicConfigs checks in Kafka's order, which looks for the topic last.
func (c *Controller) alterTopicConfigs(image *metadata.Image, change protocol.ConfigChange) ([]metadata.Record, error) {
	var current map[string]string
	topic := image.Topic(change.Name)
	if topic != nil {
		current = topic.Configs
	}
	configs, err := c.config.AlterConfigs(image, current, change)
	if err != nil {
		return nil, err
	}
	switch err := cmp.Or(ValidateTopicName(change.Name), c.config.ValidateTopicConfigs(image, configs)); {
	case change.Name == "":
		return nil, protocol.Errorf(kerr.InvalidRequest, "a topic resource needs a name; the defaults of all topics are broker settings")
	case err != nil:
		return nil, err
	case topic == nil:
		return nil, errUnknownTopic(change.Name)
	case maps.Equal(configs, current):
		return nil, nil
	}
	return []metadata.Record{{SetTopicConfigs: &metadata.TopicConfigs{Topic: topic.ID, Configs: configs}}}, nil
}

func (c *Controller) alterBrokerConfigs(image *metadata.Image, change protocol.ConfigChange) ([]metadata.Record, error) {
	broker := int32(metadata.AllBrokers)
	if change.Name != "" {
		id, err := strconv.ParseInt(change.Name, 10, 32)
		if broker = int32(id); err != nil || image.Broker(broker) == nil {
			return nil, protocol.Errorf(kerr.BrokerIDNotRegistered, "broker %s is not registered", change.Name)
		}
	}
	current := image.BrokerConfigs(broker)
	configs, err := c.config.AlterConfigs(image, current, change)
	if err != nil || maps.Equal(configs, current) {
		return nil, err
	}
	return []metadata.Record{{SetBrokerConfigs: &metadata.BrokerConfigs{Broker: broker, Configs: configs}}}, nil
}

// followConfigs brings partitions under the policies that the records give. Both
// go in one entry, so no node sees a config without its effect.
func (c *Controller) followConfigs(image *metadata.Image, records []metadata.Record) []metadata.Record {
	next, err := image.Apply(metadata.Entry{Base: image.Version, Records: records})
	if err != nil {
		return nil // the loop finds the same, and refuses the decision
	}
	r := newRevision(next, c.config.Policy)
	if slices.ContainsFunc(records, func(record metadata.Record) bool { return record.SetBrokerConfigs != nil }) {
		for topic := range next.Topics() {
			r.followPolicy(topic)
		}
		return r.records
	}
	for _, record := range records {
		if set := record.SetTopicConfigs; set != nil {
			r.followPolicy(next.TopicByID(set.Topic))
		}
	}
	return r.records
}

// followPolicy settles a topic's partitions after its policy may have changed.
//
// Kafka forgets the eligible replicas here. They can stay, since a leader learns
// its ISR and its minimum together: while the one is below the other, whatever
// their values, the high watermark holds still.
func (r *revision) followPolicy(topic *metadata.Topic) {
	for _, index := range topic.Indexes() {
		r.change(topic, index, func(*edit) {})
	}
}
