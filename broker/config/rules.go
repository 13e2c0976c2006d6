package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A rule narrows the values of a setting's type. The zero rule allows them all.
type rule struct {
	text   string // completes "must be"
	allows func(canonical string) bool
	isSet  bool // repeated items count once
	// refusal is what a client is told, where that is more than the text.
	refusal func(name, canonical string) string
}

// refusal says why parse refused a client's value, in the form that Kafka's tools print.
func (d *definition) refusal(value string) string {
	text, err := d.canonical(value)
	switch {
	case err != nil && d.kind == boolean:
		return invalidValue(d.name, value, "Expected value to be either true or false")
	case err != nil:
		return invalidValue(d.name, value, "Not a number of type "+d.kind.String())
	case d.rule.refusal != nil:
		return d.rule.refusal(d.name, text)
	}
	return invalidValue(d.name, text, "Value must be "+d.rule.text)
}

func invalidValue(name, value, why string) string {
	return fmt.Sprintf("Invalid value %s for configuration %s: %s", value, name, why)
}

func outOfRange(low, high int64) func(name, canonical string) string {
	return func(name, s string) string {
		if n, _ := strconv.ParseFloat(s, 64); n < float64(low) {
			return invalidValue(name, s, fmt.Sprint("Value must be at least ", low))
		}
		return invalidValue(name, s, fmt.Sprint("Value must be no more than ", high))
	}
}

func atLeast(low int64) rule {
	return rule{text: fmt.Sprintf("at least %d", low), allows: func(s string) bool { return toNumber(s) >= low }}
}

func between(low, high int64) rule {
	return rule{text: fmt.Sprintf("from %d to %d", low, high), refusal: outOfRange(low, high), allows: func(s string) bool {
		n := toNumber(s)
		return low <= n && n <= high
	}}
}

func oneOf(choices ...string) rule {
	all := strings.Join(choices, ", ")
	return rule{
		text:    "one of " + all,
		allows:  func(s string) bool { return slices.Contains(choices, s) },
		refusal: func(name, s string) string { return invalidValue(name, s, "String must be one of: "+all) },
	}
}

func anyOf(choices ...string) rule {
	item := oneOf(choices...)
	refused := func(s string) []string { return slices.DeleteFunc(splitList(s), item.allows) }
	return rule{
		text: "a list of " + strings.Join(choices, ", "), isSet: true,
		allows:  func(s string) bool { return len(refused(s)) == 0 },
		refusal: func(name, s string) string { return item.refusal(name, refused(s)[0]) },
	}
}

func noTiers() rule {
	return rule{text: "false, as there is no tiered storage", allows: oneOf("false").allows, refusal: func(string, string) string {
		return "Tiered Storage functionality is disabled in the broker. Topic cannot be configured with remote log storage."
	}}
}

func (r rule) or(value string) rule {
	return rule{text: r.text + ", or " + value, allows: func(s string) bool { return s == value || r.allows(s) }}
}

// ratio lets NaN through, as Kafka does.
func ratio() rule {
	return rule{text: "from 0 to 1", refusal: outOfRange(0, 1), allows: func(s string) bool {
		n, _ := strconv.ParseFloat(s, 64)
		return s == "NaN" || 0 <= n && n <= 1
	}}
}

func replicaList() rule {
	digits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	refusal := func(name, s string) string {
		return invalidValue(name, "["+strings.ReplaceAll(s, ",", ", ")+"]", name+
			" must be the literal '*' or a list of replicas in the following format: [partitionId]:[brokerId],[partitionId]:[brokerId],...")
	}
	return rule{text: "* or a list of PARTITION:BROKER", refusal: refusal, allows: func(s string) bool {
		return strings.Trim(s, ",") == "*" || !slices.ContainsFunc(splitList(s), func(item string) bool {
			partition, broker, _ := strings.Cut(item, ":")
			return item != "" && (!digits(partition) || !digits(broker))
		})
	}}
}
