package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// heartbeat serves Heartbeat v0-4.
//
//	v3  static members
func (h *Handler) heartbeat(ctx context.Context, from conn.Client, req *kmsg.HeartbeatRequest) *kmsg.HeartbeatResponse {
	who := group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID}
	resp := kmsg.NewPtrHeartbeatResponse()
	if resp.ErrorCode = protocol.Code(h.check(from, auth.Read, auth.Group(req.Group))); resp.ErrorCode != 0 {
		return resp
	}
	resp.ErrorCode = protocol.Code(h.groups.Heartbeat(ctx, req.Group, who, req.Generation))
	return resp
}
