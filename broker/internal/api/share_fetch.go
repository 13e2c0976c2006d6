package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/quota"
	"github.com/ottla/ottla/broker/internal/share"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// ShareFetch v1-2. v2 has the acquire mode (KIP-1206), and renews locks (KIP-1222).

const (
	batchOptimized = 0
	recordLimit    = 1
)

func (h *Handler) shareFetch(ctx context.Context, from conn.Client, req *kmsg.ShareFetchRequest) conn.Reply {
	resp := req.ResponseKind().(*kmsg.ShareFetchResponse)
	limit := h.quotaOf(from, metadata.ConsumerByteRate)
	demand, listed := h.shareDemand(req, limit), listedInShareFetch(req)
	hasAcks := slices.ContainsFunc(listed, func(a acknowledged) bool { return len(a.acks) > 0 })
	member, err := h.shareMember(from, req.GroupID, req.MemberID)
	if err == nil {
		err = checkShareFetch(req, hasAcks)
	}
	var r *share.Request
	if err == nil {
		if err := from.Reserve(protocol.ElementBytes * h.shares.Subscribed(member)); err != nil {
			return conn.Reply{Close: err}
		}
		r, err = h.beginShareFetch(from, member, req, listed)
	}
	if err != nil {
		if errors.Is(err, kerr.ShareSessionLimitReached) { // clients ask again at once
			pause, cancel := context.WithTimeout(ctx, demand.MaxWait)
			<-pause.Done()
			cancel()
		}
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return conn.Reply{Response: resp}
	}
	defer r.End()
	var acks []acknowledged
	if hasAcks {
		acks = h.acknowledge(from, r, listed, req.IsRenewAck)
	}
	if !req.IsRenewAck {
		if h.findShared(from, r.Parts); demand.MaxRecords > 0 && demand.MaxBytes > 0 {
			r.Fetch(ctx, demand)
			h.noteShareStalls(ctx, r)
		}
		r.Report()
	}
	resp.AcquisitionLockTimeoutMillis = int32(h.shares.LockDuration(member.Group).Milliseconds())
	reply := conn.Reply{Response: resp, Records: h.fillShareFetchResponse(resp, from, r.Parts, acks)}
	// The records go out before the pause, or they would sit locked with nobody to acknowledge them.
	var bytes int64
	for _, records := range reply.Records {
		bytes += records.Size
	}
	reply.Throttle = h.meters.Use(limit, float64(bytes), time.Now())
	return reply
}

func checkShareFetch(req *kmsg.ShareFetchRequest, hasAcks bool) error {
	switch {
	case req.IsRenewAck && (req.MaxBytes != 0 || req.MinBytes != 0 || req.MaxRecords != 0 || req.MaxWaitMillis != 0):
		return protocol.Errorf(kerr.InvalidRequest, "a renewal fetches nothing, so its limits on bytes, records and waiting must be 0")
	case req.ShareSessionEpoch == share.InitialEpoch && hasAcks:
		return protocol.Errorf(kerr.InvalidRequest, "the request that opens a share session cannot acknowledge")
	case req.ShareAcquireMode != batchOptimized && req.ShareAcquireMode != recordLimit:
		return protocol.Errorf(kerr.UnknownServerError, "acquire mode %d is neither 0 (batch_optimized) nor 1 (record_limit)", req.ShareAcquireMode)
	}
	return nil
}

func (h *Handler) shareDemand(req *kmsg.ShareFetchRequest, limit quota.Quota) share.Demand {
	maxBytes := int64(min(int(req.MaxBytes), h.config.FetchMaxBytes))
	if limit.PerSecond > 0 { // a longer pause would keep the acknowledgements out until the locks had ended
		maxBytes = int64(min(float64(maxBytes), max(1, limit.PerSecond*h.config.Limits.QuotaWindow.Seconds())))
	}
	return share.Demand{
		Appetite: share.Appetite{MaxRecords: int64(req.MaxRecords), BatchSize: int64(req.BatchSize), Strict: req.ShareAcquireMode == recordLimit},
		MinBytes: min(int64(req.MinBytes), maxBytes), MaxBytes: maxBytes,
		MaxWait: min(time.Duration(req.MaxWaitMillis)*time.Millisecond, h.config.ConnectionsMaxIdle),
	}
}

