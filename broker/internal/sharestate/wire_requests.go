package sharestate

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

type (
	writtenBatch = kmsg.WriteShareGroupStateRequestTopicPartitionStateBatch
	readBatch    = kmsg.ReadShareGroupStateResponseTopicPartitionStateBatch
)

func encodeBatch[Wire writtenBatch | readBatch](b Batch) Wire {
	return Wire(readBatch{FirstOffset: int64(b.First), LastOffset: int64(b.Last), DeliveryState: int8(b.State), DeliveryCount: b.Count})
}

func decodeBatch[Wire writtenBatch | readBatch](wire Wire) Batch {
	b := readBatch(wire)
	return Batch{protocol.Offset(b.FirstOffset), protocol.Offset(b.LastOffset), DeliveryState(b.DeliveryState), b.DeliveryCount}
}

// byTopic makes a partition of each request, and a topic of each run of requests that share one.
func byTopic[Topic, Partition any](requests []Request, partition func(int, *Request) Partition, topic func(protocol.UUID, []Partition) Topic) (topics []Topic) {
	var run []Partition
	for i := range requests {
		run = append(run, partition(i, &requests[i]))
		if id := requests[i].TopicID; i+1 == len(requests) || requests[i+1].TopicID != id {
			topics, run = append(topics, topic(id, run)), nil
		}
	}
	return topics
}

// encodeRequest takes requests of one group.
func encodeRequest(api kmsg.Key, requests []Request) kmsg.Request {
	request, group := api.Request(), requests[0].Group
	request.SetVersion(request.MaxVersion())
	switch req := request.(type) {
	case *kmsg.InitializeShareGroupStateRequest:
		type partition = kmsg.InitializeShareGroupStateRequestTopicPartition
		type topic = kmsg.InitializeShareGroupStateRequestTopic
		req.GroupID, req.Topics = group, byTopic(requests, func(_ int, r *Request) partition {
			return partition{Partition: r.Partition, StateEpoch: r.StateEpoch, StartOffset: int64(r.StartOffset)}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.ReadShareGroupStateRequest:
		type partition = kmsg.ReadShareGroupStateRequestTopicPartition
		type topic = kmsg.ReadShareGroupStateRequestTopic
		req.GroupID, req.Topics = group, byTopic(requests, func(_ int, r *Request) partition {
			return partition{Partition: r.Partition, LeaderEpoch: int32(r.LeaderEpoch)}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.WriteShareGroupStateRequest:
		type partition = kmsg.WriteShareGroupStateRequestTopicPartition
		type topic = kmsg.WriteShareGroupStateRequestTopic
		req.GroupID, req.Topics = group, byTopic(requests, func(_ int, r *Request) partition {
			return partition{
				Partition: r.Partition, StateEpoch: r.StateEpoch, LeaderEpoch: int32(r.LeaderEpoch),
				StartOffset: int64(r.StartOffset), DeliveryCompleteCount: r.DeliveryComplete, StateBatches: convert(r.Batches, encodeBatch[writtenBatch]),
			}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.DeleteShareGroupStateRequest:
		type partition = kmsg.DeleteShareGroupStateRequestTopicPartition
		type topic = kmsg.DeleteShareGroupStateRequestTopic
		req.GroupID, req.Topics = group, byTopic(requests, func(_ int, r *Request) partition {
			return partition{Partition: r.Partition}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.ReadShareGroupStateSummaryRequest:
		type partition = kmsg.ReadShareGroupStateSummaryRequestTopicPartition
		type topic = kmsg.ReadShareGroupStateSummaryRequestTopic
		req.GroupID, req.Topics = group, byTopic(requests, func(_ int, r *Request) partition {
			return partition{Partition: r.Partition}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	}
	return request
}

// DecodeRequest returns the parts of a request of any of the five APIs. It is
// not whole if it lacks a group, or but for Initialize, a topic's partitions.
func DecodeRequest(request kmsg.Request) (requests []Request, whole bool) {
	whole = true
	add := func(group string, topic protocol.UUID, partition int32, update Update) {
		requests, whole = append(requests, Request{Key{group, topic, partition}, update}), whole && group != ""
	}
	switch req := request.(type) {
	case *kmsg.InitializeShareGroupStateRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition, Update{StateEpoch: p.StateEpoch, StartOffset: protocol.Offset(p.StartOffset)})
			}
		}
	case *kmsg.ReadShareGroupStateRequest:
		for _, t := range req.Topics {
			whole = whole && len(t.Partitions) > 0
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition, Update{LeaderEpoch: protocol.LeaderEpoch(p.LeaderEpoch)})
			}
		}
	case *kmsg.WriteShareGroupStateRequest:
		for _, t := range req.Topics {
			whole = whole && len(t.Partitions) > 0
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition, Update{
					p.StateEpoch, protocol.LeaderEpoch(p.LeaderEpoch), protocol.Offset(p.StartOffset),
					p.DeliveryCompleteCount, convert(p.StateBatches, decodeBatch),
				})
			}
		}
	case *kmsg.DeleteShareGroupStateRequest:
		for _, t := range req.Topics {
			whole = whole && len(t.Partitions) > 0
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition, Update{})
			}
		}
	case *kmsg.ReadShareGroupStateSummaryRequest:
		for _, t := range req.Topics {
			whole = whole && len(t.Partitions) > 0
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition, Update{})
			}
		}
	}
	return requests, whole
}
