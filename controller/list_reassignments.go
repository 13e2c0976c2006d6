package controller

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// ListReassignments asks the leader: by an older image, a move that has just
// begun would look finished.
func (c *Controller) ListReassignments(ctx context.Context, req *kmsg.ListPartitionReassignmentsRequest) *kmsg.ListPartitionReassignmentsResponse {
	return administer(ctx, c, req, req.TimeoutMillis, refuseListReassignments)
}

func listReassignments(image *metadata.Image, req *kmsg.ListPartitionReassignmentsRequest) ([]metadata.Record, *kmsg.ListPartitionReassignmentsResponse) {
	resp := kmsg.NewPtrListPartitionReassignmentsResponse()
	list := func(topic *metadata.Topic, indexes []int32) {
		t := kmsg.NewListPartitionReassignmentsResponseTopic()
		for _, index := range indexes {
			if topic.HasPartition(index) && topic.Partitions[index].IsReassigning() {
				p, state := kmsg.NewListPartitionReassignmentsResponseTopicPartition(), topic.Partitions[index]
				p.Partition, p.Replicas = index, state.Replicas
				p.AddingReplicas, p.RemovingReplicas = without(state.Adding, state.Removing...), state.Removing
				t.Topic, t.Partitions = topic.Name, append(t.Partitions, p)
			}
		}
		if len(t.Partitions) > 0 {
			resp.Topics = append(resp.Topics, t)
		}
	}
	if req.Topics == nil {
		for topic := range image.Topics() {
			list(topic, topic.Indexes())
		}
	}
	for _, asked := range req.Topics {
		list(image.Topic(asked.Topic), asked.Partitions)
	}
	return nil, resp
}

func refuseListReassignments(req *kmsg.ListPartitionReassignmentsRequest, err error) *kmsg.ListPartitionReassignmentsResponse {
	resp := kmsg.NewPtrListPartitionReassignmentsResponse()
	resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	for _, asked := range req.Topics {
		t := kmsg.NewListPartitionReassignmentsResponseTopic()
		t.Topic = asked.Topic
		for _, index := range asked.Partitions {
			p := kmsg.NewListPartitionReassignmentsResponseTopicPartition()
			p.Partition = index
			t.Partitions = append(t.Partitions, p)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}