func listedInShareFetch(req *kmsg.ShareFetchRequest) (listed []acknowledged) {
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			acks := make([]share.Acknowledgement, len(p.AcknowledgementBatches))
			for i, b := range p.AcknowledgementBatches {
				acks[i] = share.Acknowledgement{First: protocol.Offset(b.FirstOffset), Last: protocol.Offset(b.LastOffset), Types: b.AcknowledgeTypes}
			}
			listed = append(listed, acknowledged{id: protocol.PartitionID{Topic: t.TopicID, Index: p.Partition}, acks: acks})
		}
	}
	return listed
}

func (h *Handler) beginShareFetch(from conn.Client, member share.Member, req *kmsg.ShareFetchRequest, listed []acknowledged) (*share.Request, error) {
	var add, forget []protocol.PartitionID
	for _, p := range listed {
		add = append(add, p.id)
	}
	for _, t := range req.ForgottenTopicsData {
		for _, index := range t.Partitions {
			forget = append(forget, protocol.PartitionID{Topic: t.TopicID, Index: index})
		}
	}
	return h.shares.BeginFetch(from.Connection, member, req.ShareSessionEpoch, add, forget)
}

// findShared gives each part its topic, or why the client cannot have it.
func (h *Handler) findShared(from conn.Client, parts []share.Part) {
	image := h.image()
	for i := range parts {
		p := &parts[i]
		if p.Topic = image.TopicByID(p.ID.Topic); p.Topic != nil {
			p.TopicName = p.Topic.Name
		}
		if p.Err = kerr.UnknownTopicID; p.TopicName != "" {
			p.Err = h.checkShared(from, p.TopicName, p.Topic, p.ID.Index)
		}
	}
}

// fillShareFetchResponse returns the record fields in the order of encoding.
func (h *Handler) fillShareFetchResponse(resp *kmsg.ShareFetchResponse, from conn.Client, parts []share.Part, acks []acknowledged) (records []conn.Records) {
	topics, places := map[protocol.UUID]int{}, map[protocol.PartitionID]int{}
	entry := func(id protocol.PartitionID) *kmsg.ShareFetchResponseTopicPartition {
		if _, ok := topics[id.Topic]; !ok {
			t := kmsg.NewShareFetchResponseTopic()
			t.TopicID, topics[id.Topic] = id.Topic, len(resp.Topics)
			resp.Topics = append(resp.Topics, t)
		}
		t := &resp.Topics[topics[id.Topic]]
		if _, ok := places[id]; !ok {
			p := kmsg.NewShareFetchResponseTopicPartition()
			p.Partition, p.Records, places[id] = id.Index, []byte{}, len(t.Partitions)
			t.Partitions = append(t.Partitions, p)
		}
		return &t.Partitions[places[id]]
	}
	var filled []*share.Part
	hints := leaderHints{listener: from.Listener}
	for i := range parts {
		if part := &parts[i]; part.IsReported {
			p := entry(part.ID)
			p.ErrorCode, p.ErrorMessage = protocol.Code(part.Err), protocol.Message(part.Err)
			p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = hints.add(h.controller.Image(), part.ID, p.ErrorCode)
			if p.AcquiredRecords = acquiredRecords(part.Acquired); len(part.Acquired) > 0 {
				filled = append(filled, part)
			}
		}
	}
	for _, a := range acks {
		p, err := entry(a.id), a.outcome()
		p.AcknowledgeErrorCode, p.AcknowledgeErrorMessage = protocol.Code(err), protocol.Message(err)
	}
	for _, n := range hints.nodes {
		e := kmsg.NewShareFetchResponseNodeEndpoint()
		e.NodeID, e.Host, e.Port, e.Rack = n.id, n.host, n.port, n.rack
		resp.NodeEndpoints = append(resp.NodeEndpoints, e)
	}
	slices.SortStableFunc(filled, func(a, b *share.Part) int { return topics[a.ID.Topic] - topics[b.ID.Topic] })
	for _, part := range filled {
		countAcquired(from, part)
		records = append(records, conn.Records{Field: &entry(part.ID).Records, Range: part.Records})
	}
	return records
}

func acquiredRecords(acquired []share.Acquired) []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord {
	ranges := make([]kmsg.ShareFetchResponseTopicPartitionAcquiredRecord, len(acquired))
	for i, a := range acquired {
		r := kmsg.NewShareFetchResponseTopicPartitionAcquiredRecord()
		r.FirstOffset, r.LastOffset, r.DeliveryCount = int64(a.First), int64(a.Last), a.Deliveries
		ranges[i] = r
	}
	return ranges
}
