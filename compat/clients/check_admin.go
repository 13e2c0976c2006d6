package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// checkAdmin has the client create, list and delete a topic.
func checkAdmin(ctx context.Context, t *trial) error {
	const partitions, config, value = 3, "retention.ms", "86400123"
	create := request{Verb: "create", Topic: t.topic, Partitions: partitions, Replicas: t.replicas(), Configs: map[string]string{config: value}}
	if _, err := t.do(ctx, t.programs, create); err != nil {
		return err
	}
	if err := t.awaitTopic(ctx, partitions); err != nil {
		return err
	}
	if err := t.confirmConfig(ctx, config, value); err != nil {
		return err
	}
	listed, err := t.do(ctx, t.programs, request{Verb: "list"})
	if err != nil {
		return err
	}
	if !slices.Contains(listed.topics, t.topic) {
		return errors.New("the client does not list the topic that it made")
	}
	if _, err := t.do(ctx, t.programs, request{Verb: "delete", Topic: t.topic}); err != nil {
		return err
	}
	return t.awaitTopic(ctx, 0)
}

func (c *cluster) confirmConfig(ctx context.Context, name, want string) error {
	topics, err := c.admin.DescribeTopicConfigs(ctx, c.topic)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		for _, config := range topic.Configs {
			if config.Key == name && config.MaybeValue() == want {
				return nil
			}
		}
	}
	return fmt.Errorf("the topic does not have %s=%s", name, want)
}
