package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// deleteGroups serves DeleteGroups v0-3. A group named twice is answered once.
//
//	v3  an error message, which Kafka leaves null for all that can go wrong here
func (h *Handler) deleteGroups(ctx context.Context, req *kmsg.DeleteGroupsRequest) *kmsg.DeleteGroupsResponse {
	var ids []string
	seen := make(map[string]bool)
	for _, id := range req.Groups {
		if !seen[id] {
			seen[id] = true
			ids = append(ids, id)
		}
	}
	resp := kmsg.NewPtrDeleteGroupsResponse()
	for i, err := range h.groups.Delete(ctx, ids) {
		result := kmsg.NewDeleteGroupsResponseGroup()
		result.Group, result.ErrorCode = ids[i], protocol.Code(err)
		resp.Groups = append(resp.Groups, result)
	}
	return resp
}
