package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// Groups are the settings that hold for all consumer groups and share groups.
type Groups struct {
	ConsumerProtocol bool     // whether group.coordinator.rebalance.protocols has it
	Assignors        []string // of uniform and range; the first is the default
	MigrationPolicy  string   // bidirectional, upgrade, downgrade or disabled
	ConsumerMaxSize  int
	ShareMaxSize     int
	MaxShareSessions int
}

// ShareState is the settings of the share coordinator and of its topic.
type ShareState struct {
	Partitions        int32
	SegmentBytes      int32
	ReplicationFactor int16 // 0 if unset
	MinISR            int   // 0 if unset
	SnapshotUpdates   int
	WriteTimeout      time.Duration
}

// Group is one group's effective settings.
type Group struct {
	ConsumerSessionTimeout     time.Duration
	ConsumerHeartbeatInterval  time.Duration
	ConsumerAssignmentInterval time.Duration

	ShareSessionTimeout     time.Duration
	ShareHeartbeatInterval  time.Duration
	ShareAssignmentInterval time.Duration
	ShareLockDuration       time.Duration
	ShareDeliveryCountLimit int
	ShareMaxRecordLocks     int
	ShareReadCommitted      bool
	ShareRenewEnabled       bool
	ShareOffsetReset        OffsetReset
}

func newGroups(v values) Groups {
	return Groups{
		ConsumerProtocol: slices.Contains(splitList(strings.ToLower(v.text("group.coordinator.rebalance.protocols"))), "consumer"),
		Assignors:        assignorNames(v.text("group.consumer.assignors")),
		MigrationPolicy:  strings.ToLower(v.text("group.consumer.migration.policy")),
		ConsumerMaxSize:  int(v.number("group.consumer.max.size")),
		ShareMaxSize:     int(v.number("group.share.max.size")),
		MaxShareSessions: int(v.number("group.share.max.share.sessions")),
	}
}

func defaultGroup(v values) (g Group) {
	for i := range groupSettings {
		g.set(v, groupSettings[i].name, v.groupValue(&groupSettings[i], nil))
	}
	return g
}

func newShareState(v values) ShareState {
	const topic = "share.coordinator.state.topic."
	s := ShareState{
		Partitions:      int32(v.number(topic + "num.partitions")),
		SegmentBytes:    int32(v.number(topic + "segment.bytes")),
		SnapshotUpdates: int(v.number("share.coordinator.snapshot.update.records.per.snapshot")),
		WriteTimeout:    v.duration("share.coordinator.write.timeout.ms"),
	}
	if v.has(topic + "replication.factor") {
		s.ReplicationFactor = int16(v.number(topic + "replication.factor"))
	}
	if v.has(topic + "min.isr") {
		s.MinISR = int(v.number(topic + "min.isr"))
	}
	return s
}

// Group returns a group's effective settings. It is cheap enough for every request.
func (c *Config) Group(overrides map[string]string) Group {
	g := c.group
	for name, written := range overrides {
		g.set(c.values, name, strings.TrimSpace(written))
	}
	return g
}

// set takes a valid value. It keeps a number within the broker's bounds, which
// may have moved since the value was stored.
func (g *Group) set(v values, name, text string) {
	var n int64
	if b, bounded := groupBounds[name]; bounded {
		n = min(max(toNumber(text), v.number(b.low)), v.number(b.high))
	}
	switch d := time.Duration(n) * time.Millisecond; name {
	case "consumer.session.timeout.ms":
		g.ConsumerSessionTimeout = d
	case "consumer.heartbeat.interval.ms":
		g.ConsumerHeartbeatInterval = d
	case "consumer.assignment.interval.ms":
		g.ConsumerAssignmentInterval = d
	case "share.session.timeout.ms":
		g.ShareSessionTimeout = d
	case "share.heartbeat.interval.ms":
		g.ShareHeartbeatInterval = d
	case "share.assignment.interval.ms":
		g.ShareAssignmentInterval = d
	case "share.record.lock.duration.ms":
		g.ShareLockDuration = d
	case "share.delivery.count.limit":
		g.ShareDeliveryCountLimit = int(n)
	case "share.partition.max.record.locks":
		g.ShareMaxRecordLocks = int(n)
	case "share.isolation.level":
		g.ShareReadCommitted = text == "read_committed"
	case "share.renew.acknowledge.enable":
		g.ShareRenewEnabled = strings.EqualFold(text, "true")
	case "share.auto.offset.reset":
		g.ShareOffsetReset, _ = parseOffsetReset(text)
	}
}

// bounds names the broker settings that give a group setting its default and its range.
type bounds struct{ def, low, high string }

