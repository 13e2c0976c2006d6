package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// ListOffsets v1-11. v4 has leader epochs and v5 OFFSET_NOT_AVAILABLE. Each
// special timestamp below -2 needs the version that brought it.

var timestampVersions = map[int64]int16{
	replica.Latest: 1, replica.Earliest: 1, replica.MaxTimestamp: 7,
	replica.EarliestLocal: 8, replica.LatestTiered: 9, replica.EarliestPendingUpload: 11,
}

type topicPartition struct {
	topic string
	index int32
}

func (h *Handler) listOffsets(from conn.Client, req *kmsg.ListOffsetsRequest) *kmsg.ListOffsetsResponse {
	resp := req.ResponseKind().(*kmsg.ListOffsetsResponse)
	mentions := map[topicPartition]int{}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			mentions[topicPartition{t.Topic, p.Partition}]++
		}
	}
	image := h.image()
	allowed := sift(req.Topics, func(t kmsg.ListOffsetsRequestTopic) error { return h.check(from, auth.Describe, auth.Topic(t.Topic)) },
		func(t kmsg.ListOffsetsRequestTopic, err error) {
			resp.Topics = append(resp.Topics, refusedOffsets(t, err))
		})
	for _, asked := range mergeTopics(allowed, listedTopic) {
		t := kmsg.NewListOffsetsResponseTopic()
		t.Topic = asked.Topic
		for _, p := range asked.Partitions {
			key := topicPartition{asked.Topic, p.Partition}
			var found *logdir.Found
			var err error = kerr.InvalidRequest
			if mentions[key] == 0 { // a repeat, answered already
				continue
			} else if mentions[key] == 1 {
				found, err = h.listOffset(req, image.Topic(asked.Topic), p)
			}
			delete(mentions, key)
			r := kmsg.NewListOffsetsResponseTopicPartition()
			r.Partition, r.ErrorCode = p.Partition, protocol.Code(err)
			if r.ErrorCode == kerr.OffsetNotAvailable.Code && req.Version < 5 {
				r.ErrorCode = kerr.LeaderNotAvailable.Code
			}
			if err == nil && found != nil {
				r.Offset, r.Timestamp, r.LeaderEpoch = int64(found.Offset), found.Timestamp, int32(found.LeaderEpoch)
			}
			t.Partitions = append(t.Partitions, r)
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

func refusedOffsets(asked kmsg.ListOffsetsRequestTopic, err error) kmsg.ListOffsetsResponseTopic {
	t := kmsg.NewListOffsetsResponseTopic()
	t.Topic = asked.Topic
	for _, p := range asked.Partitions {
		r := kmsg.NewListOffsetsResponseTopicPartition()
		r.Partition, r.ErrorCode = p.Partition, protocol.Code(err)
		t.Partitions = append(t.Partitions, r)
	}
	return t
}

func listedTopic(t *kmsg.ListOffsetsRequestTopic) (string, *[]kmsg.ListOffsetsRequestTopicPartition) {
	return t.Topic, &t.Partitions
}

func (h *Handler) listOffset(req *kmsg.ListOffsetsRequest, topic *metadata.Topic, p kmsg.ListOffsetsRequestTopicPartition) (*logdir.Found, error) {
	if err := checkIsolation(req.IsolationLevel); err != nil {
		return nil, err
	}
	if since, known := timestampVersions[p.Timestamp]; p.Timestamp < 0 && (!known || req.Version < since) {
		return nil, kerr.UnsupportedVersion
	}
	leader, err := h.replicas.Lead(topic, p.Partition, protocol.LeaderEpoch(p.CurrentLeaderEpoch))
	if err != nil {
		return nil, err
	}
	return leader.ListOffset(p.Timestamp, isolation(req.ReplicaID == -1, req.IsolationLevel))
}
