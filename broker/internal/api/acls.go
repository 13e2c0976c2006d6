package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// DescribeAcls, CreateAcls and DeleteAcls v0-3. v1 adds prefixes (KIP-290), so v0
// sees only literal names, and v3 the resource type USER.

func errNoAuthorizer() error {
	return protocol.Errorf(kerr.SecurityDisabled, "No Authorizer is configured on the broker")
}

func (h *Handler) describeACLs(req *kmsg.DescribeACLsRequest) *kmsg.DescribeACLsResponse {
	resp := kmsg.NewPtrDescribeACLsResponse()
	if h.authorizer == nil {
		err := errNoAuthorizer()
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return resp
	}
	for acl := range h.controller.Image().ACLs.Matching(protocol.DescribedACLs(req)) {
		r := kmsg.NewDescribeACLsResponseResource()
		r.ResourceType, r.ResourcePatternType, r.ResourceName = kmsg.ACLResourceType(acl.ResourceType), kmsg.ACLResourcePatternType(acl.PatternType), acl.Name
		last := len(resp.Resources) - 1
		if last < 0 || !sameResource(&resp.Resources[last], &r) {
			resp.Resources, last = append(resp.Resources, r), last+1
		}
		entry := kmsg.NewDescribeACLsResponseResourceACL()
		entry.Principal, entry.Host = acl.Principal, acl.Host
		entry.Operation, entry.PermissionType = kmsg.ACLOperation(acl.Operation), kmsg.ACLPermissionType(acl.Permission)
		resp.Resources[last].ACLs = append(resp.Resources[last].ACLs, entry)
	}
	return resp
}

func sameResource(a, b *kmsg.DescribeACLsResponseResource) bool {
	return a.ResourceType == b.ResourceType && a.ResourcePatternType == b.ResourcePatternType && a.ResourceName == b.ResourceName
}

func (h *Handler) createACLs(ctx context.Context, req *kmsg.CreateACLsRequest) kmsg.Response {
	if h.authorizer == nil {
		return controller.Refuse(req, errNoAuthorizer())
	}
	return h.controller.CreateACLs(ctx, req)
}

func (h *Handler) deleteACLs(ctx context.Context, req *kmsg.DeleteACLsRequest) kmsg.Response {
	if h.authorizer == nil {
		return controller.Refuse(req, protocol.Errorf(kerr.SecurityDisabled, "No Authorizer is configured."))
	}
	return h.controller.DeleteACLs(ctx, req)
}
