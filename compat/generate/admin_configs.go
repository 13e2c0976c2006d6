package generate

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// DescribeConfigs asks the home broker about a list of "kind:name". A kind that
// Kafka does not have is sent as 0. Without Keys it asks for every setting.
type DescribeConfigs struct {
	V         int16
	Resources string
	Keys      string
	Synonyms  bool
}

// Run implements Op.
func (op DescribeConfigs) Run(s *State) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Version, req.IncludeSynonyms, req.IncludeDocumentation = op.V, op.Synonyms, op.Synonyms
	for word := range strings.FieldsSeq(op.Resources) {
		r := kmsg.NewDescribeConfigsRequestResource()
		r.ResourceType, r.ResourceName = s.configResource(word)
		if op.Keys != "" {
			r.ConfigNames = strings.Fields(op.Keys)
		}
		req.Resources = append(req.Resources, r)
	}
	s.Do(req)
}

// configResource reads "kind:name", where the name h is the home broker's id.
func (s *State) configResource(word string) (kmsg.ConfigResourceType, string) {
	kinds := map[string]kmsg.ConfigResourceType{
		"topic": kmsg.ConfigResourceTypeTopic, "broker": kmsg.ConfigResourceTypeBroker, "logger": kmsg.ConfigResourceTypeBrokerLogger,
		"metrics": kmsg.ConfigResourceTypeClientMetrics, "group": kmsg.ConfigResourceTypeGroupConfig,
	}
	kind, name, _ := strings.Cut(word, ":")
	if kind == "topic" {
		name = s.adminTopic(name)
	} else if kind == "group" && name != "" {
		name = s.Group(name)
	} else if name == "h" {
		name = fmt.Sprint(s.Home())
	}
	return kinds[kind], name
}
