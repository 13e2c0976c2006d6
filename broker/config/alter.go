package config

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// Alter returns what is set on a topic, a group or a broker after a change to current,
// which it leaves as it is. The error carries Kafka's code. A topic's result is
// still to be judged by ValidateTopic.
func (c *Config) Alter(current map[string]string, change protocol.ConfigChange) (map[string]string, error) {
	switch change.Type {
	case kmsg.ConfigResourceTypeTopic:
		return applyEdits(topicDefinitions, current, change)
	case kmsg.ConfigResourceTypeGroupConfig:
		return c.alterGroup(current, change)
	default:
		return c.alterBroker(current, change)
	}
}

func applyEdits(table map[string]*definition, current map[string]string, change protocol.ConfigChange) (map[string]string, error) {
	next := map[string]string{}
	if !change.Replace {
		maps.Copy(next, current)
	}
	for _, edit := range change.Edits {
		switch edit.Op {
		case kmsg.IncrementalAlterConfigOpSet:
			next[edit.Name] = *edit.Value
		case kmsg.IncrementalAlterConfigOpDelete:
			delete(next, edit.Name)
		case kmsg.IncrementalAlterConfigOpAppend, kmsg.IncrementalAlterConfigOpSubtract:
			d := table[edit.Name]
			if d == nil || d.kind != list {
				return nil, protocol.Errorf(kerr.InvalidConfig, "%q is not a list, so it can only be set or deleted", edit.Name)
			}
			// As on Kafka, an unset list starts from its own default, not from the broker's value.
			written, set := next[edit.Name]
			if !set {
				written = d.def
			}
			next[edit.Name] = editList(written, edit)
		}
		if max(len(edit.Name), len(next[edit.Name])) > math.MaxInt16 {
			return nil, protocol.Errorf(kerr.InvalidConfig, "%.80s is too long; a name or a value may have %d bytes", edit.Name, math.MaxInt16)
		}
	}
	return next, nil
}

// editList compares items as they were written, spaces and all, as Kafka does.
func editList(written string, edit protocol.ConfigEdit) string {
	items := strings.FieldsFunc(written, func(r rune) bool { return r == ',' })
	given := strings.Split(*edit.Value, ",")
	for *edit.Value != "" && len(given) > 0 && given[len(given)-1] == "" {
		given = given[:len(given)-1]
	}
	if edit.Op == kmsg.IncrementalAlterConfigOpAppend {
		known := len(distinct(slices.Clone(items)))
		return strings.Join(append(items, distinct(slices.Concat(items, given))[known:]...), ",")
	}
	unwanted := map[string]int{}
	for _, item := range given {
		unwanted[item]++
	}
	return strings.Join(slices.DeleteFunc(items, func(item string) bool {
		unwanted[item]--
		return unwanted[item] >= 0
	}), ",")
}
