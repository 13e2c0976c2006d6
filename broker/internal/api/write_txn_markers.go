package api

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// writeTxnMarkers serves WriteTxnMarkers v1-2, to coordinators and to operators
// who abort a transaction by hand. v2 adds the transaction version (KIP-1228).
func (h *Handler) writeTxnMarkers(ctx context.Context, req *kmsg.WriteTxnMarkersRequest) *kmsg.WriteTxnMarkersResponse {
	return answerMarkers(req, func(m batch.Marker, partitions []txn.Partition) []error { return h.markers.Write(ctx, m, partitions) })
}

func refuseMarkers(req *kmsg.WriteTxnMarkersRequest, err error) *kmsg.WriteTxnMarkersResponse {
	return answerMarkers(req, func(_ batch.Marker, partitions []txn.Partition) []error { return txn.ForAll(partitions, err) })
}

func answerMarkers(req *kmsg.WriteTxnMarkersRequest, write func(batch.Marker, []txn.Partition) []error) *kmsg.WriteTxnMarkersResponse {
	outcomes := map[int64]map[txn.Partition]error{} // Kafka answers for each producer once
	for _, m := range req.Markers {
		var partitions []txn.Partition
		for _, topic := range m.Topics {
			partitions = txn.AppendPartitions(partitions, topic.Topic, topic.Partitions)
		}
		partitions = txn.Distinct(partitions)
		errs := write(batch.Marker{
			ProducerID: m.ProducerID, ProducerEpoch: m.ProducerEpoch, Commit: m.Committed,
			CoordinatorEpoch: m.CoordinatorEpoch, TransactionVersion: int16(m.TransactionVersion),
		}, partitions)
		for i, p := range partitions {
			if outcomes[m.ProducerID] == nil {
				outcomes[m.ProducerID] = map[txn.Partition]error{}
			}
			outcomes[m.ProducerID][p] = errs[i]
		}
	}
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, id := range slices.Sorted(maps.Keys(outcomes)) {
		resp.Markers = append(resp.Markers, markerResult(id, outcomes[id]))
	}
	return resp
}

func markerResult(producerID int64, errs map[txn.Partition]error) kmsg.WriteTxnMarkersResponseMarker {
	result, partitions := kmsg.NewWriteTxnMarkersResponseMarker(), txn.Distinct(slices.Collect(maps.Keys(errs)))
	result.ProducerID = producerID
	result.Topics = txn.ByTopic(partitions, func(name string, indexes []int32) kmsg.WriteTxnMarkersResponseMarkerTopic {
		topic := kmsg.NewWriteTxnMarkersResponseMarkerTopic()
		topic.Topic = name
		for _, index := range indexes {
			p := kmsg.NewWriteTxnMarkersResponseMarkerTopicPartition()
			p.Partition, p.ErrorCode = index, protocol.Code(errs[txn.Partition{Topic: name, Index: index}])
			topic.Partitions = append(topic.Partitions, p)
		}
		return topic
	})
	return result
}
