package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// describeGroups serves DescribeGroups v0-6.
//
//	v3  authorized operations, on request
//	v4  static members
//	v6  a missing group, which is described as Dead, is also an error with a message
func (h *Handler) describeGroups(ctx context.Context, from conn.Client, req *kmsg.DescribeGroupsRequest) *kmsg.DescribeGroupsResponse {
	resp := kmsg.NewPtrDescribeGroupsResponse()
	ids := sift(req.Groups, func(id string) error { return h.check(from, auth.Describe, auth.Group(id)) }, func(id string, err error) {
		refused := describedGroup(id, group.Description{})
		refused.ErrorCode = protocol.Code(err)
		resp.Groups = append(resp.Groups, refused)
	})
	for i, result := range h.groups.Describe(ctx, ids) {
		described := describedGroup(ids[i], result.Value)
		if errors.Is(result.Err, kerr.GroupIDNotFound) {
			described.State = string(group.Dead)
			if req.Version >= 6 {
				described.ErrorCode, described.ErrorMessage = kerr.GroupIDNotFound.Code, protocol.Message(result.Err)
			}
		} else {
			described.ErrorCode = protocol.Code(result.Err)
		}
		if req.IncludeAuthorizedOperations && described.ErrorCode == 0 {
			described.AuthorizedOperations = h.authorizer.Operations(from.Identity, auth.Group(ids[i]))
		}
		resp.Groups = append(resp.Groups, described)
	}
	return resp
}

func describedGroup(id string, description group.Description) kmsg.DescribeGroupsResponseGroup {
	described := kmsg.NewDescribeGroupsResponseGroup()
	described.Group, described.State = id, string(description.State)
	described.ProtocolType, described.Protocol = description.ProtocolType, description.Protocol
	for _, m := range description.Members {
		member := kmsg.NewDescribeGroupsResponseGroupMember()
		member.MemberID, member.InstanceID = m.MemberID, m.InstanceID
		member.ClientID, member.ClientHost = m.ClientID, m.ClientHost
		member.ProtocolMetadata, member.MemberAssignment = m.Metadata, m.Assignment
		described.Members = append(described.Members, member)
	}
	return described
}
