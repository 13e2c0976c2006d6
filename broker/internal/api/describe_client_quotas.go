package api

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// describeClientQuotas serves DescribeClientQuotas v0-1 (KIP-546), which differ only in encoding.
func (h *Handler) describeClientQuotas(req *kmsg.DescribeClientQuotasRequest) *kmsg.DescribeClientQuotasResponse {
	resp := kmsg.NewPtrDescribeClientQuotasResponse()
	filter, err := quotaFilter(req.Components)
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
		return resp
	}
	resp.Entries = []kmsg.DescribeClientQuotasResponseEntry{} // null goes with an error
	for _, quotas := range h.controller.Image().AllQuotas() {
		if entityMatches(quotas.Entity, filter, req.Strict) {
			resp.Entries = append(resp.Entries, describedQuotas(quotas))
		}
	}
	return resp
}

type quotaComponents map[string]kmsg.DescribeClientQuotasRequestComponent // by entity type

func quotaFilter(components []kmsg.DescribeClientQuotasRequestComponent) (quotaComponents, error) {
	filter := quotaComponents{}
	for _, c := range components {
		_, repeated := filter[c.EntityType]
		switch filter[c.EntityType] = c; {
		case c.EntityType == "" || repeated:
			return nil, protocol.Errorf(kerr.InvalidRequest, "an entity type is empty, or in the filter twice")
		case c.EntityType != metadata.QuotaUser && c.EntityType != metadata.QuotaClientID && c.EntityType != metadata.QuotaIP:
			return nil, protocol.Errorf(kerr.UnsupportedVersion, "%q is no entity type; use user, client-id or ip", c.EntityType)
		case uint8(c.MatchType) > uint8(kmsg.QuotasMatchTypeAny) || (c.Match != nil) != (c.MatchType == kmsg.QuotasMatchTypeExact):
			return nil, protocol.Errorf(kerr.InvalidRequest, "an exact match needs a name, and the two other kinds take none")
		}
	}
	if _, byIP := filter[metadata.QuotaIP]; byIP && len(filter) > 1 {
		return nil, protocol.Errorf(kerr.InvalidRequest, "an ip cannot be combined with a user or a client-id")
	}
	return filter, nil
}

// entityMatches lets a strict filter match no entity with a part that it does not name.
func entityMatches(entity metadata.QuotaEntity, filter quotaComponents, strict bool) bool {
	for kind, part := range entity.Parts() {
		switch c, named := filter[kind]; {
		case !named && *part != nil && strict, named && *part == nil:
			return false
		case named && c.MatchType == kmsg.QuotasMatchTypeDefault && **part != "":
			return false
		case named && c.MatchType == kmsg.QuotasMatchTypeExact && (**part == "" || **part != *c.Match):
			return false
		}
	}
	return true
}

func describedQuotas(quotas metadata.Quotas) kmsg.DescribeClientQuotasResponseEntry {
	entry := kmsg.NewDescribeClientQuotasResponseEntry()
	for kind, part := range quotas.Entity.Parts() {
		if *part != nil {
			e := kmsg.NewDescribeClientQuotasResponseEntryEntity()
			if e.Type = kind; **part != "" {
				e.Name = *part
			}
			entry.Entity = append(entry.Entity, e)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(quotas.Values)) {
		value := kmsg.NewDescribeClientQuotasResponseEntryValue()
		value.Key, value.Value = key, quotas.Values[key]
		entry.Values = append(entry.Values, value)
	}
	return entry
}
