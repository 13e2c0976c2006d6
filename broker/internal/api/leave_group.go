package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// leaveGroup serves LeaveGroup v0-5.
//
//	v3  a list of members, each with its own error; until then one, whose error is the response's
//	v5  a reason, which the group's history keeps
func (h *Handler) leaveGroup(ctx context.Context, from conn.Client, req *kmsg.LeaveGroupRequest) *kmsg.LeaveGroupResponse {
	resp := kmsg.NewPtrLeaveGroupResponse()
	if resp.ErrorCode = protocol.Code(h.check(from, auth.Read, auth.Group(req.Group))); resp.ErrorCode != 0 {
		return resp
	}
	var leaving []group.Identity
	if req.Version < 3 {
		leaving = append(leaving, group.Identity{MemberID: req.MemberID})
	}
	reasons := make([]string, len(req.Members))
	for i, m := range req.Members {
		if m.Reason != nil {
			reasons[i] = *m.Reason
		}
		leaving = append(leaving, group.Identity{MemberID: m.MemberID, InstanceID: m.InstanceID})
	}
	errs, err := h.groups.Leave(ctx, req.Group, leaving, reasons...)

	switch {
	case err != nil:
		resp.ErrorCode = protocol.Code(err)
	case req.Version < 3:
		resp.ErrorCode = protocol.Code(errs[0])
	default:
		for i, who := range leaving {
			member := kmsg.NewLeaveGroupResponseMember()
			member.MemberID, member.InstanceID, member.ErrorCode = who.MemberID, who.InstanceID, protocol.Code(errs[i])
			resp.Members = append(resp.Members, member)
		}
	}
	return resp
}
