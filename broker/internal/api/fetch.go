package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// Fetch v4-18. v6 knows KAFKA_STORAGE_ERROR, v7 has sessions (KIP-227), v9 the
// leader epoch (KIP-320), v12 the epoch last fetched (KIP-595), and v13 gives
// topics by id (KIP-516).

// A fetchKey is a partition as a request gives it: by name or by id, never both.
type fetchKey struct {
	name  string
	id    protocol.UUID
	index int32
}

// A fetchTarget is what a client wants of one partition.
type fetchTarget struct {
	fetchKey
	offset                  protocol.Offset
	currentEpoch, lastEpoch protocol.LeaderEpoch
	maxBytes                int32
}

// A fetched is a target and what was found for it.
type fetched struct {
	fetchTarget
	err error
	// unknown is an error of the metadata, which does not end the wait for others.
	unknown bool
	leader  replica.Leader
	records logdir.Range
	// diverged means that the client's log ends in an epoch that ends sooner here.
	diverged     bool
	divergeEpoch protocol.LeaderEpoch
	divergeEnd   protocol.Offset
}

func (h *Handler) fetch(ctx context.Context, _ conn.Client, req *kmsg.FetchRequest) conn.Reply {
	resp := req.ResponseKind().(*kmsg.FetchResponse)
	session, parts, err := h.sessions.begin(req)
	if err == nil {
		h.gather(ctx, req, parts)
		resp.SessionID, parts, err = h.sessions.end(req, session, parts)
	}
	if err != nil {
		resp.ErrorCode = protocol.Code(err)
		return conn.Reply{Response: resp}
	}
	return conn.Reply{Response: resp, Records: fillFetchResponse(resp, req, parts)}
}

// gather reads the partitions, again after each change, until there is enough
// to answer with or the client's wait is over.
func (h *Handler) gather(ctx context.Context, req *kmsg.FetchRequest, parts []fetched) {
	if h.readAll(req, parts) || req.MaxWaitMillis <= 0 {
		return
	}
	// Nothing reads the socket meanwhile, so only this frees that of a client that has gone.
	wait := min(time.Duration(req.MaxWaitMillis)*time.Millisecond, h.config.ConnectionsMaxIdle)
	waker, timeout := replica.NewWaker(), time.NewTimer(wait)
	defer timeout.Stop()
	for done := false; !done; {
		for i := range parts {
			if p := &parts[i]; p.err == nil {
				p.records.Release()
				p.leader.Watch(waker)
			}
		}
		select {
		case <-waker:
		case <-timeout.C:
			done = true
		case <-ctx.Done():
			done = true
		}
		for i := range parts {
			if p := &parts[i]; p.err == nil {
				p.leader.Unwatch(waker)
			}
		}
		done = h.readAll(req, parts) || done
	}
}

// readAll shares the request's bytes out in order, and reports whether to answer now.
func (h *Handler) readAll(req *kmsg.FetchRequest, parts []fetched) (answer bool) {
	image := h.image()
	maxBytes := int64(min(int(req.MaxBytes), h.config.FetchMaxBytes))
	var taken, available int64
	known := false
	for i := range parts {
		p := &parts[i]
		waited := p.leader != replica.Leader{}
		*p = fetched{fetchTarget: p.fetchTarget}
		topic, err := findTopic(image, p.name, p.id, req.Version >= 13)
		if err == nil && !topic.HasPartition(p.index) {
			err = kerr.UnknownTopicOrPartition
		}
		if err != nil {
			p.err, p.unknown, answer = err, true, answer || waited
			continue
		}
		known = true
		if p.leader, p.err = h.replicas.Lead(topic, p.index, p.currentEpoch); p.err == nil {
			p.err = p.read(req, min(int64(p.maxBytes), maxBytes-taken), taken == 0)
		}
		taken += p.records.Size
		available += max(p.records.Size, min(p.records.Available, int64(p.maxBytes)))
		answer = answer || p.err != nil || p.diverged || p.records.Sealed
	}
	return answer || !known || available >= min(int64(req.MinBytes), maxBytes)
}

func (p *fetched) read(req *kmsg.FetchRequest, maxBytes int64, atLeastOne bool) (err error) {
	if req.ReplicaID >= 0 { // a follower that the partition does not have
		if p.currentEpoch != protocol.NoLeaderEpoch {
			return kerr.UnknownLeaderEpoch
		}
		return kerr.NotLeaderForPartition
	}
	if p.lastEpoch >= 0 {
		p.divergeEpoch, p.divergeEnd = p.leader.EpochEnd(p.lastEpoch)
		if p.divergeEnd == protocol.NoOffset || p.offset < p.leader.Start {
			return kerr.OffsetOutOfRange
		}
		if p.diverged = p.divergeEpoch < p.lastEpoch || p.divergeEnd < p.offset; p.diverged {
			return nil
		}
	}
	p.records, err = p.leader.Read(p.offset, maxBytes, atLeastOne)
	return err
}

// fillFetchResponse lists each topic once, since sarama lets a second entry
// replace the first, and returns the record fields in the order of encoding.
func fillFetchResponse(resp *kmsg.FetchResponse, req *kmsg.FetchRequest, parts []fetched) (records []conn.Records) {
	var byTopic [][]*fetched
	places := map[fetchKey]int{}
	for i := range parts {
		topic := fetchKey{name: parts[i].name, id: parts[i].id}
		place, ok := places[topic]
		if !ok {
			place, byTopic = len(byTopic), append(byTopic, nil)
			places[topic] = place
		}
		byTopic[place] = append(byTopic[place], &parts[i])
	}
	for _, ofTopic := range byTopic {
		t := kmsg.NewFetchResponseTopic()
		t.Topic, t.TopicID = ofTopic[0].name, ofTopic[0].id
		t.Partitions = make([]kmsg.FetchResponseTopicPartition, len(ofTopic))
		for i, p := range ofTopic {
			if t.Partitions[i] = p.response(req); p.records.Size > 0 {
				records = append(records, conn.Records{Field: &t.Partitions[i].RecordBatches, Range: p.records})
			}
		}
		resp.Topics = append(resp.Topics, t)
	}
	return records
}

func (p *fetched) response(req *kmsg.FetchRequest) kmsg.FetchResponseTopicPartition {
	const readCommitted = 1
	r := kmsg.NewFetchResponseTopicPartition()
	r.Partition, r.ErrorCode, r.HighWatermark = p.index, protocol.Code(p.err), int64(protocol.NoOffset)
	r.RecordBatches = []byte{} // librdkafka fails on null (KAFKA-18646)
	if r.ErrorCode == kerr.KafkaStorageError.Code && req.Version < 6 {
		r.ErrorCode = kerr.NotLeaderForPartition.Code
	}
	if p.unknown || p.err == nil && !p.diverged && req.IsolationLevel == readCommitted {
		r.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
	}
	if p.err == nil {
		r.HighWatermark, r.LogStartOffset = int64(p.leader.HighWatermark), int64(p.leader.Start)
		r.LastStableOffset = r.HighWatermark
	}
	if p.diverged {
		r.DivergingEpoch.Epoch, r.DivergingEpoch.EndOffset = int32(p.divergeEpoch), int64(p.divergeEnd)
	}
	return r
}
