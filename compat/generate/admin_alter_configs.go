package generate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AlterConfigs replaces what is set on each of a list of "kind:name", and returns
// once the home broker has acted on that. A config is "name=value", or a name for null.
type AlterConfigs struct {
	V         int16
	Resources string
	Configs   []string
	Validate  bool
}

// Run implements Op.
func (op AlterConfigs) Run(s *State) {
	req := kmsg.NewPtrAlterConfigsRequest()
	req.Version, req.ValidateOnly = op.V, op.Validate
	for word := range strings.FieldsSeq(op.Resources) {
		r := kmsg.NewAlterConfigsRequestResource()
		r.ResourceType, r.ResourceName = s.configResource(word)
		for _, config := range op.Configs {
			c := kmsg.NewAlterConfigsRequestResourceConfig()
			c.Name, c.Value = nameAndValue(config)
			r.Configs = append(r.Configs, c)
		}
		req.Resources = append(req.Resources, r)
	}
	s.Do(req)
	s.AwaitMetadata()
}

// IncrementalAlterConfigs is AlterConfigs with edits: "set", "delete", "append"
// or "subtract", then a space and a config. Any other verb is sent as 4.
type IncrementalAlterConfigs struct {
	V         int16
	Resources string
	Edits     []string
	Validate  bool
}

// Run implements Op.
func (op IncrementalAlterConfigs) Run(s *State) {
	s.Do(op.request(s))
	s.AwaitMetadata()
}

func (op IncrementalAlterConfigs) request(s *State) *kmsg.IncrementalAlterConfigsRequest {
	verbs := []string{"set", "delete", "append", "subtract"}
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Version, req.ValidateOnly = op.V, op.Validate
	for word := range strings.FieldsSeq(op.Resources) {
		r := kmsg.NewIncrementalAlterConfigsRequestResource()
		r.ResourceType, r.ResourceName = s.configResource(word)
		for _, edit := range op.Edits {
			verb, config, _ := strings.Cut(edit, " ")
			c := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
			c.Op = kmsg.IncrementalAlterConfigOp(slices.Index(append(verbs, verb), verb))
			c.Name, c.Value = nameAndValue(config)
			r.Configs = append(r.Configs, c)
		}
		req.Resources = append(req.Resources, r)
	}
	return req
}

func nameAndValue(config string) (string, *string) {
	if name, value, ok := strings.Cut(config, "="); ok {
		return name, &value
	}
	return config, nil
}

// AwaitMetadata waits until the home broker has acted on every change so far.
// Kafka answers a change before that, and describes it before it takes effect. So
// this makes two more, to a topic of its own: the broker shows the second only
// after it has finished with the first, and with all that came before.
func (s *State) AwaitMetadata() {
	const barrier = "barrier"
	if s.barriers == 0 {
		s.CreateTopic(barrier, 1)
	}
	r, describe := kmsg.NewDescribeConfigsRequestResource(), kmsg.NewPtrDescribeConfigsRequest()
	r.ResourceType, r.ResourceName, r.ConfigNames = kmsg.ConfigResourceTypeTopic, s.Topic(barrier), []string{"flush.ms"}
	describe.Version, describe.Resources = 1, append(describe.Resources, r)
	for range 2 {
		s.barriers++
		value := strconv.Itoa(s.barriers)
		alter := IncrementalAlterConfigs{Resources: "topic:" + barrier, Edits: []string{"set flush.ms=" + value}}.request(s)
		s.Check(kerr.ErrorForCode(s.Ask(alter).(*kmsg.IncrementalAlterConfigsResponse).Resources[0].ErrorCode))
		s.Until("a changed config", func() bool {
			return *s.Ask(describe).(*kmsg.DescribeConfigsResponse).Resources[0].Configs[0].Value == value
		})
	}
}
