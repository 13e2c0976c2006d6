package sharestate

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// EncodeResponse fills in a response of any of the five APIs, with a result for each request.
func EncodeResponse(response kmsg.Response, requests []Request, results []Result) {
	switch resp := response.(type) {
	case *kmsg.InitializeShareGroupStateResponse:
		type partition = kmsg.InitializeShareGroupStateResponseTopicPartition
		type topic = kmsg.InitializeShareGroupStateResponseTopic
		resp.Topics = byTopic(requests, func(i int, r *Request) partition {
			return partition{Partition: r.Partition, ErrorCode: protocol.Code(results[i].Err), ErrorMessage: protocol.Message(results[i].Err)}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.ReadShareGroupStateResponse:
		type partition = kmsg.ReadShareGroupStateResponseTopicPartition
		type topic = kmsg.ReadShareGroupStateResponseTopic
		resp.Topics = byTopic(requests, func(i int, r *Request) partition {
			result := &results[i]
			return partition{
				Partition: r.Partition, ErrorCode: protocol.Code(result.Err), ErrorMessage: protocol.Message(result.Err),
				StateEpoch: result.StateEpoch, StartOffset: int64(result.StartOffset), StateBatches: convert(result.Batches, encodeBatch[readBatch]),
			}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.WriteShareGroupStateResponse:
		type partition = kmsg.WriteShareGroupStateResponseTopicPartition
		type topic = kmsg.WriteShareGroupStateResponseTopic
		resp.Topics = byTopic(requests, func(i int, r *Request) partition {
			return partition{Partition: r.Partition, ErrorCode: protocol.Code(results[i].Err), ErrorMessage: protocol.Message(results[i].Err)}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.DeleteShareGroupStateResponse:
		type partition = kmsg.DeleteShareGroupStateResponseTopicPartition
		type topic = kmsg.DeleteShareGroupStateResponseTopic
		resp.Topics = byTopic(requests, func(i int, r *Request) partition {
			return partition{Partition: r.Partition, ErrorCode: protocol.Code(results[i].Err), ErrorMessage: protocol.Message(results[i].Err)}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	case *kmsg.ReadShareGroupStateSummaryResponse:
		type partition = kmsg.ReadShareGroupStateSummaryResponseTopicPartition
		type topic = kmsg.ReadShareGroupStateSummaryResponseTopic
		resp.Topics = byTopic(requests, func(i int, r *Request) partition {
			result := &results[i]
			return partition{
				Partition: r.Partition, ErrorCode: protocol.Code(result.Err), ErrorMessage: protocol.Message(result.Err),
				StateEpoch: result.StateEpoch, LeaderEpoch: int32(result.LeaderEpoch), StartOffset: int64(result.StartOffset),
				DeliveryCompleteCount: result.DeliveryComplete,
			}
		}, func(id protocol.UUID, ps []partition) topic { return topic{TopicID: id, Partitions: ps} })
	}
}

func decodeResponse(response kmsg.Response, group string) map[Key]Result {
	results := map[Key]Result{}
	add := func(topic protocol.UUID, partition int32, code int16, result Result) {
		if code != 0 {
			result = failure(kerr.ErrorForCode(code))
		}
		results[Key{group, topic, partition}] = result
	}
	switch resp := response.(type) {
	case *kmsg.InitializeShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(t.TopicID, p.Partition, p.ErrorCode, Result{})
			}
		}
	case *kmsg.ReadShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(t.TopicID, p.Partition, p.ErrorCode, Result{
					Summary{StateEpoch: p.StateEpoch, StartOffset: protocol.Offset(p.StartOffset)}, convert(p.StateBatches, decodeBatch),
				})
			}
		}
	case *kmsg.WriteShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(t.TopicID, p.Partition, p.ErrorCode, Result{})
			}
		}
	case *kmsg.DeleteShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(t.TopicID, p.Partition, p.ErrorCode, Result{})
			}
		}
	case *kmsg.ReadShareGroupStateSummaryResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(t.TopicID, p.Partition, p.ErrorCode, Result{Summary: Summary{
					p.StateEpoch, protocol.LeaderEpoch(p.LeaderEpoch), protocol.Offset(p.StartOffset), p.DeliveryCompleteCount, nil,
				}})
			}
		}
	}
	return results
}
