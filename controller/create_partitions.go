package controller

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// CreatePartitions grows each topic to the count that the request gives for it.
func (c *Controller) CreatePartitions(ctx context.Context, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	return administer(ctx, c, req, req.TimeoutMillis, refuseCreatePartitions)
}

func (r topicRules) createPartitions(image *metadata.Image, req *kmsg.CreatePartitionsRequest) ([]metadata.Record, *kmsg.CreatePartitionsResponse) {
	resp := kmsg.NewPtrCreatePartitionsResponse()
	resp.Version = req.Version
	unique, repeated := distinct(req.Topics, func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	for _, name := range repeated {
		resp.Topics = append(resp.Topics, createPartitionsResult(name, errRepeated(name)))
	}
	var records []metadata.Record
	room := maxRequestChanges
	for _, wanted := range unique {
		added, err := growTopic(image, wanted, room)
		if errors.Is(err, kerr.PolicyViolation) {
			return nil, refuseCreatePartitions(req, err)
		}
		if err == nil {
			err = r.checkGrowth(image, maxRequestChanges-room+len(added.Partitions))
		}
		if err == nil {
			room -= len(added.Partitions)
			records = append(records, metadata.Record{AddPartitions: added})
		}
		resp.Topics = append(resp.Topics, createPartitionsResult(wanted.Topic, err))
	}
	if req.ValidateOnly {
		return nil, resp
	}
	return records, resp
}

// growTopic returns the partitions to add, if they number no more than room.
func growTopic(image *metadata.Image, wanted kmsg.CreatePartitionsRequestTopic, room int) (*metadata.NewPartitions, error) {
	topic := image.Topic(wanted.Topic)
	if topic == nil {
		return nil, errUnknownTopic(wanted.Topic)
	}
	first, replicationFactor := len(topic.Partitions), len(topic.Partitions[0].Replicas)
	count := int(wanted.Count) - first
	switch {
	case count == 0:
		return nil, protocol.Errorf(kerr.InvalidPartitions, "Topic already has %d partition(s).", first)
	case int(wanted.Count) < first:
		return nil, protocol.Errorf(kerr.InvalidPartitions,
			"The topic %s currently has %d partition(s); %d would not be an increase.", topic.Name, first, wanted.Count)
	case wanted.Assignment != nil && len(wanted.Assignment) != count:
		return nil, protocol.Errorf(kerr.InvalidReplicaAssignment,
			"Attempted to add %d additional partition(s), but only %d assignment(s) were specified.", count, len(wanted.Assignment))
	case count > room:
		return nil, errTooManyChanges()
	}
	added := &metadata.NewPartitions{Topic: topic.ID}
	if wanted.Assignment == nil {
		var err error
		added.Partitions, err = place(image, topic.ID, first, count, replicationFactor)
		return added, err
	}
	for i, assignment := range wanted.Assignment {
		partition, err := assign(image, first+i, assignment.Replicas, replicationFactor)
		if err != nil {
			return nil, err
		}
		added.Partitions = append(added.Partitions, partition)
	}
	return added, nil
}

func refuseCreatePartitions(req *kmsg.CreatePartitionsRequest, err error) *kmsg.CreatePartitionsResponse {
	resp := kmsg.NewPtrCreatePartitionsResponse()
	resp.Version = req.Version
	for _, topic := range req.Topics {
		resp.Topics = append(resp.Topics, createPartitionsResult(topic.Topic, err))
	}
	return resp
}

func createPartitionsResult(name string, err error) kmsg.CreatePartitionsResponseTopic {
	result := kmsg.NewCreatePartitionsResponseTopic()
	result.Topic = name
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	return result
}
