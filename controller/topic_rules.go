package controller

import (
	"math"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const (
	// MaxTopicNameLength is in bytes.
	MaxTopicNameLength = 249
	// maxRequestChanges bounds the topics, partitions and configs that one request
	// may make or delete, taken together. Kafka writes a record for each.
	maxRequestChanges = 10_000
	// MaxNewTopicPartitions is the most that a topic can start with.
	MaxNewTopicPartitions = maxRequestChanges - 1
	// metadataTopic is the name that Kafka's tools know the metadata log by.
	metadataTopic = "__cluster_metadata"
)

// topicRules is all that decisions about topics need beside image and request.
type topicRules struct {
	defaultPartitions        int32
	defaultReplicationFactor int16
	deleteEnabled            bool
	maxPartitions            int
	validateConfigs          func(*metadata.Image, map[string]string) error
	newID                    func() protocol.UUID
}

// ValidateTopicName returns INVALID_TOPIC_EXCEPTION for a name that no topic can have.
func ValidateTopicName(name string) error {
	illegal := func(r rune) bool {
		legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
		return !legal
	}
	switch {
	case name == "" || name == "." || name == "..":
		return protocol.Errorf(kerr.InvalidTopicException, "Topic name is invalid: '%s' is not allowed", name)
	case len(name) > MaxTopicNameLength:
		return protocol.Errorf(kerr.InvalidTopicException,
			"Topic name is invalid: the length of '%s' is longer than the max allowed length %d", name, MaxTopicNameLength)
	case strings.ContainsFunc(name, illegal):
		return protocol.Errorf(kerr.InvalidTopicException,
			"Topic name is invalid: '%s' contains one or more characters other than ASCII alphanumerics, '.', '_' and '-'", name)
	}
	return nil
}

func checkNewName(image *metadata.Image, name string) error {
	if image.Topic(name) != nil {
		return protocol.Errorf(kerr.TopicAlreadyExists, "Topic '%s' already exists.", name)
	}
	if err := ValidateTopicName(name); err != nil {
		return err
	}
	if other := image.CollidingTopic(name); other != nil {
		return protocol.Errorf(kerr.InvalidTopicException, "Topic '%s' collides with existing topic: %s", name, other.Name)
	}
	return nil
}

// checkGrowth refuses partitions that the cluster has no room for.
func (r topicRules) checkGrowth(image *metadata.Image, added int) error {
	if image.PartitionCount+added > r.maxPartitions {
		return protocol.Errorf(kerr.PolicyViolation, "the cluster has %d partitions, and ottla.max.partitions is %d; delete topics, or raise it",
			image.PartitionCount, r.maxPartitions)
	}
	return nil
}

// overrides returns a new topic's configs. Of two values for a name, the later counts.
func (r topicRules) overrides(image *metadata.Image, configs []kmsg.CreateTopicsRequestTopicConfig) (map[string]string, error) {
	overrides := map[string]string{}
	for _, config := range configs {
		if config.Value == nil {
			return nil, protocol.Errorf(kerr.InvalidConfig, "the config %s is null; give it a value or leave it out", config.Name)
		}
		overrides[config.Name] = *config.Value
	}
	for _, config := range configs {
		if len(overrides[config.Name]) > math.MaxInt16 {
			return nil, protocol.Errorf(kerr.InvalidConfig,
				"the value of %s is too long; shorten it to %d bytes or fewer", config.Name, math.MaxInt16)
		}
	}
	if len(overrides) == 0 {
		return overrides, nil
	}
	return overrides, r.validateConfigs(image, overrides)
}

// distinct returns the items whose key is unique, and once each the keys that
// are not, both in the order given.
func distinct[Item any, Key comparable](items []Item, key func(Item) Key) (unique []Item, repeated []Key) {
	counts := make(map[Key]int)
	for _, item := range items {
		k := key(item)
		if counts[k]++; counts[k] == 2 {
			repeated = append(repeated, k)
		}
	}
	for _, item := range items {
		if counts[key(item)] == 1 {
			unique = append(unique, item)
		}
	}
	return unique, repeated
}

func errRepeated(topic any) error {
	return protocol.Errorf(kerr.InvalidRequest, "the request has topic %s more than once; list it once", topic)
}

func errUnknownTopic(name string) error {
	return protocol.Errorf(kerr.UnknownTopicOrPartition, "The topic '%s' does not exist.", name)
}

func errTooManyChanges() error {
	return protocol.Errorf(kerr.PolicyViolation,
		"one request may change at most %d topics, partitions and configs together; split it into several", maxRequestChanges)
}
