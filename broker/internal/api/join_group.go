package api

import (
	"context"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// joinGroup serves JoinGroup v0-9.
//
//	v1  a rebalance timeout, which until then is the session timeout
//	v4  a new member is sent back with its id (MEMBER_ID_REQUIRED)
//	v5  static members
//	v7  the protocol type; an absent protocol name is null, not ""
//	v8  a reason, which the group's history keeps
//	v9  SkipAssignment
func (h *Handler) joinGroup(ctx context.Context, from conn.Client, req *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	join := group.JoinRequest{
		Group:               req.Group,
		Identity:            group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID},
		ClientID:            from.ID,
		ClientHost:          memberHost(from.Address),
		SessionTimeout:      time.Duration(req.SessionTimeoutMillis) * time.Millisecond,
		RebalanceTimeout:    time.Duration(req.RebalanceTimeoutMillis) * time.Millisecond,
		ProtocolType:        req.ProtocolType,
		RetriesWithMemberID: req.Version >= 4,
		CanSkipAssignment:   req.Version >= 9,
	}
	if req.Reason != nil {
		join.Reason = *req.Reason
	}
	if req.Version == 0 {
		join.RebalanceTimeout = join.SessionTimeout
	}
	for _, p := range req.Protocols {
		join.Protocols = append(join.Protocols, group.Protocol{Name: p.Name, Metadata: p.Metadata})
	}
	result := group.JoinResult{Err: h.check(from, auth.Read, auth.Group(req.Group))}
	if result.Err == nil {
		result = h.groups.Join(ctx, join)
	}

	resp := kmsg.NewPtrJoinGroupResponse()
	resp.ErrorCode = protocol.Code(result.Err)
	resp.MemberID = result.MemberID
	if result.Protocol != "" || req.Version < 7 {
		resp.Protocol = &result.Protocol
	}
	if result.Err != nil {
		return resp
	}
	resp.Generation = result.Generation
	resp.ProtocolType = &result.ProtocolType
	resp.LeaderID = result.LeaderID
	resp.SkipAssignment = result.SkipAssignment
	for _, m := range result.Members {
		member := kmsg.NewJoinGroupResponseMember()
		member.MemberID, member.InstanceID, member.ProtocolMetadata = m.MemberID, m.InstanceID, m.Metadata
		resp.Members = append(resp.Members, member)
	}
	return resp
}

// memberHost spells an address as Java does, which is how tools expect a
// member's host: after a slash, and with all eight groups of an IPv6 address.
func memberHost(addr netip.Addr) string {
	if addr.Is4() {
		return "/" + addr.String()
	}
	raw := addr.As16()
	groups := make([]string, 8)
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(raw[2*i:])), 16)
	}
	return "/" + strings.Join(groups, ":")
}
