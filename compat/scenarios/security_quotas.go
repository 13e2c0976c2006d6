package scenarios

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	quotaEntry     = kmsg.AlterClientQuotasRequestEntry
	quotaOp        = kmsg.AlterClientQuotasRequestEntryOp
	quotaComponent = kmsg.DescribeClientQuotasRequestComponent
)

// quota takes an entity as "type=name type", where no name means the default, and ~ the session's prefix.
func (s securedScript) quota(entity string, ops ...quotaOp) quotaEntry {
	entry := quotaEntry{Ops: ops}
	for part := range strings.FieldsSeq(strings.ReplaceAll(entity, "~", s.Prefix())) {
		e := kmsg.NewAlterClientQuotasRequestEntryEntity()
		kind, name, named := strings.Cut(part, "=")
		if e.Type = kind; named {
			e.Name = &name
		}
		entry.Entity = append(entry.Entity, e)
	}
	return entry
}

func (s securedScript) alterQuotas(version int16, entries ...quotaEntry) {
	s.Do(quotaChanges(version, false, entries...))
}

// describeQuotas takes a filter as quota takes an entity, with * for any name.
func (s securedScript) describeQuotas(version int16, strict bool, filter string) {
	req := quotaQuery(version, strict)
	for _, e := range s.quota(filter).Entity {
		c := quotaComponent{EntityType: e.Type, Match: e.Name}
		if e.Name == nil {
			c.MatchType = kmsg.QuotasMatchTypeDefault
		} else if *e.Name == "*" {
			c.MatchType, c.Match = kmsg.QuotasMatchTypeAny, nil
		}
		req.Components = append(req.Components, c)
	}
	s.Note("%q, strict: %t", filter, strict)
	s.Do(req)
}

func produceRate(value float64) quotaOp { return quotaOp{Key: "producer_byte_rate", Value: value} }

func quotaScenarios() []Scenario {
	return []Scenario{
		securedScenario("quotas/set-change-and-remove", func(s securedScript) {
			for version := range logVersions(0, 1) {
				for _, ops := range [][]quotaOp{
					{produceRate(1000), {Key: "consumer_byte_rate", Value: 2000}, {Key: "request_percentage", Value: 12.5}},
					{produceRate(3000), {Key: "consumer_byte_rate", Remove: true}},
					{{Key: "producer_byte_rate", Remove: true}, {Key: "consumer_byte_rate", Remove: true}, {Key: "request_percentage", Remove: true}},
				} {
					s.alterQuotas(version, s.quota("user=~u", ops...))
					s.Do(quotaChanges(version, true, s.quota("user=~u", produceRate(7))))
					s.awaitMetadata()
					s.describeQuotas(version, true, "user=~u")
				}
			}
		}),
		securedScenario("quotas/filters", quotaFilters),
		securedScenario("quotas/invalid-ones", invalidQuotas),
		securedScenario("quotas/a-host-name-as-an-ip", func(s securedScript) {
			entry := s.quota("ip=localhost", quotaOp{Key: "connection_creation_rate", Value: 1000})
			s.Do(quotaChanges(1, true, entry))
		}),
	}
}

func quotaFilters(s securedScript) {
	for i, entity := range []string{"user=~u", "client-id=~c", "user=~u client-id=~c", "user=~u client-id", "user client-id=~c", "user=~v client-id=~d"} {
		s.alterQuotas(1, s.quota(entity, produceRate(float64(1000+i))))
		defer s.Ask(quotaChanges(1, false, s.quota(entity, quotaOp{Key: produceRate(0).Key, Remove: true}))) // or a tool's listing would show it
	}
	s.alterQuotas(1, s.quota("ip=192.0.2.1", quotaOp{Key: "connection_creation_rate", Value: 10}))
	s.awaitMetadata()
	for _, filter := range []string{
		"", "user=~u", "user", "user=*", "client-id=~c", "client-id", "user=~u client-id=*", "user=* client-id=~c", "user=* client-id=*", "ip=192.0.2.1", "ip=*",
	} {
		s.describeQuotas(1, false, filter)
		s.describeQuotas(1, true, filter)
	}
	for _, filter := range []string{"user=", "user=a user=b", "group=a", "=a", "ip=* user=*"} {
		s.describeQuotas(1, false, filter)
	}
	for _, c := range []quotaComponent{{}, {MatchType: 1, Match: new("a")}, {MatchType: 2, Match: new("a")}, {MatchType: 3}} {
		c.EntityType = "user"
		s.Do(quotaQuery(1, false, c))
	}
}

func invalidQuotas(s securedScript) {
	for _, entity := range []string{"", "user=", "group=~g", "user=~u group=~g", "ip=192.0.2.2 user=~u", "ip=192.0.2.2"} {
		s.alterQuotas(1, s.quota(entity, produceRate(1)))
	}
	for _, ops := range [][]quotaOp{
		nil, {produceRate(0)}, {produceRate(-1)}, {produceRate(1.5)}, {produceRate(1e19)}, {produceRate(1), produceRate(2)},
		{{Key: "unknown", Value: 1}}, {{Key: "unknown", Remove: true}}, {{Key: "connection_creation_rate", Value: 1}},
		{{Key: "controller_mutation_rate", Value: 0.5}},
	} {
		s.Note("%d changes", len(ops))
		s.alterQuotas(1, s.quota("user=~u", ops...))
	}
	s.Note("an entity twice, beside another")
	s.alterQuotas(1, s.quota("user=~twice", produceRate(1)), s.quota("user=~once", produceRate(2)), s.quota("user=~twice", produceRate(3)))
	s.awaitMetadata()
	s.describeQuotas(1, true, "user=~u")
	s.describeQuotas(1, true, "user=~once")
}

func quotaChanges(version int16, validateOnly bool, entries ...quotaEntry) *kmsg.AlterClientQuotasRequest {
	req := kmsg.NewPtrAlterClientQuotasRequest()
	req.Version, req.ValidateOnly, req.Entries = version, validateOnly, entries
	return req
}

func quotaQuery(version int16, strict bool, components ...quotaComponent) *kmsg.DescribeClientQuotasRequest {
	req := kmsg.NewPtrDescribeClientQuotasRequest()
	req.Version, req.Strict, req.Components = version, strict, components
	return req
}
