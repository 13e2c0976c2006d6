package api

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/quota"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// Fetch v4-18. v6 knows KAFKA_STORAGE_ERROR, v7 has sessions (KIP-227), v9 the
// leader epoch (KIP-320), v12 the epoch last fetched (KIP-595), and v13 gives
// topics by id (KIP-516). v16 names the leader (KIP-951).

const (
	readUncommitted = 0
	readCommitted   = 1
)

// ConsoleClientID reads past an open transaction, which therefore does not hold it back.
const ConsoleClientID = "ottla-console"

func checkIsolation(level int8) error {
	if level != readUncommitted && level != readCommitted {
		return kerr.InvalidRequest
	}
	return nil
}

func isolation(consumer bool, level int8) replica.Isolation {
	switch {
	case !consumer:
		return replica.ToEnd
	case level == readCommitted:
		return replica.ToLastStable
	}
	return replica.ToHighWatermark
}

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
	// A follower also gives its log's start, and may give its high watermark.
	start, highWatermark protocol.Offset
}

// A fetched is a target and what was found for it.
type fetched struct {
	fetchTarget
	// topicName is what the id last stood for, in this request or its session.
	topicName string
	topicID   protocol.UUID
	err       error
	// unknown is an error of the metadata, which does not end the wait for others.
	unknown bool
	view    replica.View
	// nearer, if set, is the follower that the consumer should read from (KIP-392).
	nearer  *int32
	records logdir.Range
	aborted []logdir.Aborted
	// withheld means that there was room for only a part of the first batch.
	withheld bool
	// diverged means that the client's log ends in an epoch that ends sooner here.
	diverged     bool
	divergeEpoch protocol.LeaderEpoch
	divergeEnd   protocol.Offset
	// compaction is for followers alone.
	compaction replica.CompactionState
}

func (h *Handler) fetch(ctx context.Context, from conn.Client, req *kmsg.FetchRequest) conn.Reply {
	resp := req.ResponseKind().(*kmsg.FetchResponse)
	var limit quota.Quota
	if !isFollower(req) {
		limit = h.quotaOf(from, metadata.ConsumerByteRate)
		h.limitFetch(req, limit)
	}
	if err := from.Reserve(protocol.ElementBytes * h.sessions.size(req)); err != nil {
		return conn.Reply{Close: err}
	}
	session, parts, err := h.sessions.begin(req)
	if err == nil {
		h.gather(ctx, from, req, parts)
		if req.IsolationLevel == readCommitted && !isFollower(req) && from.ID != ConsoleClientID {
			h.noteStalls(ctx, parts)
		}
		if pause := h.throttleFetch(limit, parts); pause > 0 {
			if release(parts); session != nil {
				resp.SessionID = req.SessionID
			}
			return conn.Reply{Response: resp, Throttle: pause}
		}
		resp.SessionID, parts, err = h.sessions.end(req, session, parts, h.isBetweenBrokers(from, req))
	}
	if err != nil {
		resp.ErrorCode = protocol.Code(err)
		return conn.Reply{Response: resp}
	}
	if req.Version < 12 && slices.ContainsFunc(parts, func(p fetched) bool { return p.diverged }) {
		release(parts)
		return conn.Reply{Response: tooOldForDivergence(req)}
	}
	countFetched(from, req, parts)
	records := fillFetchResponse(resp, req, parts)
	if req.Version >= 16 {
		h.nameLeaders(resp, req, from.Listener)
	}
	return conn.Reply{Response: resp, Records: records}
}

// gather reads the partitions, again after each change, until there is enough
// to answer with or the client's wait is over.
func (h *Handler) gather(ctx context.Context, from conn.Client, req *kmsg.FetchRequest, parts []fetched) {
	if h.readAll(from, req, parts, time.Now()) || req.MaxWaitMillis <= 0 {
		return
	}
	from.Trail = nil // a right that is lost meanwhile is no diagnosis: the client may have gone
	// Nothing reads the socket meanwhile, so only this frees that of a client that has gone.
	wait := min(time.Duration(req.MaxWaitMillis)*time.Millisecond, h.config.ConnectionsMaxIdle)
	waker, timeout := replica.NewWaker(), time.NewTimer(wait)
	defer timeout.Stop()
	for done := false; !done; {
		for i := range parts {
			if p := &parts[i]; p.err == nil {
				p.records.Release()
				p.view.Watch(waker, replica.Interest{Appends: isFollower(req), Commits: !isFollower(req) || p.highWatermark != math.MaxInt64})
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
				p.view.Unwatch(waker)
			}
		}
		done = h.readAll(from, req, parts, time.Time{}) || done
	}
}

// release lets go of records that will not be sent.
func release(parts []fetched) {
	for i := range parts {
		parts[i].records.Release()
	}
}

func isFollower(req *kmsg.FetchRequest) bool { return req.ReplicaID >= 0 }

// checkFollower lets only brokers read past the high watermark, and count toward it.
func (h *Handler) checkFollower(from conn.Client) error {
	if from.Listener != h.config.Security.InterBrokerListener || h.check(from, auth.ClusterAction, auth.Cluster()) != nil {
		return kerr.TopicAuthorizationFailed
	}
	return nil
}

