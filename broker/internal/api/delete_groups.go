package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// deleteGroups serves DeleteGroups v0-3. A group named twice is answered once.
//
//	v3  an error message, which Kafka leaves null for all that can go wrong here
func (h *Handler) deleteGroups(ctx context.Context, from conn.Client, req *kmsg.DeleteGroupsRequest) *kmsg.DeleteGroupsResponse {
	ids := mergeRepeats(req.Groups, func(id string) string { return id }, nil)
	var refused []kmsg.DeleteGroupsResponseGroup
	ids = sift(ids, func(id string) error { return h.check(from, auth.Delete, auth.Group(id)) },
		func(id string, err error) { refused = append(refused, deletedGroup(id, err)) })
	resp := kmsg.NewPtrDeleteGroupsResponse()
	for i, err := range h.groups.Delete(ctx, ids) {
		resp.Groups = append(resp.Groups, deletedGroup(ids[i], err))
	}
	resp.Groups = append(resp.Groups, refused...)
	return resp
}

func deletedGroup(id string, err error) kmsg.DeleteGroupsResponseGroup {
	result := kmsg.NewDeleteGroupsResponseGroup()
	result.Group, result.ErrorCode = id, protocol.Code(err)
	return result
}
