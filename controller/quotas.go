package controller

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/netip"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// AlterQuotas changes the quotas of each entity whose changes are all valid (KIP-546).
func (c *Controller) AlterQuotas(ctx context.Context, req *kmsg.AlterClientQuotasRequest) *kmsg.AlterClientQuotasResponse {
	return administer(ctx, c, req, 0, refuseQuotas)
}

func alterQuotas(image *metadata.Image, req *kmsg.AlterClientQuotasRequest) ([]metadata.Record, *kmsg.AlterClientQuotasResponse) {
	mentions := map[string]int{}
	for _, entry := range req.Entries {
		if entity, err := quotaEntity(entry.Entity); err == nil {
			mentions[entity.Key()]++
		}
	}
	var changes []metadata.Quotas
	resp, total := kmsg.NewPtrAlterClientQuotasResponse(), image.QuotaCount()
	for _, entry := range req.Entries {
		entity, err := quotaEntity(entry.Entity)
		current := image.Quotas(entity)
		next := metadata.Quotas{Entity: entity, Values: map[string]float64{}}
		maps.Copy(next.Values, current)
		switch n := mentions[entity.Key()]; {
		case err != nil:
		case n == 0:
			continue // answered already
		case n > 1:
			err = protocol.Errorf(kerr.InvalidRequest, "the request has this entity more than once; list it once")
			delete(mentions, entity.Key())
		default:
			err = editQuotas(next, entry.Ops)
		}
		if err == nil && !maps.Equal(current, next.Values) {
			if changes = append(changes, next); current == nil {
				total++
			}
		}
		resp.Entries = append(resp.Entries, quotasResult(entry, err))
	}
	if err := checkRoom("entities with quotas", len(changes), total); err != nil {
		return nil, refuseQuotas(req, err)
	}
	if req.ValidateOnly || len(changes) == 0 {
		return nil, resp
	}
	return []metadata.Record{{SetQuotas: changes}}, resp
}

func quotaEntity(given []kmsg.AlterClientQuotasRequestEntryEntity) (entity metadata.QuotaEntity, err error) {
	for _, g := range given {
		known := false
		for kind, part := range entity.Parts() {
			if kind == g.Type {
				*part, known = cmp.Or(g.Name, new("")), true
			}
		}
		if !known || g.Name != nil && (*g.Name == "" || !utf8.ValidString(*g.Name)) {
			return entity, protocol.Errorf(kerr.InvalidRequest, "an entity is a user, a client-id or an ip, with a name or with null for the default")
		}
	}
	if (entity.IP == nil) == (entity.User == nil && entity.ClientID == nil) {
		return entity, protocol.Errorf(kerr.InvalidRequest, "an entity is a user, a client-id, both of them, or an ip alone")
	}
	if entity.IP != nil && *entity.IP != "" {
		if _, err := netip.ParseAddr(*entity.IP); err != nil {
			return entity, protocol.Errorf(kerr.InvalidRequest, "%q is not an IP address", *entity.IP)
		}
	}
	return entity, nil
}

func editQuotas(quotas metadata.Quotas, ops []kmsg.AlterClientQuotasRequestEntryOp) error {
	if _, repeated := distinct(ops, func(op kmsg.AlterClientQuotasRequestEntryOp) string { return op.Key }); len(repeated) > 0 {
		return protocol.Errorf(kerr.InvalidRequest, "the entity has %q more than once; list it once", repeated[0])
	}
	for _, op := range ops {
		if op.Remove {
			delete(quotas.Values, op.Key)
		} else if err := checkQuota(quotas.Entity, op.Key, op.Value); err != nil {
			return err
		} else {
			quotas.Values[op.Key] = op.Value
		}
	}
	return nil
}

func checkQuota(entity metadata.QuotaEntity, key string, value float64) error {
	highest, kind, whole := float64(math.MaxInt64), "a LONG", true
	switch forIP := entity.IP != nil; {
	case forIP && key == metadata.ConnectionCreationRate:
		highest, kind = math.MaxInt32, "an INT"
	case !forIP && (key == metadata.RequestPercentage || key == metadata.ControllerMutationRate):
		highest, kind, whole = math.MaxFloat64, "a DOUBLE", false
	case forIP || key != metadata.ProducerByteRate && key != metadata.ConsumerByteRate:
		return protocol.Errorf(kerr.InvalidRequest, "%q is no quota of this type of entity", key)
	}
	if value <= 0 || math.IsNaN(value) { // which could not be stored
		return protocol.Errorf(kerr.InvalidRequest, "Quota %s must be greater than 0", key)
	}
	if value > highest {
		return protocol.Errorf(kerr.InvalidRequest, "Proposed value for %s is too large for %s.", key, kind)
	}
	if whole && value != math.Trunc(value) {
		return protocol.Errorf(kerr.InvalidRequest, "%s cannot be a fractional value.", key)
	}
	return nil
}

func quotasResult(entry kmsg.AlterClientQuotasRequestEntry, err error) kmsg.AlterClientQuotasResponseEntry {
	result := kmsg.NewAlterClientQuotasResponseEntry()
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	for _, part := range entry.Entity {
		result.Entity = append(result.Entity, kmsg.AlterClientQuotasResponseEntryEntity(part))
	}
	return result
}

func refuseQuotas(req *kmsg.AlterClientQuotasRequest, err error) *kmsg.AlterClientQuotasResponse {
	resp := kmsg.NewPtrAlterClientQuotasResponse()
	for _, entry := range req.Entries {
		resp.Entries = append(resp.Entries, quotasResult(entry, err))
	}
	return resp
}
