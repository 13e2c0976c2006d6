package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/protocol"
)

// allGroupOperations has a bit for each operation that applies to a group.
const allGroupOperations int32 = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe |
	1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs

// describeGroups serves DescribeGroups v0-6.
//
//	v3  authorized operations, on request
//	v4  static members
//	v6  a missing group, which is described as Dead, is also an error with a message
func (h *Handler) describeGroups(ctx context.Context, req *kmsg.DescribeGroupsRequest) *kmsg.DescribeGroupsResponse {
	resp := kmsg.NewPtrDescribeGroupsResponse()
	for i, result := range h.groups.Describe(ctx, req.Groups) {
		described := describedGroup(req.Groups[i], result.Value)
		if errors.Is(result.Err, kerr.GroupIDNotFound) {
			described.State = string(group.Dead)
			if req.Version >= 6 {
				described.ErrorCode, described.ErrorMessage = kerr.GroupIDNotFound.Code, protocol.Message(result.Err)
			}
		} else {
			described.ErrorCode = protocol.Code(result.Err)
		}
		if req.IncludeAuthorizedOperations && described.ErrorCode == 0 {
			described.AuthorizedOperations = allGroupOperations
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
