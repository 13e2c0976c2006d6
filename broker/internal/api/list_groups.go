package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/protocol"
)

// listGroups serves ListGroups v0-5. Each broker lists the groups that it coordinates.
//
//	v4  each group's state, and a filter on it
//	v5  each group's type, and a filter on it
func (h *Handler) listGroups(ctx context.Context, from conn.Client, req *kmsg.ListGroupsRequest) *kmsg.ListGroupsResponse {
	listings, err := h.groups.List(ctx, req.StatesFilter, req.TypesFilter)
	resp := kmsg.NewPtrListGroupsResponse()
	resp.ErrorCode = protocol.Code(err)
	seesAll := h.allows(from, auth.Describe, auth.Cluster())
	for _, listing := range listings {
		if !seesAll && !h.allows(from, auth.Describe, auth.Group(listing.ID)) {
			continue
		}
		listed := kmsg.NewListGroupsResponseGroup()
		listed.Group, listed.ProtocolType = listing.ID, listing.ProtocolType
		listed.GroupState, listed.GroupType = string(listing.State), listing.Type
		resp.Groups = append(resp.Groups, listed)
	}
	return resp
}
