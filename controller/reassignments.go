package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// AlterReassignments starts, replaces or cancels moves of partitions (KIP-455).
// A move ends by itself, once the new replicas are in sync.
func (c *Controller) AlterReassignments(ctx context.Context, req *kmsg.AlterPartitionAssignmentsRequest) *kmsg.AlterPartitionAssignmentsResponse {
	return administer(ctx, c, req, req.TimeoutMillis, refuseReassignments)
}

func (c *Controller) alterReassignments(image *metadata.Image, req *kmsg.AlterPartitionAssignmentsRequest) ([]metadata.Record, *kmsg.AlterPartitionAssignmentsResponse) {
	r := newRevision(image, c.config.Policy)
	resp := answerReassignments(req, func(name string, wanted kmsg.AlterPartitionAssignmentsRequestTopicPartition) error {
		topic, err := topicWith(image, name, wanted.Partition)
		switch {
		case err != nil:
			return err
		case wanted.Replicas == nil:
			return r.cancelReassignment(topic, wanted.Partition)
		}
		return r.reassign(topic, wanted.Partition, wanted.Replicas, req.AllowReplicationFactorChange)
	})
	if len(req.Topics) > 0 { // Kafka does not echo it otherwise
		resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	}
	return r.records, resp
}

// topicWith returns the named topic, if it has that partition.
func topicWith(image *metadata.Image, name string, index int32) (*metadata.Topic, error) {
	topic := image.Topic(name)
	switch {
	case topic == nil:
		return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "No such topic as %s", name)
	case !topic.HasPartition(index):
		return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "No such partition as %s-%d", name, index)
	}
	return topic, nil
}

// reassign drops no replica itself, not even one that an earlier move was adding:
// that one may be the only one in sync by now.
func (r *revision) reassign(topic *metadata.Topic, index int32, target []int32, mayResize bool) error {
	if err := checkReplicas(r.image, int(index), target); err != nil {
		return err
	}
	p := r.partition(topic, index)
	if size := len(p.Replicas) - len(p.Removing); !mayResize && len(target) != size {
		return protocol.Errorf(kerr.InvalidReplicationFactor, "The replication factor is changed from %d to %d", size, len(target))
	}
	r.change(topic, index, func(e *edit) {
		e.Adding = slices.Sorted(slices.Values(slices.Concat(e.Adding, without(target, e.Replicas...))))
		e.Removing = slices.Sorted(slices.Values(without(e.Replicas, target...)))
		e.Replicas = slices.Concat(target, e.Removing)
	})
	return nil
}

func (r *revision) cancelReassignment(topic *metadata.Topic, index int32) error {
	switch p := r.partition(topic, index); {
	case !p.IsReassigning():
		return protocol.Errorf(kerr.NoReassignmentInProgress, "partition %d of topic %q is not being moved", index, topic.Name)
	case len(without(p.ISR, p.Adding...)) == 0:
		return protocol.Errorf(kerr.InvalidReplicaAssignment,
			"going back could lose records, as none of the earlier replicas %v is in sync; start one of them first", without(p.Replicas, p.Adding...))
	}
	r.change(topic, index, func(e *edit) {
		e.Replicas, e.Adding, e.Removing = without(e.Replicas, e.Adding...), nil, nil
	})
	return nil
}

func refuseReassignments(req *kmsg.AlterPartitionAssignmentsRequest, err error) *kmsg.AlterPartitionAssignmentsResponse {
	resp := answerReassignments(req, func(string, kmsg.AlterPartitionAssignmentsRequestTopicPartition) error { return err })
	resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	return resp
}

func answerReassignments(req *kmsg.AlterPartitionAssignmentsRequest,
	outcome func(topic string, wanted kmsg.AlterPartitionAssignmentsRequestTopicPartition) error,
) *kmsg.AlterPartitionAssignmentsResponse {
	resp := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	for _, topic := range req.Topics {
		t := kmsg.NewAlterPartitionAssignmentsResponseTopic()
		t.Topic = topic.Topic
		for _, wanted := range topic.Partitions {
			p, err := kmsg.NewAlterPartitionAssignmentsResponseTopicPartition(), outcome(topic.Topic, wanted)
			p.Partition, p.ErrorCode, p.ErrorMessage = wanted.Partition, protocol.Code(err), protocol.Message(err)
			t.Partitions = append(t.Partitions, p)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}
