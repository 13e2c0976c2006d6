package clients

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker/config"
)

// A Protocol is a type of group, as Kafka spells it.
type Protocol string

// Every library has the classic protocol, and its checks name none.
const (
	Classic  Protocol = "classic"
	Consumer Protocol = "consumer" // KIP-848
	Share    Protocol = "share"    // KIP-932
)

// A check is one thing that must work with every library that has the feature.
type check struct {
	name string
	run  func(context.Context, *trial) error
	// needsPartner has a second library installed before the check's time starts.
	needsPartner bool
	// transactional marks one that leaves a transactional id, which no request removes.
	transactional bool
	// secured marks one that runs on the secured broker.
	secured bool
	// diagnosed marks one that only Ottla can pass.
	diagnosed bool
	// protocol is set for a check that only the clients with that protocol get.
	protocol Protocol
}

func checks() []check {
	return []check{
		{name: "records", run: checkRecords},
		codecCheck("gzip", kgo.CodecGzip),
		codecCheck("snappy", kgo.CodecSnappy),
		codecCheck("lz4", kgo.CodecLz4),
		codecCheck("zstd", kgo.CodecZstd),
		{name: "idempotence", run: checkIdempotence},
		{name: "commit", run: checkCommit, transactional: true},
		{name: "abort", run: checkAbort, transactional: true},
		{name: "send-offsets", run: checkSendOffsets, transactional: true},
		{name: "fencing", run: checkFencing, transactional: true},
		{name: "rebalance", run: checkRebalance},
		{name: "resume", run: checkResume},
		{name: "seek", run: checkSeek},
		{name: "admin", run: checkAdmin},
		{name: "interop", run: checkInterop, needsPartner: true},
		loginCheck("tls", ""),
		loginCheck("plain", config.Plain),
		loginCheck("scram-256", config.SCRAMSHA256),
		loginCheck("scram-512", config.SCRAMSHA512),
		loginCheck("oauth", config.OAuthBearer),
		securedCheck("wrong-secret", checkWrongSecret),
		securedCheck("reauth", checkRenewal),
		{name: "wrong-listener", run: checkWrongListener, diagnosed: true},
		{name: "consumer-resume", run: checkResume, protocol: Consumer},
		{name: "consumer-send-offsets", run: checkSendOffsets, protocol: Consumer, transactional: true},
		{name: "consumer-rebalance", run: checkRebalance, protocol: Consumer},
		{name: "consumer-regex", run: checkRegex, protocol: Consumer},
		{name: "consumer-static", run: checkStatic, protocol: Consumer},
		{name: "consumer-migration", run: checkMigration, protocol: Consumer},
		{name: "share-members", run: checkShareMembers, protocol: Share},
		{name: "share-release", run: checkRelease, protocol: Share},
		{name: "share-reject", run: checkReject, protocol: Share},
		{name: "share-limit", run: checkDeliveryLimit, protocol: Share},
		{name: "share-committed", run: checkShareCommitted, protocol: Share, transactional: true},
		{name: "share-timeout", run: checkLockTimeout, protocol: Share},
		{name: "share-renew", run: checkLockRenewal, protocol: Share},
	}
}

// QuickChecks leaves out all logins but one, and all but one check of each newer protocol.
func QuickChecks() (names []string) {
	for _, c := range checks() {
		if !c.secured && !c.diagnosed && c.protocol == "" || slices.Contains([]string{"scram-512", "consumer-resume", "share-release"}, c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

// Checks returns the names of the checks, in the order of Run's results.
func Checks() (names []string) {
	for _, c := range checks() {
		names = append(names, c.name)
	}
	return names
}
