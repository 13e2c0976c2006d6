package controller

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const (
	// maxEntries bounds a cluster's ACLs, its SCRAM credentials and its quotas' entities, each.
	maxEntries = 100_000
	// maxFilterWork bounds the comparisons that one deletion may cost the controller.
	maxFilterWork = 10_000_000
)

// checkRoom refuses a request that makes too many changes, or leaves too many of something.
func checkRoom(what string, changes, total int) error {
	if changes > maxRequestChanges {
		return protocol.Errorf(kerr.PolicyViolation, "one request may change at most %d %s; split it into several", maxRequestChanges, what)
	}
	if total > maxEntries {
		return protocol.Errorf(kerr.PolicyViolation, "a cluster may have at most %d %s; delete some", maxEntries, what)
	}
	return nil
}

// CreateACLs adds each ACL that is valid. One that exists already is no error.
func (c *Controller) CreateACLs(ctx context.Context, req *kmsg.CreateACLsRequest) *kmsg.CreateACLsResponse {
	return administer(ctx, c, req, 0, refuseCreateACLs)
}

func createACLs(image *metadata.Image, req *kmsg.CreateACLsRequest) ([]metadata.Record, *kmsg.CreateACLsResponse) {
	var added []metadata.ACL
	resp := answerCreateACLs(req, func(c kmsg.CreateACLsRequestCreation) error {
		acl := metadata.ACL{
			ResourceType: int8(c.ResourceType), PatternType: int8(c.ResourcePatternType), Name: c.ResourceName,
			Principal: c.Principal, Host: c.Host, Operation: int8(c.Operation), Permission: int8(c.PermissionType),
		}
		err := checkNewACL(c)
		if err == nil && !image.ACLs.Has(acl) {
			added = append(added, acl)
		}
		return err
	})
	if len(added) == 0 {
		return nil, resp
	}
	if err := checkRoom("ACLs", len(added), image.ACLs.Count+len(added)); err != nil {
		return nil, refuseCreateACLs(req, err)
	}
	return []metadata.Record{{AddACLs: added}}, resp
}

func checkNewACL(c kmsg.CreateACLsRequestCreation) error {
	codes := protocol.ACLFilter{ResourceType: c.ResourceType, ResourcePatternType: c.ResourcePatternType, Operation: c.Operation, PermissionType: c.PermissionType}
	invalid := func(format string, args ...any) error { return protocol.Errorf(kerr.InvalidRequest, format, args...) }
	switch {
	case c.ResourceType == kmsg.ACLResourceTypeCluster && c.ResourceName != protocol.ClusterResource:
		return invalid("the cluster's name in an ACL is %s", protocol.ClusterResource)
	case c.ResourceName == "":
		return invalid("the resource's name is empty; use * for any")
	case c.ResourceType == kmsg.ACLResourceTypeAny, c.ResourcePatternType < kmsg.ACLResourcePatternTypeLiteral,
		c.Operation == kmsg.ACLOperationAny, c.PermissionType == kmsg.ACLPermissionTypeAny:
		return invalid("ANY and MATCH are for filters; an ACL needs a resource type, a pattern type, an operation and a permission")
	case !strings.Contains(c.Principal, ":"):
		return invalid("the principal %q must have the form User:NAME", c.Principal)
	case !utf8.ValidString(c.ResourceName) || !utf8.ValidString(c.Principal) || !utf8.ValidString(c.Host):
		return invalid("the name, the principal or the host is not UTF-8")
	case c.Host == "":
		return invalid("the host is empty; use * for any")
	}
	if network, err := netip.ParsePrefix(c.Host); err != nil && strings.Contains(c.Host, "/") {
		return invalid("the host %q must be an address, or a range such as 10.0.0.0/8", c.Host)
	} else if network.Addr().Is4In6() {
		return invalid("the range %q would match no client; write it as IPv4", c.Host)
	}
	return codes.Check()
}

func refuseCreateACLs(req *kmsg.CreateACLsRequest, err error) *kmsg.CreateACLsResponse {
	return answerCreateACLs(req, func(kmsg.CreateACLsRequestCreation) error { return err })
}

func answerCreateACLs(req *kmsg.CreateACLsRequest, outcome func(kmsg.CreateACLsRequestCreation) error) *kmsg.CreateACLsResponse {
	resp := kmsg.NewPtrCreateACLsResponse()
	for _, creation := range req.Creations {
		result, err := kmsg.NewCreateACLsResponseResult(), outcome(creation)
		result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
		resp.Results = append(resp.Results, result)
	}
	return resp
}

// DeleteACLs removes those that match any of the filters.
func (c *Controller) DeleteACLs(ctx context.Context, req *kmsg.DeleteACLsRequest) *kmsg.DeleteACLsResponse {
	return administer(ctx, c, req, 0, refuseDeleteACLs)
}

func deleteACLs(image *metadata.Image, req *kmsg.DeleteACLsRequest) ([]metadata.Record, *kmsg.DeleteACLsResponse) {
	resp, removed := kmsg.NewPtrDeleteACLsResponse(), map[metadata.ACL]bool{}
	matches, work := 0, 0
	for _, f := range req.Filters {
		if f.ResourceName == nil || f.Principal == nil || f.ResourceType == kmsg.ACLResourceTypeAny {
			work += image.ACLs.Count
		}
		result, filter := kmsg.NewDeleteACLsResponseResult(), protocol.ACLFilter(f)
		err := filter.Check()
		result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
		for acl := range image.ACLs.Matching(filter) {
			matches, removed[acl] = matches+1, true
			result.MatchingACLs = append(result.MatchingACLs, matchingACL(acl))
		}
		if matches > maxRequestChanges || work > maxFilterWork {
			return nil, refuseDeleteACLs(req, protocol.Errorf(kerr.InvalidRequest,
				"one request may delete at most %d ACLs, with few filters that leave a name open; split it into several", maxRequestChanges))
		}
		resp.Results = append(resp.Results, result)
	}
	if len(removed) == 0 {
		return nil, resp
	}
	return []metadata.Record{{RemoveACLs: slices.Collect(maps.Keys(removed))}}, resp
}

func matchingACL(acl metadata.ACL) kmsg.DeleteACLsResponseResultMatchingACL {
	m := kmsg.NewDeleteACLsResponseResultMatchingACL()
	m.ResourceType, m.ResourcePatternType, m.ResourceName = kmsg.ACLResourceType(acl.ResourceType), kmsg.ACLResourcePatternType(acl.PatternType), acl.Name
	m.Principal, m.Host, m.Operation, m.PermissionType = acl.Principal, acl.Host, kmsg.ACLOperation(acl.Operation), kmsg.ACLPermissionType(acl.Permission)
	return m
}

func refuseDeleteACLs(req *kmsg.DeleteACLsRequest, err error) *kmsg.DeleteACLsResponse {
	resp, result := kmsg.NewPtrDeleteACLsResponse(), kmsg.NewDeleteACLsResponseResult()
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	resp.Results = slices.Repeat([]kmsg.DeleteACLsResponseResult{result}, len(req.Filters))
	return resp
}
