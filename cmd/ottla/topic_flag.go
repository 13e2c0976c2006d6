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
			return fmt.Errorf("--topic %q: %s is %d, and the number of brokers is %d; lower it, or use --brokers", topic.Name, source, replicas, brokers)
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
		n, err := strconv.ParseInt(fields[2], 10, 16)
		if err != nil || n < 1 {
			return topic, errors.New("REPLICAS must be a number from 1 to that of the brokers")
		}
		topic.Replicas = int16(n)
	}
	return topic, nil
}
