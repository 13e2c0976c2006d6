package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// parseTopics refuses here what the controller would, because by then the data
// directory exists.
func parseTopics(flags []string) ([]broker.Topic, error) {
	var topics []broker.Topic
	var mistakes []error
	for _, flag := range flags {
		topic, err := parseTopic(flag)
		if err == nil && slices.ContainsFunc(topics, func(t broker.Topic) bool { return collide(t.Name, topic.Name) }) {
			err = errors.New("an earlier --topic has this name, counting '.' and '_' as the same; remove one")
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("--topic %q: %w", flag, err))
			continue
		}
		topics = append(topics, topic)
	}
	return topics, errors.Join(mistakes...)
}

// addImageTopics adds those of an image's variable, where a missing number is 1,
// and a repeated name is passed over.
func addImageTopics(topics []broker.Topic, env config.Environment) ([]broker.Topic, error) {
	var mistakes []error
	for _, entry := range env.Topics {
		fields := append(strings.SplitN(entry, ":", 4), "", "", "")
		topic, err := parseTopic(fields[0] + ":" + cmp.Or(fields[1], "1") + ":" + cmp.Or(fields[2], "1"))
		topic.CleanupPolicy = fields[3]
		same := slices.IndexFunc(topics, func(t broker.Topic) bool { return collide(t.Name, topic.Name) })
		switch {
		case err != nil:
		case !slices.Contains([]string{"", "compact", "delete", "compact,delete", "delete,compact"}, topic.CleanupPolicy):
			err = errors.New("expected NAME:PARTITIONS:REPLICAS[:POLICY], where the policy is compact or delete")
		case same < 0:
			topics = append(topics, topic)
		case topics[same].Name != topic.Name:
			err = errors.New("an earlier topic has this name, counting '.' and '_' as the same; remove one")
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s, %q: %w", env.TopicsVariable, entry, err))
		}
	}
	return topics, errors.Join(mistakes...)
}

// checkReplicas knows the number of brokers unless they are separate processes.
func checkReplicas(cfg *config.Config, brokers int, topics []broker.Topic) error {
	if cfg.Cluster != nil && brokers == 1 {
		brokers = cfg.Cluster.Brokers
	}
	for _, topic := range topics {
		replicas, source := topic.Replicas, "REPLICAS"
		if replicas == -1 {
			replicas, source = cfg.DefaultReplicationFactor, "default.replication.factor"
		}
		if brokers > 0 && int(replicas) > brokers {
			return fmt.Errorf("topic %q: %s is %d, and the number of brokers is %d; lower it, use --brokers, "+
				"or name the other nodes in controller.quorum.voters, as `ottla migrate` does", topic.Name, source, replicas, brokers)
		}
	}
	return nil
}

func collide(a, b string) bool {
	return strings.ReplaceAll(a, ".", "_") == strings.ReplaceAll(b, ".", "_")
}

func parseTopic(flag string) (broker.Topic, error) {
	fields := strings.Split(flag, ":")
	topic := broker.Topic{Name: fields[0], Partitions: -1, Replicas: -1}
	if len(fields) > 3 || strings.Contains(flag, ",") {
		return topic, errors.New("expected NAME[:PARTITIONS[:REPLICAS]], with one --topic for each topic")
	}
	if err := controller.ValidateTopicName(topic.Name); err != nil {
		return topic, err
	}
	if protocol.IsInternalTopic(topic.Name) {
		return topic, errors.New("the broker creates its internal topics itself; remove this one")
	}
	if len(fields) > 1 {
		n, err := strconv.ParseInt(fields[1], 10, 32)
		if err != nil || n < 1 || n > controller.MaxNewTopicPartitions {
			return topic, fmt.Errorf("PARTITIONS must be a number from 1 to %d", controller.MaxNewTopicPartitions)
		}
		topic.Partitions = int32(n)
	}
	if len(fields) > 2 {
		n, err := strconv.ParseInt(fields[2], 10, 16)
		if err != nil || n < 1 {
			return topic, errors.New("REPLICAS must be a number from 1 to that of the brokers")
		}
		topic.Replicas = int16(n)
	}
	return topic, nil
}
