package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const listOffsetsVersion = 9

type latestOffset struct {
	offset protocol.Offset
	err    error
}

// latestOffsets asks the partitions' leaders for their high watermarks.
func (h *Handler) latestOffsets(ctx context.Context, image *metadata.Image, partitions []protocol.PartitionID) map[protocol.PartitionID]latestOffset {
	ends, requests := make(map[protocol.PartitionID]latestOffset, len(partitions)), make(map[int32]*kmsg.ListOffsetsRequest)
	for _, id := range partitions {
		topic, partition := image.Partition(id)
		if _, seen := ends[id]; seen {
			continue
		}
		if ends[id] = (latestOffset{err: kerr.LeaderNotAvailable}); partition == nil || partition.Leader == metadata.NoLeader {
			continue
		}
		req := requests[partition.Leader]
		if req == nil {
			req = kmsg.NewPtrListOffsetsRequest()
			req.Version, req.ReplicaID, requests[partition.Leader] = listOffsetsVersion, -1, req
		}
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = id.Index, replica.Latest
		if partition.Leader == h.config.NodeID {
			found, err := h.listOffset(req, topic, p)
			if ends[id] = (latestOffset{err: err}); err == nil {
				ends[id] = latestOffset{offset: found.Offset}
			}
			continue
		}
		t := kmsg.NewListOffsetsRequestTopic()
		t.Topic, t.Partitions = topic.Name, append(t.Partitions, p)
		req.Topics = append(req.Topics, t)
	}
	delete(requests, h.config.NodeID)
	for broker, req := range requests {
		req.Topics = mergeTopics(req.Topics, listedTopic)
		resp, err := h.coordinators.Call(ctx, broker, req)
		if err != nil {
			continue
		}
		for _, t := range resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if topic := image.Topic(t.Topic); topic != nil {
					ends[protocol.PartitionID{Topic: topic.ID, Index: p.Partition}] = latestOffset{protocol.Offset(p.Offset), kerr.ErrorForCode(p.ErrorCode)}
				}
			}
		}
	}
	return ends
}
