package config

import (
	"slices"
	"strconv"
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

// checkSingleNode refuses settings that describe a larger cluster. Started
// anyway, its nodes would be separate clusters that each look healthy.
func (l *loader) checkSingleNode() {
	const alone = "Ottla runs only as a single node so far"
	v := l.values
	if roles := v.list("process.roles"); len(roles) == 1 {
		l.refuse("process.roles", "a node that is only a %s needs other nodes, and %s; set it to broker,controller", roles[0], alone)
	}
	for _, key := range []string{"controller.quorum.voters", "controller.quorum.bootstrap.servers"} {
		if n := len(v.list(key)); n > 1 {
			l.refuse(key, "names %d controllers, and %s; remove the setting", n, alone)
		}
	}
	if voters := v.list("controller.quorum.voters"); len(voters) == 1 {
		idText, address, _ := strings.Cut(voters[0], "@")
		id, idErr := strconv.ParseInt(idText, 10, 32)
		if _, err := parseAddress(address); err != nil || idErr != nil {
			l.refuse("controller.quorum.voters", "%q must have the form ID@HOST:PORT%s", voters[0], syntaxHint(voters[0]))
		} else if id != v.number("node.id") && !l.anyRefused("node.id", "broker.id") {
			l.refuse("controller.quorum.voters", "names node %d but this is node %s, and %s; remove the setting", id, v.text("node.id"), alone)
		}
	}
	for _, key := range []string{"default.replication.factor", "offsets.topic.replication.factor"} {
		if v.has(key) && v.number(key) > 1 {
			l.warn(key, "one broker cannot hold %s replicas, so creating a topic with this default will fail; set it to 1", v.text(key))
		}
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
