package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// syncGroup serves SyncGroup v0-5.
//
//	v3  static members
//	v5  protocol type and name, which the request must give although they are nullable
func (h *Handler) syncGroup(ctx context.Context, from conn.Client, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	resp := kmsg.NewPtrSyncGroupResponse()
	if req.Version >= 5 && (req.ProtocolType == nil || req.Protocol == nil) {
		resp.ErrorCode = kerr.InconsistentGroupProtocol.Code
		return resp
	}
	if resp.ErrorCode = protocol.Code(h.check(from, auth.Read, auth.Group(req.Group))); resp.ErrorCode != 0 {
		return resp
	}
	assignments := make(map[string][]byte, len(req.GroupAssignment))
	for _, a := range req.GroupAssignment {
		assignments[a.MemberID] = a.MemberAssignment
	}
	result := h.groups.Sync(ctx, group.SyncRequest{
		Group:        req.Group,
		Identity:     group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID},
		Generation:   req.Generation,
		ProtocolType: req.ProtocolType,
		Protocol:     req.Protocol,
		Assignments:  assignments,
	})
	resp.ErrorCode = protocol.Code(result.Err)
	resp.ProtocolType, resp.Protocol = result.ProtocolType, result.Protocol
	resp.MemberAssignment = result.Assignment
	return resp
}
