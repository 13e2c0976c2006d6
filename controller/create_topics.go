package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// useDefault stands for the broker's partition count or replication factor (KIP-464).
const useDefault = -1

// CreateTopics creates each topic that is valid. It leaves the effective
// configs in the response to the caller, who knows the broker's defaults.
func (c *Controller) CreateTopics(ctx context.Context, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	return administer(ctx, c, req, req.TimeoutMillis, refuseCreateTopics)
}

func (r topicRules) createTopics(image *metadata.Image, req *kmsg.CreateTopicsRequest) ([]metadata.Record, *kmsg.CreateTopicsResponse) {
	unique, repeated := distinct(req.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	listed := len(unique)
	unique = slices.DeleteFunc(unique, func(t kmsg.CreateTopicsRequestTopic) bool { return t.Topic == metadataTopic })
	if r.countPartitions(unique) > maxRequestChanges {
		return nil, refuseCreateTopics(req, errTooManyChanges())
	}

	var records []metadata.Record
	changes, partitions := 0, 0
	resp := kmsg.NewPtrCreateTopicsResponse()
	resp.Version = req.Version
	for _, wanted := range unique {
		topic, err := r.newTopic(image, wanted)
		if err == nil && !protocol.IsInternalTopic(topic.Name) {
			err = r.checkGrowth(image, partitions+len(topic.Partitions))
		}
		result := CreateTopicResult(wanted.Topic, err)
		if err == nil {
			partitions += len(topic.Partitions)
			result.TopicID = topic.ID
			result.NumPartitions = int32(len(topic.Partitions))
			result.ReplicationFactor = int16(len(topic.Partitions[0].Replicas))
			records = append(records, metadata.Record{CreateTopic: topic})
			changes += 1 + len(topic.Configs) + len(topic.Partitions)
		}
		resp.Topics = append(resp.Topics, result)
	}
	if changes > maxRequestChanges {
		return nil, refuseCreateTopics(req, errTooManyChanges())
	}
	for _, name := range repeated {
		resp.Topics = append(resp.Topics, CreateTopicResult(name, errRepeated(name)))
	}
	if len(unique) < listed {
		err := protocol.Errorf(kerr.InvalidRequest, "the name %s is kept for the metadata log; choose another", metadataTopic)
		resp.Topics = append(resp.Topics, CreateTopicResult(metadataTopic, err))
	}
	if req.ValidateOnly {
		return nil, resp
	}
	return records, resp
}

// countPartitions counts what the topics ask for, valid or not.
func (r topicRules) countPartitions(topics []kmsg.CreateTopicsRequestTopic) (count int64) {
	for _, topic := range topics {
		switch {
		case len(topic.ReplicaAssignment) > 0:
			count += int64(len(topic.ReplicaAssignment))
		case topic.NumPartitions == useDefault:
			count += int64(r.defaultPartitions)
		case topic.NumPartitions > 0:
			count += int64(topic.NumPartitions)
		}
	}
	return count
}

// newTopic checks in Kafka's order, which settles the code that a topic with
// several faults gets.
func (r topicRules) newTopic(image *metadata.Image, wanted kmsg.CreateTopicsRequestTopic) (*metadata.Topic, error) {
	if err := checkNewName(image, wanted.Topic); err != nil {
		return nil, err
	}
	configs, err := r.overrides(image, wanted.Configs)
	if err != nil {
		return nil, err
	}
	topic := &metadata.Topic{Name: wanted.Topic, ID: r.newID(), Configs: configs}
	if len(wanted.ReplicaAssignment) > 0 {
		topic.Partitions, err = assignTopic(image, wanted)
	} else {
		topic.Partitions, err = r.placeTopic(image, topic.ID, wanted)
	}
	return topic, err
}

func (r topicRules) placeTopic(image *metadata.Image, id protocol.UUID, wanted kmsg.CreateTopicsRequestTopic) ([]metadata.Partition, error) {
	count, replicationFactor := wanted.NumPartitions, wanted.ReplicationFactor
	if count == useDefault {
		count = r.defaultPartitions
	}
	if replicationFactor == useDefault {
		replicationFactor = r.defaultReplicationFactor
	}
	switch {
	case replicationFactor < 1:
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor,
			"the replication factor is %d; ask for at least 1, or for -1 to get the default", replicationFactor)
	case count < 1:
		return nil, protocol.Errorf(kerr.InvalidPartitions,
			"the partition count is %d; ask for at least 1, or for -1 to get the default", count)
	}
	return place(image, id, 0, int(count), int(replicationFactor))
}

func assignTopic(image *metadata.Image, wanted kmsg.CreateTopicsRequestTopic) ([]metadata.Partition, error) {
	if wanted.ReplicationFactor != useDefault || wanted.NumPartitions != useDefault {
		return nil, protocol.Errorf(kerr.InvalidRequest,
			"a replica assignment settles the partition count and the replication factor; set both to -1")
	}
	partitions := make([]metadata.Partition, len(wanted.ReplicaAssignment))
	replicationFactor := len(wanted.ReplicaAssignment[0].Replicas)
	for _, assignment := range wanted.ReplicaAssignment {
		index := int(assignment.Partition)
		if index < 0 || index >= len(partitions) || partitions[index].Replicas != nil {
			return nil, protocol.Errorf(kerr.InvalidReplicaAssignment,
				"partition %d is repeated or out of range; assign each of 0 to %d once", index, len(partitions)-1)
		}
		var err error
		if partitions[index], err = assign(image, index, assignment.Replicas, replicationFactor); err != nil {
			return nil, err
		}
	}
	return partitions, nil
}

// CreateTopicResult answers for one topic, but for its counts and configs.
func CreateTopicResult(name string, err error) kmsg.CreateTopicsResponseTopic {
	result := kmsg.NewCreateTopicsResponseTopic()
	result.Topic = name
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	result.Configs = []kmsg.CreateTopicsResponseTopicConfig{} // Kafka never sends null
	return result
}

func refuseCreateTopics(req *kmsg.CreateTopicsRequest, err error) *kmsg.CreateTopicsResponse {
	resp := kmsg.NewPtrCreateTopicsResponse()
	resp.Version = req.Version
	for _, topic := range req.Topics {
		resp.Topics = append(resp.Topics, CreateTopicResult(topic.Topic, err))
	}
	return resp
}
