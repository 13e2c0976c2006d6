package api

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/share"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// nameTransactionWithin bounds what a diagnosis may add, once, to a fetch that has nothing to return.
const nameTransactionWithin = 250 * time.Millisecond

// advertisedTo is this broker's address for a remedy's command, or empty.
func (h *Handler) advertisedTo(from conn.Client) string {
	if n, ok := liveNode(h.image(), h.config.NodeID, from.Listener); ok {
		return net.JoinHostPort(n.host, strconv.Itoa(int(n.port)))
	}
	return ""
}

// noteArrival tells the board how far a connection has got, until it does real work.
func (h *Handler) noteArrival(from conn.Client, req kmsg.Request) {
	switch kmsg.Key(req.Key()) {
	case kmsg.ApiVersions:
		from.Trail.Introduced(req.(*kmsg.ApiVersionsRequest).ClientSoftwareName)
	case kmsg.Metadata, kmsg.FindCoordinator:
	case kmsg.InitProducerID:
		if req.(*kmsg.InitProducerIDRequest).TransactionalID != nil {
			h.diagnoses.Worked(from.Trail, from.Diagnosed())
		} else {
			h.diagnoses.Intends(from.Connection, from.Diagnosed())
		}
	case kmsg.Produce, kmsg.Fetch, kmsg.ShareFetch, kmsg.ListOffsets, kmsg.JoinGroup, kmsg.Heartbeat, kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat,
		kmsg.OffsetFetch, kmsg.OffsetCommit, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.ShareGroupDescribe:
		h.diagnoses.Worked(from.Trail, from.Diagnosed())
	default:
		from.Trail.Administered()
	}
}

// noteMetadata passes over a listing of all topics, and an answer that is itself a reason to ask again.
func (h *Handler) noteMetadata(from conn.Client, req *kmsg.MetadataRequest, resp *kmsg.MetadataResponse) {
	if !from.Trail.Asking() || len(req.Topics) == 0 {
		return
	}
	leads := false
	for _, t := range resp.Topics {
		if t.ErrorCode != 0 {
			return
		}
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				return
			}
			leads = leads || p.Leader == h.config.NodeID
		}
	}
	if n, ok := liveNode(h.image(), h.config.NodeID, from.Listener); ok && leads {
		h.diagnoses.Directed(from.Connection, from.Trail, from.Diagnosed(), diagnose.Directions{Host: n.host, Port: n.port})
	}
}

func (h *Handler) noteCoordinator(from conn.Client, n node) {
	if from.Trail.Asking() && n.id == h.config.NodeID {
		h.diagnoses.Directed(from.Connection, from.Trail, from.Diagnosed(), diagnose.Directions{Host: n.host, Port: n.port, ToCoordinator: true})
	}
}

// diagnoseReplicas reports whether it has explained why a topic was not made. Brokers that are yet to start are no diagnosis.
func (h *Handler) diagnoseReplicas(from conn.Client, req *kmsg.CreateTopicsRequest, result *kmsg.CreateTopicsResponseTopic, automatic bool) bool {
	if result.ErrorCode != kerr.InvalidReplicationFactor.Code || req.ValidateOnly {
		return false
	}
	i := slices.IndexFunc(req.Topics, func(t kmsg.CreateTopicsRequestTopic) bool { return t.Topic == result.Topic })
	if i < 0 {
		return false
	}
	replicas, setting := int(req.Topics[i].ReplicationFactor), ""
	if replicas == -1 {
		replicas, setting = int(h.config.DefaultReplicationFactor), "default.replication.factor"
	} else if automatic {
		setting = map[string]string{
			protocol.ConsumerOffsetsTopic:  "offsets.topic.replication.factor",
			protocol.TransactionStateTopic: "transaction.state.log.replication.factor",
			protocol.ShareGroupStateTopic:  "share.coordinator.state.topic.replication.factor",
		}[result.Topic]
	}
	brokers := h.clusterSize()
	if replicas > brokers {
		h.diagnoses.TooManyReplicas(from.Diagnosed(), result.Topic, replicas, brokers, setting)
	}
	return replicas > brokers
}

// noteStalls is for a read_committed fetch that is about to be answered.
func (h *Handler) noteStalls(ctx context.Context, parts []fetched) {
	for i := range parts {
		p := &parts[i]
		if v := &p.view; p.err != nil || v.LastStable >= v.HighWatermark || p.offset < v.LastStable {
			continue
		}
		if topic := h.image().Topic(p.topicName); topic != nil {
			h.noteStall(ctx, topic.Name, protocol.PartitionID{Topic: topic.ID, Index: p.index}, &p.view)
		}
	}
}

func (h *Handler) noteShareStalls(ctx context.Context, r *share.Request) {
	for i := range r.Parts {
		p := &r.Parts[i]
		if view, isHeld := r.HeldBack(p); isHeld {
			h.noteStall(ctx, p.TopicName, p.ID, view)
		}
	}
}

func (h *Handler) noteStall(ctx context.Context, topic string, id protocol.PartitionID, view *replica.View) {
	stall := diagnose.Stall{Topic: topic, Partition: id, LastStable: view.LastStable, HighWatermark: view.HighWatermark}
	if h.diagnoses.Stalled(stall) {
		h.nameBlocker(ctx, stall, view.Producers())
	}
}

// nameBlocker finds none if the transaction has ended, and its marker is not replicated yet.
func (h *Handler) nameBlocker(ctx context.Context, stall diagnose.Stall, producers []logdir.ProducerState) {
	i := slices.IndexFunc(producers, func(p logdir.ProducerState) bool {
		return p.TransactionStart != protocol.NoOffset && p.TransactionStart <= stall.LastStable
	})
	if i < 0 {
		return
	}
	blocker := &diagnose.Blocker{ProducerID: producers[i].ID, IsOpen: func() bool {
		view, err := h.replicas.View(h.image().TopicByID(stall.Partition.Topic), stall.Partition.Index, protocol.NoLeaderEpoch)
		return err == nil && view.LastStable == stall.LastStable
	}}
	ctx, cancel := context.WithTimeout(ctx, nameTransactionWithin)
	defer cancel()
	if found, _ := h.transactions.List(ctx, txn.Filter{ProducerIDs: map[int64]bool{blocker.ProducerID: true}, LongerThanMs: -1}); len(found) > 0 {
		blocker.TransactionalID, blocker.Timeout = found[0].TransactionalID, time.Duration(found[0].TimeoutMs)*time.Millisecond
	}
	h.diagnoses.BlockedBy(stall, blocker)
}
