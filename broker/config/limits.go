package config

import (
	"net/netip"
	"strconv"
	"strings"
	"time"
)

var limitSettings = []definition{
	{name: "socket.request.max.bytes", kind: integer, def: "104857600", rule: atLeast(1),
		doc: "A larger request closes its connection."},
	{name: "queued.max.request.bytes", kind: long, def: "67108864", rule: atLeast(1).or("-1"),
		doc: "The memory of all requests and replies under way, past which they go one at a time; -1 means this default."},
	{name: "connections.max.idle.ms", kind: long, def: "600000", rule: atLeast(1).or("-1"),
		doc: "A connection that is silent for this long is closed; -1 for no limit."},
	{name: "ottla.stall.timeout.ms", kind: long, def: "30000", rule: atLeast(1),
		doc: "How long a client may take over TLS and its login, or pause within a request."},
	{name: "max.connections", kind: integer, def: "50000", rule: atLeast(0), traits: dynamic | bound | perListener,
		doc: "The most connections at once. Of several listeners, those for other nodes do not count."},
	{name: "max.connections.per.ip", kind: integer, def: maxInt, rule: atLeast(0), traits: dynamic | bound,
		doc: "The most connections from one address."},
	{name: "max.connections.per.ip.overrides", kind: str, traits: dynamic | bound,
		doc: "Exceptions to that, as ADDRESS:COUNT with commas between."},
	{name: "ottla.max.partitions", kind: integer, def: "200000", rule: atLeast(1),
		doc: "The most partitions in the cluster, by the active controller's setting."},
	{name: "ottla.max.groups", kind: integer, def: "100000", rule: atLeast(1),
		doc: "The most groups in the cluster, shared evenly among the partitions of `__consumer_offsets`."},
	{name: "group.max.size", kind: integer, def: "10000", rule: atLeast(1),
		doc: "The most members in one classic group."},
	{name: "ottla.max.transactional.ids", kind: integer, def: "500000", rule: atLeast(1),
		doc: "The most transactional ids in the cluster, shared evenly among the partitions of `__transaction_state`."},
	{name: "ottla.max.producers", kind: integer, def: "250000", rule: atLeast(1),
		doc: "The most idempotent producers that one partition remembers at once."},
	{name: "quota.window.num", kind: integer, def: "11", rule: between(1, 1000),
		doc: "The windows over which a client's rate is measured against its quota."},
	{name: "quota.window.size.seconds", kind: integer, def: "1", rule: between(1, 86400), unit: time.Second,
		doc: "The length of each."},
}

// Limits are what keeps clients from taking all that a broker has.
type Limits struct {
	RequestMemory int
	StallTimeout  time.Duration

	Connections, ConnectionsPerAddress int
	ConnectionsByListener              map[string]int
	ConnectionsByAddress               map[netip.Addr]int

	Partitions, Groups, TransactionalIDs, Producers int

	QuotaWindows int
	QuotaWindow  time.Duration
}

func (l *loader) limits(listeners []string) Limits {
	const memoryKey, overridesKey = "queued.max.request.bytes", "max.connections.per.ip.overrides"
	v := l.values
	limits := Limits{
		RequestMemory: int(v.number(memoryKey)), StallTimeout: v.duration("ottla.stall.timeout.ms"),
		Connections: int(v.number("max.connections")), ConnectionsPerAddress: int(v.number("max.connections.per.ip")),
		ConnectionsByListener: map[string]int{}, ConnectionsByAddress: map[netip.Addr]int{},
		Partitions: int(v.number("ottla.max.partitions")), Groups: int(v.number("ottla.max.groups")),
		TransactionalIDs: int(v.number("ottla.max.transactional.ids")), Producers: int(v.number("ottla.max.producers")),
		QuotaWindows: int(v.number("quota.window.num")), QuotaWindow: v.duration("quota.window.size.seconds"),
	}
	if limits.RequestMemory < 0 {
		limits.RequestMemory = int(toNumber(brokerDefinitions[memoryKey].def))
	}
	for _, name := range listeners {
		if key := listenerPrefix(name) + "max.connections"; v.has(key) {
			limits.ConnectionsByListener[name] = int(v.number(key))
		}
	}
	for _, item := range v.list(overridesKey) {
		colon := strings.LastIndex(item, ":")
		count, err := strconv.ParseUint(item[colon+1:], 10, 31)
		if host := item[:max(colon, 0)]; err != nil || host == "" {
			l.refuse(overridesKey, "%q must have the form ADDRESS:COUNT", item)
		} else if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil {
			l.warn(overridesKey, "%q is ignored, since host names are not looked up; give its address", item)
		} else {
			limits.ConnectionsByAddress[address] = int(count)
		}
	}
	return limits
}
