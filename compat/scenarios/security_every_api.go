package scenarios

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/protocol"
)

// These walk the table of served APIs, so a new one changes their transcripts.
func everyAPIScenarios() []Scenario {
	return []Scenario{
		securedScenario("every-api/before-a-login", func(s securedScript) {
			for api := range protocol.APIs() {
				if api.Key != kmsg.ApiVersions {
					s.connect(secured.SASLPlaintext, "").try(s.about("t"), api.Key)
				}
			}
		}),
		securedScenario("every-api/without-rights", func(s securedScript) {
			s.furnish(s.about("t"))
			c := s.user("a-stranger")
			for _, api := range afterLogin() {
				for version := range logVersions(kafkasLowest(api), api.Max) {
					c.do(s.sample(api.Key, version, s.about("t")))
				}
			}
		}),
		securedScenario("every-api/what-is-missing-looks-the-same", func(s securedScript) {
			c := s.user("a-stranger")
			for _, api := range afterLogin() {
				c.try(s.about("missing"), api.Key)
			}
		}),
		securedScenario("every-api/the-operation-that-it-needs", func(s securedScript) {
			s.furnish(s.about("t"))
			for operation := mayAll; operation <= kmsg.ACLOperationIdempotentWrite; operation++ {
				s.user(operation.String(), s.onOwn(operation, onTopic, onGroup, onTxn, onCluster)...).noteRefusals()
			}
		}),
		securedScenario("every-api/the-resources-that-it-needs", func(s securedScript) {
			s.furnish(s.about("t"))
			kinds := []kmsg.ACLResourceType{onTopic, onGroup, onTxn, onCluster}
			for i, kind := range kinds {
				s.user("only-"+kind.String(), s.onOwn(mayAll, kind)...).noteRefusals()
				s.user("all-but-"+kind.String(), s.onOwn(mayAll, slices.Concat(kinds[:i], kinds[i+1:])...)...).noteRefusals()
			}
		}),
	}
}

// afterLogin is every API but the two that come before one.
func afterLogin() []protocol.API {
	return slices.DeleteFunc(slices.Collect(protocol.APIs()), func(api protocol.API) bool {
		return api.Key == kmsg.ApiVersions || api.Key == kmsg.SASLHandshake
	})
}

// kafkasLowest leaves out the versions of the ZooKeeper era.
func kafkasLowest(api protocol.API) int16 {
	return max(api.Min, map[kmsg.Key]int16{
		kmsg.OffsetCommit: 2, kmsg.CreateTopics: 2, kmsg.DeleteTopics: 1, kmsg.DescribeConfigs: 1,
		kmsg.DescribeACLs: 1, kmsg.CreateACLs: 1, kmsg.DeleteACLs: 1,
	}[api.Key])
}

// onOwn allows an operation on all of the session's resources of those kinds.
func (s securedScript) onOwn(operation kmsg.ACLOperation, kinds ...kmsg.ACLResourceType) (acls []acl) {
	for _, kind := range kinds {
		if kind == onCluster {
			acls = append(acls, allowOnCluster(operation))
		} else {
			acls = append(acls, allow(operation, kind, s.Prefix()).prefixed())
		}
	}
	return acls
}

// refusalsIn returns the kinds of resource that a response says rights are lacking on.
func refusalsIn(resp kmsg.Response) (kinds []string) {
	for _, name := range errorsIn(resp) {
		if kind, refused := strings.CutSuffix(name, "_AUTHORIZATION_FAILED"); refused {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (c client) noteRefusals() {
	for _, api := range afterLogin() {
		about, version := c.s.about("t"), api.Max
		if api.Key == kmsg.DeleteTopics {
			about = c.s.about("missing")
		}
		if api.Key == kmsg.AddPartitionsToTxn {
			version = 3 // the last for clients
		}
		if kinds := refusalsIn(c.ask(c.s.sample(api.Key, version, about))); kinds != nil {
			c.s.Note("  %s is refused on %s", api.Key.Name(), strings.Join(kinds, " and "))
		}
	}
}