// groupBounds follows Kafka's naming: share.X is bounded by group.share.min.X and group.share.max.X.
var groupBounds = func() map[string]bounds {
	all := map[string]bounds{}
	for _, d := range groupSettings {
		if kind, rest, _ := strings.Cut(d.name, "."); d.kind == integer && !d.is(inert) {
			all[d.name] = bounds{d.synonyms[0], "group." + kind + ".min." + rest, "group." + kind + ".max." + rest}
		}
	}
	return all
}()

func (v values) groupValue(d *definition, overrides map[string]string) string {
	if written, set := overrides[d.name]; set {
		if text, err := d.canonical(written); err == nil {
			return text
		}
	}
	if len(d.synonyms) > 0 {
		return v.text(d.synonyms[0])
	}
	return d.def
}

// settleGroupIntervals lets the defaults that are shorter than Kafka's yield to
// the settings beside them, so that whatever starts Kafka starts Ottla.
func (l *loader) settleGroupIntervals() {
	v := l.values
	settle := func(name string, n int64) {
		if !v.has(name) && n != v.number(name) {
			v.set(name, strconv.FormatInt(n, 10))
		}
	}
	for name, b := range groupBounds {
		if strings.HasSuffix(name, ".interval.ms") {
			settle(b.def, min(max(v.number(b.def), v.number(b.low)), v.number(b.high)))
			settle(b.low, min(v.number(b.low), v.number(b.def)))
		}
	}
}

func (l *loader) checkGroupSettings() {
	for _, name := range slices.Sorted(maps.Keys(groupBounds)) {
		b := groupBounds[name]
		if l.checkOrder(b.low, b.high); !l.anyRefused(b.low, b.high) {
			l.checkOrder(b.low, b.def)
			l.checkOrder(b.def, b.high)
		}
	}
	for _, kind := range []string{"consumer", "share"} {
		heartbeat, session := "group."+kind+".heartbeat.interval.ms", "group."+kind+".session.timeout.ms"
		if l.values.number(heartbeat) >= l.values.number(session) && !l.anyRefused(heartbeat, session) {
			l.refuse(l.values.firstGiven(heartbeat, session), "%s must be less than %s; change one of them", heartbeat, session)
		}
	}
	l.checkOrder("group.share.max.size", "group.share.max.share.sessions")
}

func (c *Config) alterGroup(current map[string]string, change protocol.ConfigChange) (map[string]string, error) {
	next, err := applyEdits(nil, current, change) // Kafka edits no group's list
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(next))
	if i := slices.IndexFunc(names, func(name string) bool { return groupDefinitions[name] == nil }); i >= 0 {
		return nil, protocol.Errorf(kerr.InvalidConfig, "Unknown group config name: %s", names[i])
	}
	v := c.values
	for _, name := range names {
		text, err := groupDefinitions[name].parse(next[name])
		if err != nil {
			return nil, protocol.Errorf(kerr.InvalidConfig, "%s", groupDefinitions[name].refusal(next[name]))
		}
		if b, bounded := groupBounds[name]; bounded && (toNumber(text) < v.number(b.low) || toNumber(text) > v.number(b.high)) {
			return nil, protocol.Errorf(kerr.InvalidConfig, "%s must be in the range %s to %s inclusive.", name, v.text(b.low), v.text(b.high))
		}
	}
	number := func(name string) int64 { return toNumber(v.groupValue(groupDefinitions[name], next)) }
	for _, kind := range []string{"consumer", "share"} {
		if session, heartbeat := kind+".session.timeout.ms", kind+".heartbeat.interval.ms"; number(session) <= number(heartbeat) {
			return nil, protocol.Errorf(kerr.InvalidConfig, "%s must be greater than %s", session, heartbeat)
		}
	}
	return next, nil
}

// DescribeGroup returns a group's settings, as DescribeConfigs shows them.
func (c *Config) DescribeGroup(overrides map[string]string) []Entry {
	entries := make([]Entry, 0, len(groupSettings))
	for i := range groupSettings {
		d := &groupSettings[i]
		value := c.values.groupValue(d, overrides)
		var synonyms []Synonym
		if _, set := overrides[d.name]; set {
			synonyms = []Synonym{{d.name, value, kmsg.ConfigSourceGroupConfig}}
		} else if d.is(hidden) && !c.values.has(d.synonyms[0]) {
			continue
		}
		if len(d.synonyms) > 0 {
			synonyms = append(synonyms, c.synonyms(d.synonyms[0], d.synonyms)...)
		} else {
			synonyms = append(synonyms, Synonym{d.name, d.def, kmsg.ConfigSourceDefaultConfig})
		}
		entries = append(entries, newEntry(d, &value, synonyms))
	}
	return entries
}
