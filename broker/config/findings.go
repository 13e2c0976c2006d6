package config

import (
	"maps"
	"slices"
	"strings"
)

// A Verdict is what becomes of a setting.
type Verdict string

// The verdicts.
const (
	Applied Verdict = "applied"
	Ignored Verdict = "ignored"
	Refused Verdict = "refused"
)

// A Finding is about one setting, or a variable that gives none. It holds no secret.
type Finding struct {
	Key     string
	Value   string // empty unless it is valid, and declared not to be secret
	Origin  string
	Verdict Verdict
	Note    string
}

// outranking lists, for a setting, those that leave it unused.
var outranking = map[string][]string{
	"log.retention.hours": {"log.retention.ms", "log.retention.minutes"}, "log.retention.minutes": {"log.retention.ms"},
	"log.roll.hours": {"log.roll.ms"}, "log.dir": {"log.dirs"}, "host.name": {"listeners"}, "port": {"listeners"},
	"advertised.host.name": {"advertised.listeners"}, "advertised.port": {"advertised.listeners"},
}

// findings judges the settings that the loader was made from, once it is done.
func (l *loader) findings(settings []Setting) (findings []Finding) {
	judged := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		s = s.normal()
		f := Finding{Key: printable(s.Key), Origin: s.Origin, Verdict: Ignored}
		switch {
		case !l.kept[s.Key]: // it may be a line of a secret
			continue
		case judged[s.Key]:
			f.Note = l.origins[s.Key] + " outranks it"
		default:
			f.Value, f.Verdict, f.Note = l.judge(s.Key)
		}
		judged[s.Key] = true
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return strings.Compare(a.Key, b.Key) })
	return findings
}

func (l *loader) judge(key string) (value string, verdict Verdict, note string) {
	d, note := definitionOf(key), strings.Join(l.notes[key], "; ")
	if d != nil && d.kind != secret {
		value = l.values[key].canonical
	}
	stronger := slices.IndexFunc(outranking[key], l.values.has)
	switch {
	case l.refused[key]:
		return value, Refused, note
	case note != "" && (d == nil || l.unread[key]):
		return value, Ignored, note
	case strings.HasPrefix(key, "zookeeper."):
		return value, Ignored, "ZooKeeper is never contacted"
	case d == nil || d.is(inert):
		return value, Ignored, "tunes what Ottla does not have"
	case stronger >= 0:
		return value, Ignored, outranking[key][stronger] + " outranks it"
	case (d.is(perListener) || d.is(perMechanism)) && matches(d.name, "ssl.*", "sasl.*") && !l.read[key]:
		return value, Ignored, "no listener uses it"
	}
	return value, Applied, note
}

// nearestName returns the setting that key may be a slip for, if any.
func nearestName(key string) (nearest string) {
	key = strings.NewReplacer("_", ".", "-", ".").Replace(strings.ToLower(key))
	least := min(len(key)/6, 3) + 1
	for _, name := range append(slices.Sorted(maps.Keys(brokerDefinitions)), "zookeeper.connect") {
		if d := editDistance(key, name); d < least {
			nearest, least = name, d
		}
	}
	return nearest
}

// editDistance counts two letters that have changed places as one edit.
func editDistance(a, b string) int {
	var before, previous []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(before[j-2], previous[j], row[j-1])
			default:
				row[j] = 1 + min(previous[j-1], previous[j], row[j-1])
			}
		}
		before, previous = previous, row
	}
	return previous[len(b)]
}
