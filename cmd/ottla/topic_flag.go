package main

import (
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

func checkDefaultReplicas(cfg *config.Config, topics []broker.Topic) error {
	for _, topic := range topics {
		if topic.Replicas == -1 && cfg.DefaultReplicationFactor > 1 {
			return fmt.Errorf("--topic %q: default.replication.factor is %d, and there is one broker; set it to 1",
				topic.Name, cfg.DefaultReplicationFactor)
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
		return topic, errors.New("the broker creates its internal topics itself; remove the flag")
	}
	if len(fields) > 1 {
		n, err := strconv.ParseInt(fields[1], 10, 32)
		if err != nil || n < 1 || n > controller.MaxNewTopicPartitions {
			return topic, fmt.Errorf("PARTITIONS must be a number from 1 to %d", controller.MaxNewTopicPartitions)
		}
		topic.Partitions = int32(n)
	}
	if len(fields) > 2 {
		if fields[2] != "1" {
			return topic, errors.New("REPLICAS must be 1, as there is one broker")
		}
		topic.Replicas = 1
	}
	return topic, nil
}
