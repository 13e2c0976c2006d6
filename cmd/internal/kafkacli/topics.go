package kafkacli

import (
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func topicsTool() tool {
	return tool{
		name: "topics", summary: "Create, list, describe, alter or delete topics", run: runTopics,
		example: "  ottla topics --create --topic orders --partitions 6\n  ottla topics --describe --topic orders",
		flags: withConnection(
			flag{"list", "list topics"}, flag{"describe", "describe topics and their partitions"}, flag{"create", "create a topic"},
			flag{"alter", "add partitions"}, flag{"delete", "delete topics"},
			flag{"topic NAME", "the topic's %; a regular expression, except with --create"},
			flag{"topic-id ID", "describe the topic with this %"},
			flag{"partitions N", "the topic gets % partitions"}, flag{"partition N", "=partitions"},
			flag{"replication-factor N", "each partition gets % replicas"},
			flag{"replica-assignment LIST", "a % of each partition's brokers, as in 1:2,2:3"},
			flag{"config KEY=VALUE...", "a setting of the new topic, as %; may be repeated"},
			flag{"delete-config KEY...", "with --zookeeper and --alter, remove the setting %"},
			flag{"if-exists", "succeed if there is no such topic"}, flag{"if-not-exists", "succeed if the topic exists"},
			flag{"exclude-internal", "leave out internal topics"},
			flag{"under-replicated-partitions", "describe only partitions with a replica out of sync"},
			flag{"unavailable-partitions", "describe only partitions without a leader"},
			flag{"under-min-isr-partitions", "describe only partitions below min.insync.replicas"},
			flag{"at-min-isr-partitions", "describe only partitions at min.insync.replicas"},
			flag{"topics-with-overrides", "describe only the settings that are not defaults"},
			flag{"partition-size-limit-per-response N", "ask for % partitions at a time"},
			flag{"force", "do not ask; nothing is ever asked"},
			flag{"disable-rack-aware", "!the controller places replicas; use --replica-assignment"}),
		report: func(c *call, e exception) int {
			c.printf("Error while executing topic command : %s\n", e.message)
			c.logf("ERROR %v\n", e)
			return 1
		},
	}
}

func partitionReports() []string {
	return []string{"under-replicated-partitions", "unavailable-partitions", "under-min-isr-partitions", "at-min-isr-partitions"}
}

func (c *call) checkTopicFlags(action string) error {
	describe, change := []string{"describe"}, []string{"create", "alter"}
	actionsOf := map[string][]string{
		"config": {"create"}, "delete-config": nil, "partitions": change, "replica-assignment": change, "replication-factor": {"create"},
		"if-exists": {"alter", "delete", "describe"}, "if-not-exists": {"create"}, "exclude-internal": {"list", "describe"},
		"topic-id": describe, "topics-with-overrides": describe, "partition-size-limit-per-response": describe,
	}
	for _, report := range partitionReports() {
		actionsOf[report] = describe
	}
	if c.has("zookeeper") { // with which the tool could alter settings
		actionsOf["config"], actionsOf["delete-config"] = change, []string{"alter"}
	}
	err := cmp.Or(c.onlyWith(action, actionsOf), c.exclude("topics-with-overrides", partitionReports()...))
	if action != "list" && action != "describe" {
		err = cmp.Or(err, c.require("topic"))
	}
	switch {
	case action == "create":
		err = cmp.Or(err, c.exclude("replica-assignment", "partitions", "replication-factor"))
	case action == "alter" && (c.has("replica-assignment") || len(c.among("config", "delete-config")) == 0):
		err = cmp.Or(err, c.require("partitions"))
	}
	return err
}

func runTopics(c *call) error {
	action, err := c.action("list", "describe", "create", "alter", "delete")
	if err = cmp.Or(err, c.checkTopicFlags(action)); err != nil {
		return err
	}
	if n := c.number("partitions", 1); n < 1 || n > math.MaxInt32 {
		return illegalArgument("The partitions must be greater than 0")
	}
	if err := c.connect(); err != nil {
		return err
	}
	if action == "create" {
		return c.createTopic()
	}
	cluster, err := c.metadata()
	if err != nil {
		return err
	}
	topics, err := c.chooseTopics(cluster.Topics, action != "list" && !c.has("if-exists"))
	var names []string
	for _, t := range topics {
		names = append(names, *t.Topic)
	}
	switch {
	case err != nil:
		return err
	case action == "list":
		c.printf("%s\n", strings.Join(names, "\n"))
		return nil
	case len(topics) == 0:
		return nil
	case action == "describe":
		return c.describeTopics(topics, names)
	case action == "alter":
		return c.alterTopics(topics)
	}
	return c.deleteTopics(names)
}

func topicID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

func (c *call) chooseTopics(topics []kmsg.MetadataResponseTopic, needed bool) ([]kmsg.MetadataResponseTopic, error) {
	pattern, id := ".*", c.text("topic-id")
	byID := id != "" && id != topicID([16]byte{})
	if c.has("topic") && !byID {
		pattern = c.text("topic")
	}
	matcher, err := includeList(pattern)
	if err != nil {
		return nil, err
	}
	topics = slices.DeleteFunc(topics, func(t kmsg.MetadataResponseTopic) bool {
		return !matcher.MatchString(*t.Topic) || byID && topicID(t.TopicID) != id || t.IsInternal && c.has("exclude-internal")
	})
	slices.SortFunc(topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(*a.Topic, *b.Topic) })
	switch missing := needed && len(topics) == 0; {
	case missing && byID:
		return nil, illegalArgument("TopicId '%s' does not exist as expected", id)
	case missing && c.text("topic") != "":
		return nil, illegalArgument("Topic '%s' does not exist as expected", pattern)
	}
	return topics, nil
}

