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
}

func atLeast(low int64) rule {
	return rule{text: fmt.Sprintf("at least %d", low), allows: func(s string) bool { return toNumber(s) >= low }}
}

func between(low, high int64) rule {
	return rule{text: fmt.Sprintf("from %d to %d", low, high), allows: func(s string) bool {
		n := toNumber(s)
		return low <= n && n <= high
	}}
}

func oneOf(choices ...string) rule {
	return rule{text: "one of " + strings.Join(choices, ", "), allows: func(s string) bool { return slices.Contains(choices, s) }}
}

func anyOf(choices ...string) rule {
	return rule{text: "a list of " + strings.Join(choices, ", "), isSet: true, allows: func(s string) bool {
		return !slices.ContainsFunc(splitList(s), func(item string) bool { return !slices.Contains(choices, item) })
	}}
}

func (r rule) or(value string) rule {
	return rule{text: r.text + ", or " + value, allows: func(s string) bool { return s == value || r.allows(s) }}
}

// ratio lets NaN through, as Kafka does.
func ratio() rule {
	return rule{text: "from 0 to 1", allows: func(s string) bool {
		n, _ := strconv.ParseFloat(s, 64)
		return s == "NaN" || 0 <= n && n <= 1
	}}
}

func replicaList() rule {
	digits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	return rule{text: "* or a list of PARTITION:BROKER", allows: func(s string) bool {
		return strings.Trim(s, ",") == "*" || !slices.ContainsFunc(splitList(s), func(item string) bool {
			partition, broker, _ := strings.Cut(item, ":")
			return item != "" && (!digits(partition) || !digits(broker))
		})
	}}
}