// checkReader comes after findTopic, which gives an id its name.
func (h *Handler) checkReader(from conn.Client, req *kmsg.FetchRequest, p *fetched) error {
	if isFollower(req) {
		return h.checkFollower(from)
	} else if req.Version >= 13 && p.topicName == "" {
		return nil
	}
	return h.check(from, auth.Read, auth.Topic(cmp.Or(p.topicName, p.name)))
}

// readAll shares the request's bytes out in order, and reports whether to answer
// now. Only the first reading has the time of arrival, and counts as a follower's progress.
func (h *Handler) readAll(from conn.Client, req *kmsg.FetchRequest, parts []fetched, arrived time.Time) (answer bool) {
	image := h.image()
	maxBytes := int64(min(int(req.MaxBytes), h.config.FetchMaxBytes))
	var taken, available int64
	known := false
	for i := range parts {
		p := &parts[i]
		waited := p.view != replica.View{}
		*p = fetched{fetchTarget: p.fetchTarget, topicName: p.topicName}
		topic, err := p.findTopic(image, req.Version >= 13)
		if err = cmp.Or(h.checkReader(from, req, p), err); err != nil {
			p.err, p.unknown, answer = err, true, answer || waited || isFollower(req) && h.config.Cluster != nil
			continue
		}
		known, p.topicID = true, topic.ID
		limit := min(int64(p.maxBytes), maxBytes-taken)
		if req.Version >= 13 && topic.ID != p.id {
			p.err = kerr.InconsistentTopicID
		} else if p.err = h.findReplica(req, topic, p); p.err == nil && p.nearer == nil {
			p.err = p.read(req, limit, taken == 0, arrived)
		}
		if p.records.Size > 0 { // Kafka fills the limit with a fragment, which leaves less for the rest
			taken += max(p.records.Size, min(p.records.Available, limit))
		}
		available += max(p.records.Size, min(p.records.Available, int64(p.maxBytes)))
		answer = answer || p.err != nil || p.diverged || p.records.Sealed || p.nearer != nil ||
			isFollower(req) && (p.start < p.view.Start || p.highWatermark < p.view.HighWatermark)
	}
	return answer || !known || available >= min(int64(req.MinBytes), maxBytes)
}

// findTopic goes by the remembered name once an id is gone, as Kafka's sessions
// do. So it may return a later topic of that name.
func (p *fetched) findTopic(image *metadata.Image, byID bool) (*metadata.Topic, error) {
	topic, err := findTopic(image, p.name, p.id, byID)
	if topic != nil {
		p.topicName = topic.Name
	} else if p.topicName != "" {
		topic, err = image.Topic(p.topicName), nil
	}
	if err == nil && !topic.HasPartition(p.index) {
		err = kerr.UnknownTopicOrPartition
	}
	return topic, err
}

// findReplica lets consumers read from a follower from v11 on. One that lacks the
// offset sends the consumer to the leader, so that only a leader resets anyone.
func (h *Handler) findReplica(req *kmsg.FetchRequest, topic *metadata.Topic, p *fetched) (err error) {
	p.view, err = h.replicas.View(topic, p.index, p.currentEpoch)
	v := &p.view
	switch isConsumer := !isFollower(req) && req.Version >= 11; {
	case *v != replica.View{} && !v.IsLeader:
		if err != nil || !isConsumer || p.offset < v.Start || p.offset > v.End || topic.Partitions[p.index].Leader == metadata.NoLeader {
			return kerr.NotLeaderForPartition
		}
		p.lastEpoch = protocol.NoLeaderEpoch // a follower's own end may be the one that diverges
	case err != nil:
		return err
	case isConsumer && h.config.Cluster != nil && h.config.Cluster.ReadFromFollowers:
		if id, ok := v.NearestReplica(req.Rack, p.offset); ok {
			p.nearer = &id
		}
	}
	return checkIsolation(req.IsolationLevel)
}

func (p *fetched) read(req *kmsg.FetchRequest, maxBytes int64, atLeastOne bool, arrived time.Time) (err error) {
	follower := controller.Life{ID: req.ReplicaID, Epoch: req.ReplicaState.Epoch}
	if isFollower(req) {
		if err := p.view.CheckFollower(follower, p.currentEpoch != protocol.NoLeaderEpoch); err != nil {
			return err
		}
	}
	if p.lastEpoch >= 0 {
		p.divergeEpoch, p.divergeEnd = p.view.EpochEnd(p.lastEpoch)
		if p.divergeEnd == protocol.NoOffset || p.offset < p.view.Start {
			return kerr.OffsetOutOfRange
		}
		if p.diverged = p.divergeEpoch < p.lastEpoch || p.divergeEnd < p.offset; p.diverged {
			return nil
		}
	}
	if visible := isolation(!isFollower(req), req.IsolationLevel); visible == replica.ToLastStable {
		p.records, p.aborted, err = p.view.ReadCommitted(p.offset, maxBytes, atLeastOne)
	} else {
		p.records, err = p.view.Read(p.offset, p.view.Limit(visible), maxBytes, atLeastOne)
	}
	if err == nil && isFollower(req) && !arrived.IsZero() {
		p.view.Fetched(follower, p.start, p.offset, arrived)
	}
	if isFollower(req) {
		p.compaction = p.view.CompactionState()
	}
	p.withheld = p.records.Size == 0 && p.records.Available > 0 && maxBytes > 0
	return err
}
