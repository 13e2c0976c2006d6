package clients

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker/config"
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
	}
}

// QuickChecks leaves out all logins but one.
func QuickChecks() (names []string) {
	for _, c := range checks() {
		if !c.secured || c.name == "scram-512" {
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