func (c *call) replicaAssignment() (assignment [][]int32, err error) {
	if c.text("replica-assignment") == "" {
		return nil, nil
	}
	for i, list := range strings.Split(c.text("replica-assignment"), ",") {
		replicas, ok := parseNumbers(list, ":")
		switch {
		case !ok:
			return nil, illegalArgument("The replica assignment %q must be broker ids with colons between", list)
		case len(slices.Compact(slices.Sorted(slices.Values(replicas)))) < len(replicas):
			return nil, illegalArgument("Partition replica lists may not contain duplicate entries: %s", commas(replicas))
		case i > 0 && len(replicas) != len(assignment[0]):
			return nil, illegalArgument("Partition %d has different replication factor: [%s]", i, strings.ReplaceAll(commas(replicas), ",", ", "))
		}
		assignment = append(assignment, replicas)
	}
	return assignment, nil
}

func (c *call) topicConfigs() (properties, error) {
	configs := properties{}
	for _, pair := range c.texts("config") {
		key, value, _ := strings.Cut(pair, "=")
		if value = strings.TrimSpace(value); value == "" || strings.Contains(value, "=") {
			return nil, illegalArgument(`requirement failed: Invalid topic config: all configs to be added must be in the format "key=val".`)
		}
		configs[strings.TrimSpace(key)] = value
	}
	return configs, nil
}

func (c *call) createTopic() error {
	assignment, assignmentErr := c.replicaAssignment()
	configs, configsErr := c.topicConfigs()
	if err := cmp.Or(assignmentErr, configsErr); err != nil {
		return err
	}
	if n := c.number("replication-factor", 1); n < 1 || n > math.MaxInt16 {
		return illegalArgument("The replication factor must be between 1 and %d inclusive", math.MaxInt16)
	}
	t, req := kmsg.NewCreateTopicsRequestTopic(), kmsg.NewPtrCreateTopicsRequest()
	t.Topic, t.NumPartitions, t.ReplicationFactor = c.text("topic"), int32(c.number("partitions", -1)), int16(c.number("replication-factor", -1))
	if strings.ContainsAny(t.Topic, "._") {
		c.printf("WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. " +
			"To avoid issues it is best to use either, but not both.\n")
	}
	for i, replicas := range assignment {
		placed := kmsg.NewCreateTopicsRequestTopicReplicaAssignment()
		placed.Partition, placed.Replicas = int32(i), replicas
		t.ReplicaAssignment = append(t.ReplicaAssignment, placed)
	}
	for _, key := range sortedKeys(configs) {
		setting := kmsg.NewCreateTopicsRequestTopicConfig()
		setting.Name, setting.Value = key, new(configs[key])
		t.Configs = append(t.Configs, setting)
	}
	req.Topics = append(req.Topics, t)
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Topics); i++ {
		err = refusal(resp.Topics[i].ErrorCode, resp.Topics[i].ErrorMessage)
	}
	switch {
	case err == nil:
		c.printf("Created topic %s.\n", t.Topic)
	case errors.Is(err, kerr.TopicAlreadyExists) && c.has("if-not-exists"):
		return nil
	case errors.Is(err, kerr.InvalidConfig) && strings.HasPrefix(asException(err).message, "Invalid value"): // Kafka's tool finds these itself
		return exception{class: "org.apache.kafka.common.config.ConfigException", message: asException(err).message}
	}
	return err
}

func (c *call) alterTopics(topics []kmsg.MetadataResponseTopic) error {
	assignment, assignmentErr := c.replicaAssignment()
	configs, configsErr := c.topicConfigs()
	if err := cmp.Or(assignmentErr, configsErr); err != nil {
		return err
	}
	req := kmsg.NewPtrCreatePartitionsRequest()
	for _, t := range topics {
		if len(c.among("config", "delete-config")) > 0 {
			if err := c.alterResource(kmsg.ConfigResourceTypeTopic, *t.Topic, configs, c.texts("delete-config")); err != nil {
				return err
			}
			c.printf("Updated config for topic %s.\n", *t.Topic)
		}
		grown := kmsg.NewCreatePartitionsRequestTopic()
		grown.Topic, grown.Count = *t.Topic, int32(c.number("partitions", 0))
		if assignment != nil {
			grown.Assignment = []kmsg.CreatePartitionsRequestTopicAssignment{} // which is not null
		}
		for _, replicas := range assignment[min(len(t.Partitions), len(assignment)):] {
			placed := kmsg.NewCreatePartitionsRequestTopicAssignment()
			placed.Replicas = replicas
			grown.Assignment = append(grown.Assignment, placed)
		}
		req.Topics = append(req.Topics, grown)
	}
	if !c.has("partitions") {
		return nil
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Topics); i++ {
		err = refusal(resp.Topics[i].ErrorCode, resp.Topics[i].ErrorMessage)
	}
	return err
}

func (c *call) deleteTopics(names []string) error {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.TopicNames = names
	for _, name := range names {
		topic := kmsg.NewDeleteTopicsRequestTopic()
		topic.Topic = &name
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	for i := 0; err == nil && i < len(resp.Topics); i++ {
		err = refusal(resp.Topics[i].ErrorCode, resp.Topics[i].ErrorMessage)
	}
	return err
}
