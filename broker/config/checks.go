package config

import (
	"slices"
	"strings"
)

// reconcileNodeID gives node.id and broker.id the same value.
func (l *loader) reconcileNodeID() {
	v := l.values
	if v.number("broker.id") == -1 {
		delete(v, "broker.id")
	}
	if v.has("node.id") && v.has("broker.id") && v.text("node.id") != v.text("broker.id") {
		l.refuse("node.id", "is %s but its synonym broker.id is %s; set only one", v.text("node.id"), v.text("broker.id"))
	}
	if id, ok := v[v.firstGiven("node.id", "broker.id")]; ok {
		v["node.id"], v["broker.id"] = id, id
	}
}

func (l *loader) checkTopicDefaults() {
	key := l.values.firstGiven(topicDefinitions["retention.ms"].synonyms...)
	if l.values.number(key) == 0 {
		l.refuse(key, "must not be 0; use -1 for no limit")
	}
	l.checkOrder("log.cleaner.min.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms")
}

func (l *loader) checkSessionTimeouts() {
	l.checkOrder("group.min.session.timeout.ms", "group.max.session.timeout.ms")
}

func (l *loader) checkOrder(lowKey, highKey string) {
	low, high := l.values.number(lowKey), l.values.number(highKey)
	if low > high && !l.anyRefused(lowKey, highKey) {
		l.refuse(l.values.firstGiven(lowKey, highKey), "%s is %d, above the %d of %s; change one of them", lowKey, low, high, highKey)
	}
}

func (l *loader) dataDir() string {
	key := l.values.firstGiven("log.dirs", "log.dir")
	dirs := l.values.list(key)
	if len(dirs) == 0 || slices.Contains(dirs, "") {
		l.refuse(key, "holds an empty path; name a directory or remove the setting")
		return ""
	}
	if len(dirs) > 1 {
		l.warn(key, "Ottla keeps its data in one directory, and uses only %q", dirs[0])
	}
	if strings.HasPrefix(dirs[0], `"`) || strings.Contains(dirs[0], " #") || strings.Contains(dirs[0], "${") {
		l.warn(key, "the directory is literally %q%s", dirs[0], syntaxHint(dirs[0]))
	}
	return dirs[0]
}
