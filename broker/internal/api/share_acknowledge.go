package api

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/share"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// ShareAcknowledge v1-2. v2 renews locks, and tells their duration (KIP-1222).

// maxShareMemberID is the length of a UUID with its hyphens.
const maxShareMemberID = 36

func (h *Handler) checkShareProtocol() error {
	if h.image().FeatureLevel(metadata.ShareVersion) < 1 {
		return protocol.Errorf(kerr.UnsupportedVersion, "share groups are off; see the feature share.version")
	}
	return nil
}

// shareMember checks what every request of a share group's member begins with.
func (h *Handler) shareMember(from conn.Client, groupID, memberID *string) (share.Member, error) {
	if err := h.checkShareProtocol(); err != nil {
		return share.Member{}, err
	} else if groupID == nil {
		return share.Member{}, protocol.Errorf(kerr.InvalidRequest, "the group id is null")
	} else if err := h.check(from, auth.Read, auth.Group(*groupID)); err != nil {
		return share.Member{}, err
	} else if memberID == nil || *memberID == "" || utf8.RuneCountInString(*memberID) > maxShareMemberID {
		return share.Member{}, protocol.Errorf(kerr.InvalidRequest, "a member id has 1 to %d characters", maxShareMemberID)
	}
	return share.Member{Group: *groupID, ID: *memberID}, nil
}

// An acknowledged is one partition's acknowledgements, and what came of them.
type acknowledged struct {
	id    protocol.PartitionID
	acks  []share.Acknowledgement
	err   error
	await func() error
}

// acknowledge starts the writes, and returns the partitions to answer for. Of one
// that is listed twice, the later entry counts.
func (h *Handler) acknowledge(from conn.Client, r *share.Request, listed []acknowledged, mayRenew bool) (parts []acknowledged) {
	image, seen, isAnyTried := h.image(), make(map[protocol.PartitionID]bool, len(listed)), false
	for _, p := range slices.Backward(listed) {
		if seen[p.id] {
			continue
		}
		seen[p.id] = true
		if topic := image.TopicByID(p.id.Topic); topic == nil {
			p.err = kerr.UnknownTopicID
		} else if p.err = cmp.Or(share.CheckAcknowledgements(p.acks, mayRenew), h.checkShared(from, topic.Name, topic, p.id.Index)); p.err == nil && len(p.acks) > 0 {
			p.await, p.err = r.Acknowledge(p.id, p.acks)
			isAnyTried = true
		}
		parts = append(parts, p)
	}
	if slices.Reverse(parts); !isAnyTried {
		return slices.DeleteFunc(parts, func(p acknowledged) bool { return p.err == nil })
	}
	return parts
}

// checkShared accepts a nil topic.
func (h *Handler) checkShared(from conn.Client, name string, topic *metadata.Topic, index int32) error {
	if err := h.check(from, auth.Read, auth.Topic(name)); err != nil || topic.HasPartition(index) {
		return err
	}
	return kerr.UnknownTopicOrPartition
}

// outcome waits until the acknowledgements are stored.
func (a *acknowledged) outcome() error {
	if a.err != nil || a.await == nil {
		return a.err
	}
	return a.await()
}

func (h *Handler) shareAcknowledge(from conn.Client, req *kmsg.ShareAcknowledgeRequest) kmsg.Response {
	resp := kmsg.NewPtrShareAcknowledgeResponse()
	member, err := h.shareMember(from, req.GroupID, req.MemberID)
	var r *share.Request
	if err == nil {
		r, err = h.shares.BeginAcknowledge(from.Connection, member, req.ShareSessionEpoch)
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return resp
	}
	defer r.End()
	var listed []acknowledged
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			acks := make([]share.Acknowledgement, len(p.AcknowledgementBatches))
			for i, b := range p.AcknowledgementBatches {
				acks[i] = share.Acknowledgement{First: protocol.Offset(b.FirstOffset), Last: protocol.Offset(b.LastOffset), Types: b.AcknowledgeTypes}
			}
			listed = append(listed, acknowledged{id: protocol.PartitionID{Topic: t.TopicID, Index: p.Partition}, acks: acks})
		}
	}
	topics, hints := map[protocol.UUID]int{}, leaderHints{listener: from.Listener}
	for _, a := range h.acknowledge(from, r, listed, req.IsRenewAck) {
		if _, ok := topics[a.id.Topic]; !ok {
			t := kmsg.NewShareAcknowledgeResponseTopic()
			t.TopicID, topics[a.id.Topic] = a.id.Topic, len(resp.Topics)
			resp.Topics = append(resp.Topics, t)
		}
		p, err := kmsg.NewShareAcknowledgeResponseTopicPartition(), a.outcome()
		p.Partition, p.ErrorCode, p.ErrorMessage = a.id.Index, protocol.Code(err), protocol.Message(err)
		p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = hints.add(h.controller.Image(), a.id, p.ErrorCode)
		t := &resp.Topics[topics[a.id.Topic]]
		t.Partitions = append(t.Partitions, p)
	}
	for _, n := range hints.nodes {
		e := kmsg.NewShareAcknowledgeResponseNodeEndpoint()
		e.NodeID, e.Host, e.Port, e.Rack = n.id, n.host, n.port, n.rack
		resp.NodeEndpoints = append(resp.NodeEndpoints, e)
	}
	resp.AcquisitionLockTimeoutMillis = int32(h.shares.LockDuration(member.Group).Milliseconds())
	return resp
}

// leaderHints are the brokers that a response sends a share consumer on to.
type leaderHints struct {
	listener string
	nodes    []node
}

// add returns zeros, which is what Kafka sends, unless the error is about the leader.
func (l *leaderHints) add(image *metadata.Image, id protocol.PartitionID, code int16) (leader, epoch int32) {
	if code != kerr.NotLeaderForPartition.Code && code != kerr.FencedLeaderEpoch.Code {
		return 0, 0
	}
	topic := image.TopicByID(id.Topic)
	if !topic.HasPartition(id.Index) {
		return metadata.NoLeader, int32(protocol.NoLeaderEpoch)
	}
	state := topic.Partitions[id.Index]
	if n, ok := liveNode(image, state.Leader, l.listener); ok && !slices.ContainsFunc(l.nodes, func(listed node) bool { return listed.id == n.id }) {
		l.nodes = append(l.nodes, n)
	}
	return state.Leader, int32(state.LeaderEpoch)
}
