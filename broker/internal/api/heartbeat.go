package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// heartbeat serves Heartbeat v0-4.
//
//	v3  static members
func (h *Handler) heartbeat(ctx context.Context, req *kmsg.HeartbeatRequest) *kmsg.HeartbeatResponse {
	who := group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID}
	resp := kmsg.NewPtrHeartbeatResponse()
	resp.ErrorCode = protocol.Code(h.groups.Heartbeat(ctx, req.Group, who, req.Generation))
	return resp
}
