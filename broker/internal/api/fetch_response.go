package api

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// unknownLast puts partitions in the order in which Kafka answers for them: those
// that exist, then for a consumer those of unknown ids, then the rest.
func unknownLast(req *kmsg.FetchRequest, parts []fetched) []fetched {
	var unknownIDs, rest []fetched
	known := parts[:0]
	for _, p := range parts {
		switch {
		case !p.unknown:
			known = append(known, p)
		case !isFollower(req) && errors.Is(p.err, kerr.UnknownTopicID):
			unknownIDs = append(unknownIDs, p)
		default:
			rest = append(rest, p)
		}
	}
	return append(append(known, unknownIDs...), rest...)
}

// fillFetchResponse gives each run of one topic's partitions an entry, and
// returns the record fields in the order of encoding.
func fillFetchResponse(resp *kmsg.FetchResponse, req *kmsg.FetchRequest, parts []fetched) (records []conn.Records) {
	for len(parts) > 0 {
		n := 1
		for n < len(parts) && parts[n].name == parts[0].name && parts[n].id == parts[0].id {
			n++
		}
		t := kmsg.NewFetchResponseTopic()
		t.Topic, t.TopicID = parts[0].name, parts[0].id
		t.Partitions = make([]kmsg.FetchResponseTopicPartition, n)
		for i := range n {
			if t.Partitions[i] = parts[i].response(req); parts[i].records.Size > 0 {
				records = append(records, conn.Records{Field: &t.Partitions[i].RecordBatches, Range: parts[i].records})
			}
		}
		resp.Topics, parts = append(resp.Topics, t), parts[n:]
	}
	return records
}

func (p *fetched) response(req *kmsg.FetchRequest) kmsg.FetchResponseTopicPartition {
	r := kmsg.NewFetchResponseTopicPartition()
	r.Partition, r.ErrorCode, r.HighWatermark = p.index, protocol.Code(p.err), int64(protocol.NoOffset)
	r.RecordBatches = []byte{} // librdkafka fails on null (KAFKA-18646)
	if r.ErrorCode == kerr.KafkaStorageError.Code && req.Version < 6 {
		r.ErrorCode = kerr.NotLeaderForPartition.Code
	}
	if p.unknown || p.err == nil && !p.diverged && !p.withheld && req.IsolationLevel == readCommitted {
		r.AbortedTransactions = make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, len(p.aborted))
		for i, aborted := range p.aborted {
			t := kmsg.NewFetchResponseTopicPartitionAbortedTransaction()
			t.ProducerID, t.FirstOffset = aborted.ProducerID, int64(aborted.First)
			r.AbortedTransactions[i] = t
		}
	}
	if p.err == nil {
		r.HighWatermark, r.LogStartOffset = int64(p.view.HighWatermark), int64(p.view.Start)
		r.LastStableOffset = int64(p.view.LastStable)
	} else if isFollower(req) && r.ErrorCode == kerr.OffsetOutOfRange.Code {
		r.LogStartOffset = int64(p.view.Start) // saves the follower a ListOffsets request
	}
	p.compaction.AddTo(&r)
	if p.nearer != nil {
		r.PreferredReadReplica, r.AbortedTransactions = *p.nearer, nil
	}
	if p.diverged {
		r.DivergingEpoch.Epoch, r.DivergingEpoch.EndOffset = int32(p.divergeEpoch), int64(p.divergeEnd)
	}
	return r
}

// tooOldForDivergence fails the whole request. Its session remembers a last
// fetched epoch from a later version, and this one cannot say where that ends.
func tooOldForDivergence(req *kmsg.FetchRequest) *kmsg.FetchResponse {
	resp := req.ResponseKind().(*kmsg.FetchResponse)
	resp.ErrorCode, resp.SessionID = kerr.UnsupportedVersion.Code, req.SessionID
	for _, asked := range req.Topics {
		t := kmsg.NewFetchResponseTopic()
		t.Topic = asked.Topic
		for _, p := range asked.Partitions {
			refused := fetched{err: kerr.UnsupportedVersion, unknown: true}
			refused.index = p.Partition
			t.Partitions = append(t.Partitions, refused.response(req))
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

// nameLeaders saves a client that asked the wrong leader a Metadata request (KIP-951).
// Followers know the addresses already.
func (h *Handler) nameLeaders(resp *kmsg.FetchResponse, req *kmsg.FetchRequest, listener string) {
	image := h.controller.Image() // never older than a partition's state
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			if p.ErrorCode != kerr.NotLeaderForPartition.Code && p.ErrorCode != kerr.FencedLeaderEpoch.Code {
				continue
			}
			topic := image.TopicByID(t.TopicID)
			if !topic.HasPartition(p.Partition) {
				continue
			}
			state := topic.Partitions[p.Partition]
			p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = state.Leader, int32(state.LeaderEpoch)
			listed := slices.ContainsFunc(resp.Brokers, func(b kmsg.FetchResponseBroker) bool { return b.NodeID == state.Leader })
			if n, ok := liveNode(image, state.Leader, listener); ok && !listed && !isFollower(req) {
				b := kmsg.NewFetchResponseBroker()
				b.NodeID, b.Host, b.Port, b.Rack = n.id, n.host, n.port, n.rack
				resp.Brokers = append(resp.Brokers, b)
			}
		}
	}
}
