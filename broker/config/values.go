package config

import "time"

// forever stands for no limit. It leaves room for arithmetic in a Duration,
// which holds 292 years.
const forever = 100 * 365 * 24 * time.Hour

// values holds the declared broker settings that were given and are valid. Its
// readers fall back on the default, and take only declared names.
type values map[string]value

type value struct {
	written   string
	canonical string
}

func (v values) set(name, text string) { v[name] = value{text, text} }

func (v values) has(name string) bool {
	_, ok := v[name]
	return ok
}

func (v values) text(name string) string {
	if given, ok := v[name]; ok {
		return given.canonical
	}
	return brokerDefinitions[name].def
}

// firstGiven returns the first of names that is set, or else the last.
func (v values) firstGiven(names ...string) string {
	for _, name := range names {
		if v.has(name) {
			return name
		}
	}
	return names[len(names)-1]
}

func (v values) list(name string) []string { return splitList(v.text(name)) }
func (v values) number(name string) int64  { return toNumber(v.text(name)) }
func (v values) enabled(name string) bool  { return v.text(name) == "true" }

// millis cannot overflow, since the times in larger units have 32 bits.
func (v values) millis(name string) int64 {
	return v.number(name) * max(definitionOf(name).unit.Milliseconds(), 1)
}

func (v values) duration(name string) time.Duration {
	ms := v.millis(name)
	if ms < 0 || ms > forever.Milliseconds() {
		return forever
	}
	return time.Duration(ms) * time.Millisecond
}
