package kafkacli

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	configEntry  = kmsg.DescribeConfigsResponseResourceConfig
	reassignment = kmsg.ListPartitionReassignmentsResponseTopicPartition
)

type partitionState struct {
	partition
	leader            int32
	replicas, isr     []int32
	elr, lastKnownELR string
	moving            *reassignment
}

func (p partitionState) replicationFactor() int {
	if p.moving != nil {
		return len(p.moving.Replicas) - len(p.moving.AddingReplicas)
	}
	return len(p.replicas)
}

func (c *call) describeTopics(topics []kmsg.MetadataResponseTopic, names []string) error {
	states, statesErr := c.partitionStates(topics)
	configs, configsErr := c.describeResources(kmsg.ConfigResourceTypeTopic, names)
	moving, movingErr := c.reassignments()
	if err := cmp.Or(statesErr, configsErr, movingErr); err != nil {
		return err
	}
	for _, t := range topics {
		described, partitions := configs[*t.Topic], states[*t.Topic]
		if err := cmp.Or(refusal(t.ErrorCode, nil), refusal(described.ErrorCode, described.ErrorMessage)); err != nil {
			return err
		}
		slices.SortFunc(partitions, func(a, b partitionState) int { return a.compare(b.partition) })
		for i := range partitions {
			partitions[i].moving = moving[partitions[i].partition]
		}
		if len(partitions) > 0 {
			c.printTopic(t, described.Configs, partitions)
		}
	}
	return nil
}

func (c *call) printTopic(t kmsg.MetadataResponseTopic, configs []configEntry, partitions []partitionState) {
	var overrides []string
	var minISR int
	inHashOrder(configs, func(e configEntry) string { return e.Name })
	for _, e := range configs {
		if e.Source != kmsg.ConfigSourceDefaultConfig {
			overrides = append(overrides, e.Name+"="+nullable(e.Value))
		}
		if e.Name == "min.insync.replicas" {
			minISR, _ = strconv.Atoi(nullable(e.Value))
		}
	}
	reports := c.among(partitionReports()...)
	if len(reports) == 0 && (len(overrides) > 0 || !c.has("topics-with-overrides")) {
		c.printf("Topic: %s\tTopicId: %s\tPartitionCount: %d\tReplicationFactor: %d\tConfigs: %s\n",
			*t.Topic, topicID(t.TopicID), len(partitions), partitions[0].replicationFactor(), strings.Join(overrides, ","))
	}
	for _, p := range partitions {
		is := map[string]bool{
			"under-replicated-partitions": len(p.isr) < p.replicationFactor(), "unavailable-partitions": p.leader < 0,
			"under-min-isr-partitions": p.leader < 0 || len(p.isr) < minISR, "at-min-isr-partitions": len(p.isr) == minISR,
		}
		if c.has("topics-with-overrides") || len(reports) > 0 && !slices.ContainsFunc(reports, func(report string) bool { return is[report] }) {
			continue
		}
		leader, moves := "none", ""
		if p.leader >= 0 {
			leader = strconv.Itoa(int(p.leader))
		}
		if p.moving != nil {
			moves = "\tAdding Replicas: " + commas(p.moving.AddingReplicas) + "\tRemoving Replicas: " + commas(p.moving.RemovingReplicas)
		}
		c.printf("\tTopic: %s\tPartition: %d\tLeader: %s\tReplicas: %s\tIsr: %s%s\tElr: %s\tLastKnownElr: %s\n",
			p.topic, p.index, leader, commas(p.replicas), commas(p.isr), moves, p.elr, p.lastKnownELR)
	}
}

// partitionStates falls back on the metadata, which has no ELR, where Kafka's tool does.
func (c *call) partitionStates(topics []kmsg.MetadataResponseTopic) (map[string][]partitionState, error) {
	states, req := map[string][]partitionState{}, kmsg.NewPtrDescribeTopicPartitionsRequest()
	req.ResponsePartitionLimit = int32(min(max(c.number("partition-size-limit-per-response", 2000), 1), math.MaxInt32))
	served, err := kmsg.NewPtrApiVersionsRequest().RequestWith(c.ctx, c.client)
	if err != nil {
		return nil, err
	}
	paged := !c.has("topic-id") && slices.ContainsFunc(served.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == req.Key() })
	for _, t := range topics {
		topic := kmsg.NewDescribeTopicPartitionsRequestTopic()
		topic.Topic = *t.Topic
		req.Topics = append(req.Topics, topic)
		for i := 0; !paged && i < len(t.Partitions); i++ {
			p := t.Partitions[i]
			states[*t.Topic] = append(states[*t.Topic], partitionState{partition{*t.Topic, p.Partition}, p.Leader, p.Replicas, p.ISR, "N/A", "N/A", nil})
		}
	}
	for paged {
		resp, err := req.RequestWith(c.ctx, c.client)
		if err != nil {
			return nil, err
		}
		for _, t := range resp.Topics {
			if err := refusal(t.ErrorCode, nil); err != nil {
				return nil, err
			}
			for _, p := range t.Partitions {
				states[*t.Topic] = append(states[*t.Topic], partitionState{
					partition{*t.Topic, p.Partition}, p.LeaderID, p.Replicas, p.ISR, commas(p.EligibleLeaderReplicas), commas(p.LastKnownELR), nil,
				})
			}
		}
		if paged = resp.NextCursor != nil; paged {
			cursor := kmsg.NewDescribeTopicPartitionsRequestCursor()
			cursor.Topic, cursor.Partition = resp.NextCursor.Topic, resp.NextCursor.Partition
			req.Cursor = &cursor
		}
	}
	return states, nil
}

// reassignments has none for a user who may not ask.
func (c *call) reassignments() (map[partition]*reassignment, error) {
	resp, err := kmsg.NewPtrListPartitionReassignmentsRequest().RequestWith(c.ctx, c.client)
	if err != nil {
		return nil, err
	}
	if err := refusal(resp.ErrorCode, resp.ErrorMessage); err != nil && !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return nil, err
	}
	moving := map[partition]*reassignment{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			moving[partition{t.Topic, p.Partition}] = &p
		}
	}
	return moving, nil
}
